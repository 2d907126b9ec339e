import { expect, test } from "vitest";
import { readProject } from "../../src/project/project.ts";
import { makeRecord } from "../../src/project/records.ts";
import { nextJob } from "../../src/scheduler/next-job.ts";
import { jobSchema } from "../../src/session/job.ts";
import { feature, makeProject } from "../support/cheap-project.ts";

const features = [feature(1), feature(2), feature(3), feature(4, { depends_on: ["F002"] })];
const project = readProject(makeProject({ features, built: 1, config: { roles: { docs: { every: 1 } } } }));
const record = (fields: object) =>
  makeRecord([], { id: "s", kind: "feature", outcome: "passed", started: "now", ...fields });
const WAITING = record({ feature: "F003", outcome: "waiting", waits_for: "edits", branch: "lha/waiting/F003" });
const BROKEN = {
  demoted: [{ feature: "F001", reason: "Gone", commits: ["abc Tidy"] }],
  evidence: new Map([["F001", "Gone"]]),
};

function next({
  records = [],
  busy = [],
  bearings = {},
  canLand = true,
  ...request
}: Record<string, never> | object = {}) {
  const getBearings = async () => ({ demoted: [], evidence: new Map(), ...bearings });
  const situation = { project: { ...project, records }, branch: "refs/heads/main", tip: "abc", busy };
  return nextJob({ ...situation, getBearings, canLand: async () => canLand }, request);
}

test.each([
  [
    "the first feature that is ready",
    {},
    { kind: "feature", feature: { id: "F002" }, slot: 1, branch: "refs/heads/main" },
  ],
  ["the feature that was asked for", { feature: "F003", review: true }, { feature: { id: "F003" }, review: true }],
  [
    "the start-up before all else",
    { bearings: { startFailure: "No table" } },
    { kind: "startup", trouble: "No table" },
  ],
  [
    "a repair before a feature",
    { bearings: BROKEN },
    { kind: "repair", feature: { locked: true, brokenBy: ["abc Tidy"] } },
  ],
  ["a specialist that is due", { records: [record({ feature: "F001" })] }, { kind: "specialist", role: "docs" }],
  [
    "waiting work that can land",
    { records: [WAITING] },
    { feature: { id: "F003" }, waiting: { branch: WAITING.branch } },
  ],
  ["new work while waiting work cannot", { records: [WAITING], canLand: false }, { feature: { id: "F002" } }],
  ["no waiting work under --review", { records: [WAITING], review: true }, { feature: { id: "F002" } }],
])("it picks %s, as a job that survives JSON", async (_, situation, expected) => {
  const job = await next(situation);
  expect(job).toMatchObject(expected);
  expect(jobSchema.parse(JSON.parse(JSON.stringify(job)))).toEqual(job);
});

test("beside busy jobs it picks only what is independent, and no repair", async () => {
  const first = await next();
  const second = await next({ busy: [first] });
  expect(second).toMatchObject({ feature: { id: "F003" }, slot: 2 });
  expect(await next({ busy: [first, second] })).toBeUndefined();
  expect(await next({ busy: [first], bearings: BROKEN })).toBeUndefined();
});

test("a feature that cannot be worked on is refused with the reason", async () => {
  await expect(next({ feature: "F004" })).rejects.toThrow("F004 depends on F002");
  await expect(next({ feature: "F999" })).rejects.toThrow("no feature has the id");
});
