import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { scripted } from "../operations/support.ts";
import { makeProject } from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { scratch } from "../support/scratch.ts";
import { configure, sshSigning } from "./support.ts";

test("commits are signed with an SSH key and worded by the template, and a locked key stops the run first", async () => {
  const commit_message = "{type}: {subject}\n\n{body}\n\nSigned-off-by: {name} <{email}>";
  const dir = makeProject({ features: 2, config: { commit_message } });
  const start = userGit(dir, "rev-parse", "HEAD");
  const { run, model } = await scripted(undefined, { SSH_AUTH_SOCK: undefined });
  configure(dir, sshSigning("a passphrase"));
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("cannot sign") });
  expect([model.requests, userGit(dir, "rev-parse", "HEAD")]).toEqual([[], start]);

  configure(dir, sshSigning());
  for (const args of [["code"], ["note", "Be brief"], ["code", "--review"]])
    expect(await run(dir, ...args)).toMatchObject({ exitCode: 0 });
  const log = (format: string) =>
    userGit(dir, "log", "--branches", "--topo-order", "--reverse", `--format=${format}`, `^${start}`).split("\n");
  expect(log("%G?")).toEqual(["G", "G", "G", "G"]);
  expect(log("%s").map((subject) => subject.split(":")[0])).toEqual(["feat", "chore", "chore", "feat"]);
  const trailers = log("%(trailers:separator=;)");
  expect(trailers[0]).toMatch(/^Signed-off-by: A User <user@example.com>;Lha-Session: \S+$/);
  expect(trailers[1]).toBe("Signed-off-by: A User <user@example.com>");
});

test("the same with a GPG key", async () => {
  const GNUPGHOME = scratch();
  const env = { PATH: process.env.PATH, GNUPGHOME };
  const tool = (name: string, ...args: string[]) => execFileSync(name, args, { env, stdio: "pipe" });
  onTestFinished(() => void tool("gpgconf", "--kill", "gpg-agent"));
  for (const [name, passphrase] of Object.entries({ open: "", locked: "a passphrase" })) {
    const quietly = ["--batch", "--pinentry-mode=loopback", `--passphrase=${passphrase}`];
    tool("gpg", ...quietly, "--quick-generate-key", `${name}@example.com`, "ed25519");
  }
  const dir = makeProject({ features: 1 });
  const { run, model } = await scripted(undefined, { GNUPGHOME });
  configure(dir, { "user.name": "A User", "user.email": "locked@example.com", "commit.gpgsign": "true" });
  configure(dir, { "user.signingkey": "locked@example.com" });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("cannot sign") });
  expect(model.requests).toEqual([]);

  configure(dir, { "user.signingkey": "open@example.com" });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });
  expect(String(tool("git", "-C", dir, "log", "-1", "--format=%G? %GS"))).toBe("G open@example.com\n");
});
