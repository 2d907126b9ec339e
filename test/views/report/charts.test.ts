import { expect, test } from "vitest";
import { readProject } from "../../../src/project/project.ts";
import { statusOf } from "../../../src/project/state.ts";
import { courseCharts, erosionCharts, historyOf } from "../../../src/views/report/charts.ts";
import { type Entry, feature, projectDir } from "../../project/fixtures.ts";

function draw(...records: Entry[]) {
  const project = readProject(projectDir({ features: [feature("A"), feature("J")], records }));
  const moments = historyOf({ records: project.records, status: statusOf(project) });
  const source = courseCharts(moments).source + erosionCharts(moments).source;
  const found = [...source.matchAll(/chart (\w+)" data-points="(.*?)"/g)];
  const points = found.map(([, kind, json]) => [kind, JSON.parse(json.replaceAll("&quot;", '"'))]);
  const readings = points.map(([kind, all]) => [kind, all.map(([x, , reading]) => `${x}: ${reading}`)]);
  return { source, readings: Object.fromEntries(readings) };
}

const landing = (lines: number, duplicated: number): Entry => ({
  outcome: "done",
  size: { files: 2, lines, largest: { path: "<b>.js", lines: lines / 2 }, duplicated },
});

test("erosion is plotted from the first measured landing, and holds between landings", () => {
  const { readings } = draw({ outcome: "done" }, landing(100, 0), { outcome: "failed" }, landing(300, 0.125));
  expect(readings).toMatchObject({
    size: ["0: 100 lines in 2 files", "500: 100 lines in 2 files", "1000: 300 lines in 2 files"],
    largest: { 2: "1000: 150 lines in &lt;b&gt;.js" },
    duplicated: { 0: "0: 0.0% of the lines", 2: "1000: 12.5% of the lines" },
  });
});

test("one measured landing gives a level line, and none gives no such chart", () => {
  expect(draw(landing(100, 0)).source).toMatch(/chart size.*?class="line" d="M0 0H1000"/);
  expect(Object.keys(draw({ outcome: "done" }).readings)).toEqual(["passing", "cost"]);
});

test("a journey passes from the moment that it is stored", () => {
  const { readings } = draw({ kind: "specialist", outcome: "done", journeys: ["J"] }, { outcome: "done" });
  expect(readings.passing[1]).toBe("500: 1 of 2");
});
