// Landing with a real gate and no model, while a person does things to the repository.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { judge, judgeStack } from "../../src/gate/gate.ts";
import { land } from "../../src/landing/land.ts";
import { offerWaiting } from "../../src/landing/waiting.ts";
import { readRecords } from "../../src/project/records.ts";
import { BranchGone } from "../../src/repo/branch.ts";
import { NO_SPEND } from "../../src/trace/spend.ts";
import { copyCommit } from "../../src/workspace/clone.ts";
import { approve, gateOf } from "../gate/support.ts";
import { dirty, head, tracked } from "../repo/support.ts";
import { feature, itemCheck, makeProject, passesOf, readText } from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const CHECK = ".lha/checks/F001.json";

/** F001, built and passed by the gate, and about to land. */
async function passedWork(shape = {}) {
  const dir = makeProject({ files: { shared: "old" }, ...shape });
  const { repository, workspace, runner, submit } = await gateOf(dir);
  const files = { "items/F001": "item F001", shared: "new" };
  const { candidate, verdict } = await submit({ feature: "F001", files, checks: { F001: itemCheck("F001") } });
  await copyCommit(workspace.work.repo, repository, candidate.commit);
  const job = { kind: "feature", title: "F001", role: "coder", base: candidate.base, demoted: [], feature: feature(1) };
  const review = vi.fn(approve);
  const judged = vi.fn((submission) => judge(submission, runner, review));
  const landOffer = async (offer, id: string, job) => {
    const report = () => ({ id, job, started: "now", spend: NO_SPEND, secrets: [] });
    const entry = { offer, report, judge: judged, checkout: workspace.gate, notify() {}, follow: async () => {} };
    return (await land(repository, [entry], (submission) => judgeStack(submission, runner))).get(entry);
  };
  return {
    dir,
    judged,
    review,
    verdict,
    land: (change = {}) => landOffer({ kind: "offered", candidate, verdict, ...change }, "one", job),
    async landWaiting() {
      const [record] = readRecords(dir);
      const landing = { ...job, base: head(dir), waiting: { branch: record.branch } };
      return landOffer(await offerWaiting(repository, landing as never, record), "two", landing);
    },
  };
}

function commit(dir: string, files: Record<string, string>) {
  writeFiles(dir, files);
  return commitAll(dir);
}

test("a verdict that still holds is not asked for again, though the plan has grown", async () => {
  const { dir, land, judged } = await passedWork();
  commit(dir, { "feature_list.json": JSON.stringify([feature(1), feature(9)]) });
  expect(await land()).toMatchObject({ kind: "passed", commit: expect.any(String) });
  expect([passesOf(dir), tracked(dir).includes(CHECK), dirty(dir), judged.mock.calls]).toEqual([
    [true, false],
    true,
    [],
    [],
  ]);
});

test.each([
  ["none", () => undefined],
  ["one about another tree", (verdict) => ({ ...verdict, candidate: "0123456789abcdef" })],
  ["a rejection", (verdict) => ({ ...verdict, passed: false })],
])("with %s for a verdict, it judges before it lands", async (_, forge) => {
  const { land, judged, verdict } = await passedWork();
  expect(await land({ verdict: forge(verdict) })).toMatchObject({ kind: "passed" });
  expect(judged).toHaveBeenCalledOnce();
});

test.each([
  ["a new test command", { ".lha/config.json": '{"app": false, "test": ["grep old shared"]}' }, /Rule 3.*grep old/s],
  ["a conflicting change", { shared: "mine" }, /merge conflicts.*shared/],
  ["their own version of the check", { [CHECK]: JSON.stringify(itemCheck("other")) }, /newer versions of: \.lha/],
])("work goes back to its session if a person has committed %s", async (_, files, reason) => {
  const { dir, land } = await passedWork();
  const tip = commit(dir, files);
  expect(await land()).toMatchObject({ kind: "moved", tip, reason: expect.stringMatching(reason) });
  expect(head(dir)).toBe(tip);
});

test("a feature that a person marks as passing meanwhile is guarded too", async () => {
  const check = JSON.stringify([
    { do: "run", command: "grep old shared" },
    { expect: "output", exit: 0 },
  ]);
  const { dir, land } = await passedWork({ files: { shared: "old", ".lha/checks/F002.json": check } });
  writeFiles(dir, { "feature_list.json": JSON.stringify([feature(1), feature(2, { passes: true })]) });
  expect(await land()).toMatchObject({ kind: "moved", reason: expect.stringMatching(/Rule 3.*F002/s) });
});

test("work that had no reviewer gets one if the tip's config asks for it", async () => {
  const { dir, land, review } = await passedWork({ config: { reviewer: "exceptions" } });
  commit(dir, { ".lha/config.json": '{"app": false}' });
  expect(await land()).toMatchObject({ kind: "passed" });
  expect(review).toHaveBeenCalledOnce();
});

test.each([
  ["makes a new branch", ["checkout", "-b", "release"]],
  ["detaches", ["checkout", "--detach"]],
])("work lands on the branch where it began if a person %s", async (_, act) => {
  const { dir, land } = await passedWork();
  userGit(dir, ...act);
  const tip = commit(dir, { "feature_list.json": JSON.stringify([feature(7)]) });
  writeFiles(dir, { shared: "edited" });
  expect(await land()).toMatchObject({ kind: "passed", message: expect.stringContaining("on main") });
  expect([head(dir), dirty(dir), existsSync(join(dir, "items"))]).toEqual([tip, [" M shared"], false]);
  expect(JSON.parse(userGit(dir, "show", "main:feature_list.json"))).toMatchObject([{ passes: true }, { id: "F002" }]);
});

test("it follows a rename, waits for another worktree, and lands nowhere once the branch is deleted", async () => {
  const { dir, land } = await passedWork();
  const [other, start] = [scratch(), head(dir)];
  userGit(dir, "checkout", "-b", "release");
  userGit(dir, "branch", "--move", "main", "trunk");
  userGit(dir, "worktree", "add", other, "trunk");
  await expect(land()).rejects.toThrow(`began on trunk, which is now checked out in ${other}`);
  userGit(dir, "worktree", "remove", other);
  userGit(dir, "branch", "--delete", "--force", "trunk");
  await expect(land()).rejects.toThrow(BranchGone);
  expect(head(dir)).toBe(start);
});

/** The same work, which had to wait for an edit that the person has since taken back. */
async function waitingWork() {
  const work = await passedWork({ files: { shared: "old", dropped: "" } });
  writeFiles(work.dir, { shared: "edited" });
  expect(await work.land()).toMatchObject({ kind: "waiting", edited: ["shared"] });
  userGit(work.dir, "restore", "shared");
  const branch = readRecords(work.dir)[0].branch as string;
  const onBranch = (act: () => unknown) => {
    userGit(work.dir, "switch", branch);
    act();
    userGit(work.dir, "switch", "main");
    return userGit(work.dir, "rev-parse", branch);
  };
  return { ...work, branch, onBranch };
}

test("waiting work lands after a new verdict, with the approval that it had", async () => {
  const { dir, landWaiting, judged, review } = await waitingWork();
  expect(await landWaiting()).toMatchObject({ kind: "passed" });
  expect([judged.mock.calls.length, review.mock.calls.length, userGit(dir, "branch", "--list", "lha/*")]).toEqual([
    1,
    0,
    "",
  ]);
});

test("with a person's commit on its branch it lands whole, is reviewed again, and the commit survives", async () => {
  const { dir, landWaiting, review, branch, onBranch } = await waitingWork();
  const mine = onBranch(() => commit(dir, { "notes.md": "mine" }));
  expect(await landWaiting()).toMatchObject({ kind: "passed" });
  expect(tracked(dir)).toEqual(expect.arrayContaining(["items/F001", CHECK, "notes.md"]));
  expect([review.mock.calls.length, userGit(dir, "rev-parse", branch)]).toEqual([1, mine]);
});

test.each([
  ["the code", "items/F001"],
  ["the check", CHECK],
])("it does not pass if a person has taken %s off its branch", async (_, path) => {
  const { dir, landWaiting, onBranch } = await waitingWork();
  onBranch(() => [userGit(dir, "rm", path), commitAll(dir)]);
  expect(await landWaiting()).toMatchObject({ kind: "moved" });
  expect(passesOf(dir)).toEqual([false, false]);
});

test("it brings back nothing that the person has rewritten out of their own branch", async () => {
  const { dir, landWaiting } = await waitingWork();
  userGit(dir, "rm", "dropped");
  userGit(dir, "commit", "--amend", "--no-edit");
  expect(await landWaiting()).toMatchObject({ kind: "passed" });
  expect([tracked(dir).includes("dropped"), readText(dir, "shared")]).toEqual([false, "new"]);
});
