import { describe, expect, test } from "vitest";
import { setPasses } from "../../src/project/plan/edit.ts";
import { renderProgress, stateChanges } from "../../src/project/progress.ts";
import { readProject } from "../../src/project/project.ts";
import { statusOf } from "../../src/project/state.ts";
import { estimateRemaining } from "../../src/project/summary.ts";
import { writeFiles } from "../support/scratch.ts";
import { type Entry, feature, history, projectOf } from "./fixtures.ts";

describe("the changes for a record", () => {
  test("of a pass hold the flip, and replace the record of the interrupted session", () => {
    const project = projectOf({
      features: [feature("A")],
      records: [{ feature: "A", outcome: "interrupted", cost_usd: 1 }],
    });
    const [record] = history([{ feature: "A", outcome: "passed", cost_usd: 3 }]);
    const changes = stateChanges(project, record, { plan: setPasses(project.plan, "A", true), checks: ["A"] });
    expect(Object.keys(changes).sort()).toEqual([".lha/sessions/s1.json", "feature_list.json", "progress.md"]);
    expect(changes["progress.md"]).toContain("**1 of 1 feature passing**. 1 session so far, for $3.00.");
    writeFiles(project.dir, changes as Record<string, string>);
    expect(readProject(project.dir)).toMatchObject({ records: [record], plan: { features: [{ passes: true }] } });
  });

  test("of a failure leave the plan alone, and say what it claimed", () => {
    const [record] = history([{ feature: "A", outcome: "failed" }]);
    const changes = stateChanges(projectOf({ features: [feature("A")] }), record);
    expect(changes).not.toHaveProperty(["feature_list.json"]);
    expect(JSON.parse(changes[".lha/sessions/s1.json"] as string).claimed).toBe(false);
  });
});

describe("progress.md", () => {
  test("stays under 200 lines with everything at its longest", () => {
    const long = "line\n".repeat(500);
    const features = Array.from({ length: 300 }, (_, index) =>
      feature(`F${index}`, { category: `c${index}`, description: long }),
    );
    const records = history(
      features.slice(0, 200).map(({ id }, index) => ({
        feature: id,
        outcome: "asked",
        ...{ question: long, summary: long, reflection: long, branch: long, lessons: [index + long] },
        demoted: [{ feature: "F0", reason: long, commits: [] }],
        amendments: [{ target: "F0", reason: long }],
      })),
    );
    const steady = Array.from({ length: 20 }, (_, index) => `P${index}`);
    records[0].flaky = steady.map((id) => ({ feature: id, evidence: long }));
    features.push(...steady.map((id) => feature(id, { passes: true })));
    const text = renderProgress({ ...projectOf({ features, checks: steady }), records });
    expect(text).toContain("## Flaky checks\n\n- P0: line line");
    expect(text.split("\n").length).toBeLessThan(200);
    expect(text).toContain("- … and 185 more");
  });

  test("keeps a model's words as text", () => {
    const summary = "done\n# Heading\n<img src=x> ![a](http://x) `code` &amp; snake_case _it_ \u001b[2J";
    const records: Entry[] = [{ feature: "A", outcome: "passed", summary, lessons: ["# big", "1. first"] }];
    const text = renderProgress(projectOf({ features: [feature("A")], records }));
    expect(text).toContain(
      "done # Heading \\<img src=x> !\\[a\\](http://x) \\`code\\` \\&amp; snake_case \\_it\\_ \\[2J\n",
    );
    expect(text).toContain("- \\# big\n- 1\\. first");
  });
});

describe("the estimate", () => {
  const estimate = (records: Entry[]) => {
    const project = projectOf({ features: [feature("A"), feature("B", { passes: true })], records });
    return estimateRemaining(project, statusOf(project));
  };
  const landed: Entry = { feature: "X", outcome: "passed", cost_usd: 1 };

  test("is rough with no history", () => {
    expect(estimate([{ kind: "init", outcome: "done", cost_usd: 9 }])).toEqual({
      features: 2,
      cost_usd: 4,
      minutes: 16,
      rough: true,
    });
  });

  test("charges failed attempts to the features that landed", () => {
    const records: Entry[] = [landed, landed, landed, { feature: "Y", outcome: "failed", cost_usd: 6 }];
    expect(estimate(records)).toEqual({ features: 2, cost_usd: 6, minutes: expect.closeTo(80 / 3), rough: false });
  });

  test("takes no model for free, and no pause for work", () => {
    const slept = { ...landed, cost_usd: 0, unpriced_tokens: 5, ended: "2027-01-01T00:00:00Z" };
    expect(estimate([slept, slept, slept])).toEqual({ features: 2, cost_usd: 4, minutes: 120, rough: true });
  });
});
