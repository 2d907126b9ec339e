// A login can be added to HTTPS only by ending it at lha. So commands trust an authority that lives in lha's memory.
import { generateKeyPair, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import forge from "node-forge";
import { isAddress, withoutBrackets } from "./allow.ts";

export interface Authority {
  certificate: string;
  /** For a TLS server that stands in for `host`. */
  issue(host: string): { key: string; cert: string };
}

const DAY_MS = 86_400_000;

let shared: Promise<Authority> | undefined;

export function ownAuthority(): Promise<Authority> {
  shared ??= newAuthority("lha's proxy");
  return shared;
}

export async function newAuthority(name: string): Promise<Authority> {
  const [own, leaf] = await Promise.all([newKeys(), newKeys()]);
  const sign = (subject: string, { publicKey }: typeof own, extensions: object[]): forge.pki.Certificate => {
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
    certificate.serialNumber = `01${randomBytes(12).toString("hex")}`;
    certificate.validity = { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + 365 * DAY_MS) };
    certificate.setSubject([{ name: "commonName", value: subject }]);
    certificate.setIssuer([{ name: "commonName", value: name }]);
    certificate.setExtensions([{ name: "subjectKeyIdentifier" }, ...extensions]);
    certificate.sign(forge.pki.privateKeyFromPem(own.privateKey), forge.md.sha256.create());
    return certificate;
  };
  const root = sign(name, own, [
    { name: "basicConstraints", cA: true, critical: true },
    { name: "keyUsage", keyCertSign: true, critical: true },
  ]);
  return {
    certificate: forge.pki.certificateToPem(root),
    issue(host) {
      const altName = isAddress(host) ? { type: 7, ip: withoutBrackets(host) } : { type: 2, value: host };
      const issued = sign("A registry", leaf, [
        { name: "subjectAltName", altNames: [altName] },
        { name: "extKeyUsage", serverAuth: true },
        { name: "authorityKeyIdentifier", keyIdentifier: root.generateSubjectKeyIdentifier().getBytes() },
      ]);
      return { key: leaf.privateKey, cert: forge.pki.certificateToPem(issued) };
    },
  };
}

function newKeys(): Promise<{ publicKey: string; privateKey: string }> {
  return promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
}
