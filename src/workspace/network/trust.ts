import { join } from "node:path";
import tls from "node:tls";
import type { Env } from "../../platform/settings.ts";
import { readIfAllowed } from "../folders.ts";

const BUNDLE_VARIABLES = [
  ...["SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"],
  ...["GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "npm_config_cafile"],
];
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Every authority that the user's programs trust. `files` are those that their package managers' settings name. */
export function trustedBy(env: Env, files: readonly string[]): string[] {
  const paths = [...[...BUNDLE_VARIABLES, "NODE_EXTRA_CA_CERTS"].flatMap((name) => env[name] || []), ...files];
  const found = [...new Set([...SYSTEM_BUNDLES, ...paths])].flatMap((path) => readIfAllowed(path).match(PEM) ?? []);
  return [...new Set([...found, ...tls.rootCertificates])];
}

/** The files to put in `folder`, and the variables, with which commands trust lha's authority besides `trusted`. */
export async function trustSettings(trusted: string[], env: Env, folder: string) {
  const authority = await (await import("./certificates.ts")).ownAuthority();
  const [all, extra] = [join(folder, "authorities.pem"), join(folder, "extra-authorities.pem")];
  const files = new Map([
    [all, [...trusted, authority.certificate].join("\n")],
    // Node parses this one at every start.
    [extra, [readIfAllowed(env.NODE_EXTRA_CA_CERTS ?? ""), authority.certificate].join("\n")],
  ]);
  const names = [...BUNDLE_VARIABLES, "NPM_CONFIG_CAFILE"];
  const variables: Env = { ...Object.fromEntries(names.map((name) => [name, all])), NODE_EXTRA_CA_CERTS: extra };
  return { files, variables };
}
