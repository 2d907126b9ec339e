// Repositories as people have them, made with the real tools and with keys that exist only for the test.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { makeProject, runs } from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import type { Shape } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

/** A project whose F001 passes by `command`, once `prepare` has added what that reads. */
export function projectThatRuns(command: string, prints: string, prepare: (dir: string) => void, shape: Shape = {}) {
  const dir = makeProject({ features: 2, built: 1, ...shape });
  prepare(dir);
  writeFiles(dir, { ".lha/checks/F001.json": JSON.stringify({ steps: runs(command, { contains: prints }) }) });
  commitAll(dir, "Use it");
  return dir;
}

export function encrypt(dir: string) {
  userGit(dir, "crypt", "init");
  const lines = "nails 40\n1\n2\n3\n4\n5\nscrews 70\n";
  writeFiles(dir, { ".gitattributes": "private/** filter=git-crypt diff=git-crypt\n", "private/costs.txt": lines });
}

export function useLfs(dir: string) {
  userGit(dir, "lfs", "install", "--local", "--skip-repo");
  writeFiles(dir, { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "data/old.bin": "large data\n" });
}

/** `vendor/lib`, which has a submodule of its own. */
export function addSubmodule(dir: string) {
  const [inner, lib] = [
    scratch({ "word.txt": "hello\n" }),
    scratch({ "say.sh": 'cat "$(dirname "$0")/inner/word.txt"\n' }),
  ];
  writeFiles(lib, { ".gitignore": "*.log\n" });
  commitAll(inner);
  commitAll(lib);
  submodule(lib, "add", inner, "inner");
  commitAll(lib);
  submodule(dir, "add", lib, "vendor/lib");
  submodule(dir, "update", "--init", "--recursive");
}

export function submodule(dir: string, ...args: string[]) {
  return userGit(dir, "-c", "protocol.file.allow=always", "submodule", "--quiet", ...args);
}

/** Every object of the repository, reachable or not. */
export function allObjects(dir: string) {
  return userGit(dir, "cat-file", "--batch-all-objects", "--batch");
}

/** The git settings that sign with a new SSH key, and that trust it. */
export function sshSigning(passphrase = "") {
  const key = join(scratch(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", passphrase, "-f", key]);
  const signers = scratch({ signers: `* ${readFileSync(`${key}.pub`)}` });
  return {
    "user.name": "A User",
    "user.email": "user@example.com",
    "commit.gpgsign": "true",
    "gpg.format": "ssh",
    "user.signingkey": key,
    "gpg.ssh.allowedSignersFile": join(signers, "signers"),
  };
}

export function configure(dir: string, settings: Record<string, string>, ...where: string[]) {
  for (const [name, value] of Object.entries(settings)) userGit(dir, "config", ...where, name, value);
}
