import { EventEmitter, once } from "node:events";
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import * as shelf from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { scripted, statusJson } from "./support.ts";

const { build, buildAtOnce, feature, featureOf, honest, makeProject, outcomesOf, passesOf, readText, SUBMIT, write } =
  shelf;

test("edits, staged files and commits made during a session all survive", async () => {
  const dir = makeProject({ features: 1, files: { "notes.txt": "old" } });
  writeFiles(dir, { "notes.txt": "edited" });
  const { run } = await scripted((request) => {
    if (request.role === "reviewer") {
      writeFiles(dir, { "mine.txt": "committed", "staged.txt": "staged" });
      userGit(dir, "add", "mine.txt");
      userGit(dir, "commit", "--message", "Add mine");
      userGit(dir, "add", "staged.txt");
      writeFiles(dir, { "feature_list.json": JSON.stringify([feature(2), feature(1)], null, 4) });
    }
    return honest(request);
  });
  const { exitCode, stderr } = await run(dir, "code");
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toMatch(/do not see your 1 uncommitted change: notes\.txt/);
  expect(userGit(dir, "status", "--porcelain")).toBe(" M notes.txt\nA  staged.txt");
  expect([readText(dir, "mine.txt"), ...passesOf(dir)]).toEqual(["committed", false, true]);
});

test("work that would overwrite an edit waits on a branch, and lands on the next run with no model", async () => {
  const lines = "one\n2\n3\n4\n5\n6\nseven\n";
  const dir = makeProject({ features: 1, files: { "list.txt": lines } });
  writeFiles(dir, { "list.txt": lines.replace("one", "mine") });
  const { run, model } = await scripted((request) =>
    request.role === "coder"
      ? { calls: [...build("F001"), write("list.txt", lines.replace("seven", "theirs")), SUBMIT] }
      : honest(request),
  );
  const waits = await run(dir, "code");
  expect([waits.exitCode, waits.stdout]).toEqual([4, expect.stringMatching(/lha\/waiting\/F001.*list\.txt/)]);
  expect((await run(dir, "code")).exitCode).toBe(4);
  expect(await statusJson(dir)).toMatchObject({ waiting: 1 });

  commitAll(dir, "My edit");
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(readText(dir, "list.txt")).toMatch(/mine.*theirs/s);
  expect(model.requests).toHaveLength(2);
  expect(await statusJson(dir)).toMatchObject({ passing: 1, sessions: 1 });
  expect(userGit(dir, "branch", "--list", "lha/*")).toBe("");
});

test("a failed repair takes no pass from what a person has mended meanwhile", async () => {
  const dir = makeProject({ features: 2, built: 2, files: { "items/F001": "broken", "items/F002": "broken" } });
  const { run } = await scripted(() => {
    writeFiles(dir, { "items/F001": "item F001", "items/F002": "item F002" });
    commitAll(dir, "Mend both");
    return { calls: [["give_up", { reason: "I see no way." }]] };
  });
  expect((await run(dir, "code")).exitCode).toBe(1);
  expect([outcomesOf(dir), passesOf(dir), (await statusJson(dir)).passing]).toEqual([["failed"], [true, true], 2]);
});

test("--review leaves each feature on a branch that a plain merge lands", async () => {
  const dir = makeProject({ features: [feature(1), feature(2), feature(3, { depends_on: ["F001"] })] });
  const { run } = await scripted();
  expect((await run(dir, "run", "--review")).exitCode).toBe(4);
  expect(await statusJson(dir)).toMatchObject({ waiting: 2, failing: 1 });
  for (const { branch } of readRecords(dir)) userGit(dir, "merge", "--no-edit", branch as string);
  expect(await statusJson(dir)).toMatchObject({ passing: 2, next: "F003" });
});

test("a run stays on its branch when a person switches away, and a resumed session lands there too", async () => {
  const dir = makeProject({ features: 3 });
  const { run, model } = await scripted((request) => {
    if (model.requests.length === 1) userGit(dir, "checkout", "-b", "release");
    return model.requests.length === 4 ? { fault: "no_credit" } : buildAtOnce(request);
  });
  expect([(await run(dir, "run")).exitCode, (await run(dir, "code")).exitCode]).toEqual([7, 0]);
  expect(userGit(dir, "ls-tree", "--name-only", "main", "items/")).toBe("items/F001\nitems/F002");
  expect([userGit(dir, "rev-list", "--count", "release"), userGit(dir, "status", "--porcelain")]).toEqual(["1", ""]);
});

test("a session whose branch is deleted lands no code, but its spend and its code are kept", async () => {
  const dir = makeProject({ features: 1 });
  const { run } = await scripted((request) => {
    if (request.role === "reviewer")
      for (const act of ["checkout -b release", "branch -D main"]) userGit(dir, ...act.split(" "));
    return buildAtOnce(request);
  });
  expect(await run(dir, "code")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/main is gone.*lha\/attempt/),
  });
  const [record] = readRecords(dir);
  expect([record.outcome, record.steps, ...passesOf(dir)]).toEqual(["interrupted", 2, false]);
  expect(userGit(dir, "show", `${record.branch}:items/F001`)).toBe("item F001");
});

test("a commit on a failed attempt's branch outlives the feature's pass", async () => {
  const dir = makeProject({ features: 1 });
  const { run, model } = await scripted((request) =>
    model.requests.length === 1
      ? { calls: [...build("F001"), ["give_up", { reason: "Stuck." }]] }
      : buildAtOnce(request),
  );
  await run(dir, "code");
  userGit(dir, "switch", readRecords(dir)[0].branch as string);
  const mine = commitAll(dir, "Mine");
  userGit(dir, "switch", "main");
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(userGit(dir, "branch", "--contains", mine)).toContain("lha/attempt/");
});

test("parallel sessions land in a line; a conflict goes back to its session and costs no attempt", async () => {
  const features = [feature(1), feature(2), feature(3, { depends_on: ["F001", "F002"] })];
  const dir = makeProject({ features, files: { "index.txt": "none\n" } });
  const begun = new EventEmitter();
  const secondHasBegun = once(begun, "F002");
  const { run, model } = await scripted(async (request) => {
    const id = featureOf(request);
    if (request.role === "reviewer" || id === "F003") return honest(request);
    if (request.last.includes("merge conflicts")) return { calls: [write("index.txt", "both\n"), SUBMIT] };
    begun.emit(id);
    await secondHasBegun;
    return { calls: [...build(id), write("index.txt", `${id}\n`), SUBMIT] };
  });
  const { exitCode, stderr } = await run(dir, "run", "--parallel", "3");
  expect(exitCode, stderr).toBe(0);
  expect(outcomesOf(dir)).toEqual(["passed", "passed", "passed"]);
  expect(readText(dir, "index.txt")).toBe("both\n");
  expect(userGit(dir, "rev-list", "--merges", "HEAD")).toBe("");
  expect(model.requests.find((request) => featureOf(request) === "F003")?.brief).toMatch(/items\/F001\nitems\/F002/);
});

test("parallel sessions are refused with a fixed address", async () => {
  const dir = makeProject({ config: { app: { url: "http://127.0.0.1:9" } } });
  const { exitCode, stderr } = await (await scripted()).run(dir, "run", "--parallel", "2");
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("app.url")]);
});
