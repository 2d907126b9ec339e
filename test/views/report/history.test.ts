import { expect, test } from "vitest";
import { readProject } from "../../../src/project/project.ts";
import { statusOf } from "../../../src/project/state.ts";
import { historyOf } from "../../../src/views/report/charts.ts";
import { sampleProject, writeRecord } from "../sample.ts";

function history(dir: string) {
  const project = readProject(dir);
  return historyOf({ records: project.records, status: statusOf(project) });
}

test("the line dips at a demotion, and counts neither idle time nor an overlap twice", () => {
  const dir = sampleProject({ features: 1, passing: 1, traces: false });
  const times = { started: "2026-04-01T10:00:00Z", ended: "2026-04-01T10:10:00Z" };
  writeRecord(dir, 3, {
    ...times,
    kind: "repair",
    feature: "F001",
    outcome: "failed",
    demoted: [{ feature: "F001", reason: "", commits: [] }],
  });
  writeRecord(dir, 4, { ...times, kind: "repair", feature: "F001", ended: "2026-04-01T10:12:00Z" });
  expect(history(dir).map(({ worked, passing, cost_usd }) => [worked / 60_000, passing, cost_usd])).toEqual([
    [0, 0, 0],
    [4, 0, 0.25],
    [8, 1, 0.5],
    [18, 0, 0.75],
    [20, 1, 1],
  ]);
});

test("a long history is thinned, and keeps its last figures", () => {
  const moments = history(sampleProject({ features: 250, passing: 250, traces: false }));
  expect(moments.length).toBeLessThanOrEqual(201);
  expect(moments.at(-1)).toMatchObject({ passing: 250, planned: 250, cost_usd: 75.25 });
});
