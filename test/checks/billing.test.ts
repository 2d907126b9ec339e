import { expect, test } from "vitest";
import { lha } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { BILLING, billingProject, billingServer } from "./billing/project.ts";

const features = Object.values(BILLING);

async function verify(dir: string, ...ids: string[]) {
  const { stdout, stderr } = await lha(dir, ["verify", "--json", ...ids]);
  expect(stderr).not.toContain("oidc-provider");
  return JSON.parse(stdout).results as { result: string; message: string; warning?: string }[];
}

test("mail, sign-in elsewhere, a checkout and due dates pass `lha verify` at the first try", async () => {
  const results = await verify(billingProject(billingServer(), 20_000));
  expect(results.map(({ result, message, warning }) => warning ?? `${result}: ${message}`)).toEqual(
    features.map(({ steps }) => `pass: ${steps.length} steps passed`),
  );
});

test("each of them fails on its planted fault, with what was there instead", async () => {
  // The sign-in's own fault would stop the last two before theirs.
  const [mail, signIn, ...later] = features.map(({ fault }) => fault);
  const dir = billingProject(billingServer(mail, signIn), 3000);
  const first = await verify(dir, "F001", "F002");
  writeFiles(dir, { "server.mjs": billingServer(...later) });
  expect([...first, ...(await verify(dir, "F003", "F004"))]).toMatchObject(
    features.map(({ message }) => ({ result: "fail", message: expect.stringMatching(message) })),
  );
});
