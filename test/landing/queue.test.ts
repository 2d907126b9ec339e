// Several candidates in the queue at once, with a real gate and no model.
import { expect, test, vi } from "vitest";
import { judge, judgeStack } from "../../src/gate/gate.ts";
import { criteriaOf } from "../../src/gate/verdict.ts";
import { MergeQueue } from "../../src/landing/queue.ts";
import { readRecords } from "../../src/project/records.ts";
import { readFilesAt } from "../../src/repo/state.ts";
import { NO_SPEND } from "../../src/trace/spend.ts";
import { copyCommit } from "../../src/workspace/clone.ts";
import { approve, gateOf, type Work } from "../gate/support.ts";
import { feature, itemCheck, makeProject, passesOf, readText, runs } from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { idOf } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

/** F001 passes. Each piece of work builds the next feature, and all reach the queue together. */
async function queueOf(works: Work[], duringReplay = (_dir: string, _times: number) => {}) {
  const dir = makeProject({ features: works.length + 1, built: 1, files: { shared: "old" } });
  const { repository, workspace, runner, candidateOf } = await gateOf(dir);
  const criteria = criteriaOf(await readFilesAt(repository, userGit(dir, "rev-parse", "HEAD")), {}, []);
  const review = vi.fn(approve);
  const replay = vi.fn((submission) => {
    duringReplay(dir, replay.mock.calls.length);
    return judgeStack(submission, runner);
  });
  const tickets = [];
  for (const [index, work] of works.entries()) {
    const id = idOf(index + 2);
    const files = { [`items/${id}`]: `item ${id}`, ...work.files };
    const candidate = await candidateOf({ feature: id, checks: { [id]: itemCheck(id) }, ...work, files });
    const verdict = await judge({ candidate, source: workspace.work.repo, criteria, defer: "always" }, runner, review);
    expect(verdict).toMatchObject({ passed: true, deferred: true, complete: false });
    await copyCommit(workspace.work.repo, repository, candidate.commit);
    const job = {
      kind: "feature",
      title: id,
      role: "coder",
      base: candidate.base,
      demoted: [],
      feature: feature(index + 2),
    };
    tickets.push({
      ...{ repository, replay, replayMs: 60_000, checkout: workspace.gate, notify() {}, follow: async () => {} },
      offer: { kind: "offered", candidate, verdict },
      report: () => ({ id, job, started: "now", spend: NO_SPEND, secrets: [] }),
      judge: (submission) => judge(submission, runner, review),
      expectsMore: (queued: number) => queued < works.length && replay.mock.calls.length === 0,
    });
  }
  const queue = new MergeQueue();
  const results = await Promise.all(tickets.map((ticket) => queue.land(ticket)));
  return { dir, results, kinds: results.map(({ kind }) => kind), replays: replay.mock.calls.length, review };
}

test("one replay and one move of the branch serve all, and each feature is a commit with its own proof", async () => {
  const { dir, kinds, replays, review } = await queueOf([{}, {}, {}]);
  expect([kinds, replays, review.mock.calls.length]).toEqual([["passed", "passed", "passed"], 1, 3]);
  expect(userGit(dir, "reflog", "--format=%s", "main").split("\n")).toEqual(["F004", "Start the shelf"]);
  expect(userGit(dir, "show", "--format=", "--name-only", "HEAD~").split("\n")).toEqual([
    ".lha/checks/F003.json",
    ".lha/sessions/F003.json",
    "feature_list.json",
    "items/F003",
    "progress.md",
  ]);
  expect(readRecords(dir).map(({ verified }) => verified !== undefined)).toEqual([false, false, true]);
});

test.each([0, 2])("the culprit in place %i goes back, and the rest land", async (place) => {
  const works = [0, 1, 2].map((index) => (index === place ? { bash: "rm items/F001" } : {}));
  const { dir, results } = await queueOf(works);
  expect(results[place]).toMatchObject({
    kind: "moved",
    rejected: true,
    reason: expect.stringMatching(/Rule 3.*F001/s),
  });
  expect(passesOf(dir)).toEqual([true, ...works.map((_, index) => index !== place)]);
  expect(readText(dir, "items/F001")).toBe("item F001");
});

test("work that breaks a feature beneath it in the stack goes back, as does work in conflict with one", async () => {
  const { dir, results } = await queueOf([
    { files: { mine: "old" }, checks: { F002: [...itemCheck("F002"), ...runs("test ! -e spoiler")] } },
    { files: { spoiler: "" } },
    { files: { mine: "new" } },
  ]);
  expect(results).toMatchObject([
    { kind: "passed" },
    { kind: "moved", reason: expect.stringMatching(/Rule 3.*F002/s) },
    { kind: "moved", reason: expect.stringContaining("merge conflicts") },
  ]);
  expect(passesOf(dir)).toEqual([true, true, false, false]);
});

test("a person's commit during the replay is judged with the stack", async () => {
  const config = JSON.stringify({ app: false, test: ["test ! -e items/F003"] });
  const { dir, kinds } = await queueOf([{}, {}], (dir, times) => {
    if (times > 1) return;
    writeFiles(dir, { ".lha/config.json": config });
    commitAll(dir, "Mine");
  });
  expect([kinds, userGit(dir, "log", "--format=%s", "-2")]).toEqual([["passed", "moved"], "F002\nMine"]);
});

test("only the work that would overwrite a person's edit waits", async () => {
  const { dir, kinds } = await queueOf([{ files: { shared: "new" } }, {}], (dir) =>
    writeFiles(dir, { shared: "edited" }),
  );
  expect([kinds, readText(dir, "shared")]).toEqual([["waiting", "passed"], "edited"]);
});
