import { chmodSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { withBranch } from "../../src/repo/transaction.ts";
import { bundle } from "../support/bundle.ts";
import { userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { committed, dirty, head, planText, proposal, read, subjects } from "./support.ts";

const PLAN = "feature_list.json";
const tools = scratch({
  // Stands first on the PATH, and runs $THEN in place of the git command that holds $AT.
  git: '#!/bin/sh\nPATH=$REAL_PATH\ncase "$*" in *"$AT"*) eval "$THEN"; exit ;; esac\nexec git "$@"\n',
});
const lander = join(tools, "dist/lander.mjs");
chmodSync(join(tools, "git"), 0o755);
writeFiles(tools, { "dist/lander.mjs": bundle('import "./test/repo/lander.ts"') });

const KILL = "kill -9 $PPID";

async function interrupted(at: string, then: string, userEdits: Record<string, string> = {}) {
  const { root, base, repository } = await committed({ [PLAN]: planText(false), a: "1", gone: "1", mine: "1" });
  const to = proposal(repository, { [PLAN]: planText(true), a: "2", gone: null, "new/b": "2" });
  writeFiles(root, { mine: "staged", ...userEdits });
  userGit(root, "add", "mine");
  const env = scratchEnv({
    PATH: `${tools}:${process.env.PATH}`,
    REAL_PATH: process.env.PATH,
    NODE_EXTRA_CA_CERTS: undefined,
    AT: at,
    THEN: then,
    TO: to,
  });
  const result = await execa(process.execPath, [lander, to], { cwd: root, env, reject: false });
  expect(result.signal, result.stderr).toBe(then.includes(KILL) ? "SIGKILL" : undefined);
  return { root, base, to, result, recover: () => withBranch(repository, async (tip) => tip) };
}

const locksIn = (root: string) =>
  readdirSync(join(root, ".git"), { recursive: true }).filter((name) => name.includes(".lock"));

test.concurrent.each([
  ["while the files are prepared", "checkout-index", KILL, "base"],
  ["just before the ref moves", "update-ref", KILL, "to"],
  [
    "with its git, which held the ref",
    "update-ref",
    `: >.git/HEAD.lock; echo $TO >.git/refs/heads/main.lock; ${KILL}`,
    "to",
  ],
  ["just after the ref moved", "update-ref", `git "$@"; ${KILL}`, "to"],
  ["between the files and the index", "--refresh", KILL, "to"],
] as const)("a landing killed %s ends wholly before or after", async (_when, at, then, side) => {
  const landing = await interrupted(at, then);
  expect(await landing.recover()).toBe(landing[side]);
  expect([dirty(landing.root), locksIn(landing.root)]).toEqual([["M  mine"], []]);
});

test.concurrent("a git that outlives the killed lha cannot move the branch under a finished recovery", async () => {
  const late = `${KILL}; for i in $(seq 600); do [ -e .git/go ] && break; sleep 0.1; done; git "$@" 2>.git/log; : >.git/over`;
  const { root, to, recover } = await interrupted("update-ref", late);
  await recover();
  writeFiles(root, { ".git/go": "" });
  await vi.waitUntil(() => read(root, ".git/over") !== undefined, 60_000);
  expect([await recover(), dirty(root)]).toEqual([to, ["M  mine"]]);
});

test.concurrent("recovery keeps an edit that was made after the kill", async () => {
  const { root, to, recover } = await interrupted("update-ref", `git "$@"; ${KILL}`);
  writeFiles(root, { a: "edited since" });
  expect(await recover()).toBe(to);
  expect([read(root, "a"), dirty(root)]).toEqual(["edited since", [" M a", "M  mine"]]);
});

test.concurrent("a landing that had not moved the ref gives way to such an edit", async () => {
  const { root, base, recover } = await interrupted("update-ref", KILL);
  writeFiles(root, { a: "edited since" });
  expect(await recover()).toBe(base);
  expect(dirty(root)).toEqual([" M a", "M  mine"]);
});

test.concurrent("recovery builds on a commit that the user made after the kill", async () => {
  const { root, recover } = await interrupted("update-ref", `git "$@"; ${KILL}`);
  rmSync(join(root, ".git/index.lock"));
  userGit(root, "commit", "--quiet", "--message=Mine", "--", "mine");
  await recover();
  expect([subjects(root), dirty(root), read(root, "a")]).toEqual([["Mine", "Proposal", "Save"], [], "2"]);
});

test.concurrent("a kill while the user's edits are committed loses none", async () => {
  const { root, recover } = await interrupted("update-ref", `git "$@"; ${KILL}`, { "spec.md": "mine" });
  await recover();
  expect([subjects(root), dirty(root)]).toEqual([["Save edits to spec.md", "Save"], ["M  mine"]]);
});

test.concurrent("a file saved in the middle of a landing is not overwritten", async () => {
  const { root, to } = await interrupted("update-ref", 'echo saved >a; git "$@"');
  expect([head(root), read(root, "a"), dirty(root)]).toEqual([to, "saved\n", [" M a", "M  mine"]]);
});

test.concurrent.each(["checkout-index", "update-ref"])("when %s cannot write, nothing changes", async (at) => {
  const { root, base, result, recover } = await interrupted(at, `trap '' XFSZ; ulimit -f 0; git "$@"`);
  expect(result.exitCode).toBe(1);
  expect([head(root), dirty(root), locksIn(root)]).toEqual([base, ["M  mine"], []]);
  expect(await recover()).toBe(base);
});
