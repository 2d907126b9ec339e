import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareProject } from "../../src/evals/project.ts";
import { type EvalTask, featureOf, readEvalSuite } from "../../src/evals/suite.ts";
import { readVariant } from "../../src/evals/variant.ts";
import { readConfig } from "../../src/project/config.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchSettings, writeFiles } from "../support/scratch.ts";

const CHECK = '[{"do": "run", "command": "true"}, {"expect": "output", "exit": 0}]';
const TASK = { "t/prompt.md": "Build it", "t/checks/a.json": CHECK };
const PLAN = JSON.stringify(
  ["1", "1.2"].map((id) => ({ id, description: `Part ${id}`, steps: ["Try"], passes: false })),
);

const taskIn = (dir: string) => readEvalSuite(dir, ".").tasks[0] as EvalTask;

test.each([
  [{ "notes/a.txt": "" }, "holds no task"],
  [{ "t/prompt.md": "Build it" }, "task t: there is no hidden check"],
  [{ ...TASK, "t/prompt.md": " \n" }, "nothing says what to build"],
  [{ ...TASK, "t/checks/b.json": '[\n{"do": "sleep"}]' }, "task t: checks/b.json:2:"],
  [{ ...TASK, "t/checks/b.json": '[{"do": "reload"}]' }, "proves nothing"],
  [{ ...TASK, "t/task.json": '{"budget": 1}' }, 'unknown key "budget"'],
  [{ ...TASK, "t/task.json": '{"format": 2}' }, "format 2"],
  [{ ...TASK, "t/start/feature_list.json": "[{" }, "feature_list.json:1:"],
])("a fault in a suite is found before anything runs: %#", (files, message) => {
  expect(() => taskIn(scratch(files))).toThrow(message);
});

test("a missing suite or task is named", () => {
  expect(() => readEvalSuite(scratch(), "nowhere")).toThrow("there is no suite");
  expect(() => readEvalSuite(scratch(TASK), ".", ["u"])).toThrow('no task "u"');
});

test("a check belongs to the feature that it is named after", () => {
  const task = taskIn(scratch({ ...TASK, "t/start/feature_list.json": PLAN }));
  const features = ["1", "1.blank", "1.2", "1.2.blank", "12", "layout"].map((check) => featureOf(check, task));
  expect(features).toEqual(["1", "1", "1.2", "1.2", undefined, undefined]);
});

test("a task's digest follows its files, and not where they lie or what was installed", () => {
  const digest = (more = {}) => taskIn(scratch({ ...TASK, "t/start/a.js": "", ...more })).digest;
  expect(digest({ "t/start/node_modules/a.js": "" })).toBe(digest());
  const edits = ["t/prompt.md", "t/start/a.js", "t/checks/b.json"].map((path) => digest({ [path]: CHECK }));
  expect(new Set([digest(), ...edits]).size).toBe(4);
});

test("a variant that would change nothing, or cannot work, is refused", () => {
  const dir = scratch({ "bad.json": '{"limits": {"attempt": 1}}', "roles/codr.md": "", "none/a.txt": "" });
  expect(() => readVariant({ config: join(dir, "bad.json") })).toThrow('Did you mean "attempts"');
  expect(() => readVariant({ config: join(dir, "gone.json") })).toThrow("there is no file");
  expect(() => readVariant({ roles: join(dir, "roles") })).toThrow("no session would use the role");
  expect(() => readVariant({ roles: join(dir, "none") })).toThrow("holds no role");
});

async function prepare(suite: string, variant = {}) {
  const base = scratch();
  const project = join(base, "project");
  const inherited = await prepareProject(
    taskIn(suite),
    { base, project, data: "", work: "" },
    variant,
    scratchSettings(),
  );
  return { project, inherited };
}

test("a trial starts from the task's files, with the run's settings over the task's, and no hidden check", async () => {
  const config = '{"app": false, "limits": {"attempts": 5, "rejections": 2}}';
  const suite = scratch({ ...TASK, "t/start/feature_list.json": PLAN, "t/start/.lha/config.json": config });
  const { project } = await prepare(suite, { config: { app: { ready: "/up" }, limits: { attempts: 1 } } });
  expect(readConfig(project)).toMatchObject({ app: false, limits: { attempts: 1, rejections: 2 } });
  expect(readFileSync(join(project, "spec.md"), "utf8")).toBe("Build it\n");
  expect(userGit(project, "ls-files").split("\n")).toEqual([".lha/config.json", "feature_list.json", "spec.md"]);
  await expect(prepare(suite, { roles: { "coder.md": "No head" } })).rejects.toThrow("expected a head");
});

test("a starting repository brings its commits, but no other branch, and its spend is not the trial's", async () => {
  const record = { format: 1, id: "old", seq: 1, kind: "init", outcome: "done", started: "", ended: "", cost_usd: 7 };
  const suite = scratch({ ...TASK, "t/start/.lha/sessions/old.json": JSON.stringify(record) });
  const start = join(suite, "t/start");
  commitAll(start, "The first commit");
  userGit(start, "switch", "--quiet", "--create", "solution");
  writeFiles(start, { "answer.js": "" });
  const solution = commitAll(start);
  userGit(start, "switch", "--quiet", "main");
  writeFiles(start, { "draft.js": "" });

  const { project, inherited } = await prepare(suite);
  expect(inherited).toEqual({ sessions: ["old"], cost_usd: 7 });
  expect(userGit(project, "log", "--all", "--format=%s")).toBe("The first commit");
  expect(() => userGit(project, "cat-file", "-e", solution)).toThrow();
  expect(existsSync(join(project, "draft.js"))).toBe(false);
});
