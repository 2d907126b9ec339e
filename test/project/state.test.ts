import { describe, expect, test } from "vitest";
import { wordingOf } from "../../src/project/plan/edit.ts";
import { statusOf } from "../../src/project/state.ts";
import { type Contents, type Entry, feature, projectOf } from "./fixtures.ts";

const status = (contents: Contents) => statusOf(projectOf(contents));
const wording = (id: string) => wordingOf({ ...feature(id), depends_on: [] });
const on = (id: string, outcome: Entry["outcome"], more: Partial<Entry> = {}): Entry => ({
  feature: id,
  outcome,
  wording: wording(id),
  ...more,
});
const failed = (id: string, times: number, more: Partial<Entry> = {}) =>
  Array<Entry>(times).fill(on(id, "failed", more));
const demoted = (id: string) => ({ demoted: [{ feature: id, reason: "broke", commits: [] }] });
const ids = (features: { id: string }[]) => features.map(({ id }) => id);
const passed = on("A", "passed");
const TICKED = { passes: true };

describe("a feature's state", () => {
  test.each<[string, object, boolean, Entry[], object]>([
    ["new", {}, false, [], { state: "failing", attempts: 0 }],
    ["passed by lha", TICKED, true, [...failed("A", 2), passed], { state: "passing", attempts: 3, failures: 0 }],
    ["with a check and no record", TICKED, true, [], { state: "passing" }],
    ["with no check", TICKED, false, [passed], { state: "claimed" }],
    ["reworded since it passed", { ...TICKED, steps: ["more"] }, true, [passed], { state: "claimed" }],
    ["unticked by hand", {}, true, [passed], { state: "failing", demoted: false }],
    ["demoted", {}, true, [passed, on("B", "failed", demoted("A"))], { state: "failing", demoted: true }],
    ["demoted, then ticked by hand", TICKED, true, [passed, on("B", "passed", demoted("A"))], { state: "claimed" }],
    ["demoted and repaired at once", TICKED, true, [passed, on("A", "passed", demoted("A"))], { state: "passing" }],
    ["failed twice", {}, false, failed("A", 2), { state: "failing", failures: 2 }],
    ["failed three times", {}, false, failed("A", 3), { state: "blocked", attempts: 3 }],
    [
      "blocked, then retried",
      {},
      false,
      [...failed("A", 3), on("A", "retried")],
      { state: "failing", attempts: 3, failures: 0 },
    ],
    ["blocked, then all retried", {}, false, [...failed("A", 3), { outcome: "retried" }], { state: "failing" }],
    ["blocked, then reworded", { description: "clearer" }, false, failed("A", 3), { state: "failing", failures: 0 }],
    ["blocked, then ticked by hand", TICKED, false, failed("A", 3, { claimed: false }), { state: "claimed" }],
    ["a claim that failed three times", TICKED, false, failed("A", 3, { claimed: true }), { state: "blocked" }],
    ["interrupted", {}, false, Array(3).fill(on("A", "interrupted")), { state: "failing", attempts: 0 }],
    [
      "used by a specialist that failed",
      TICKED,
      true,
      [passed, on("A", "failed", { kind: "specialist" })],
      { state: "passing" },
    ],
    ["asked about", {}, false, [on("A", "asked"), on("A", "interrupted")], { state: "waiting", attempts: 0 }],
    ["answered", {}, false, [on("A", "asked"), on("A", "answered")], { state: "failing" }],
    ["on a branch", {}, false, [on("A", "waiting"), on("A", "answered"), { outcome: "retried" }], { state: "waiting" }],
    [
      "merged",
      TICKED,
      true,
      [on("A", "waiting"), on("A", "passed", { kind: "decision" })],
      { state: "passing", attempts: 1 },
    ],
    ["in conflict", {}, false, [on("A", "waiting"), on("A", "conflict")], { state: "failing", attempts: 0 }],
    ["skipped", {}, false, [...failed("A", 3), on("A", "skipped"), { outcome: "retried" }], { state: "skipped" }],
    ["skipped, then retried", {}, false, [on("A", "skipped"), on("A", "retried")], { state: "failing" }],
  ])("%s", (_, fields, hasCheck, records, expected) => {
    const [first] = status({ features: [feature("A", fields)], checks: hasCheck ? ["A"] : [], records }).features;
    expect(first).toMatchObject(expected);
  });

  test("the config says how many failures block", () => {
    const config = { limits: { attempts: 1 } };
    expect(status({ features: [feature("A")], records: failed("A", 1), config }).counts.blocked).toBe(1);
  });
});

describe("the queue", () => {
  test("has repairs, then failing features whose dependencies pass or are claimed, then claims", () => {
    const features = [
      feature("claim", TICKED),
      feature("later", { depends_on: ["open"] }),
      feature("open", { depends_on: ["claim"] }),
      feature("broken", { depends_on: ["later"] }),
    ];
    const records = [on("open", "interrupted", demoted("broken"))];
    expect(ids(status({ features, records, checks: ["broken"] }).queue)).toEqual(["broken", "open", "claim"]);
  });

  test("a split feature waits for its parts, each a level deeper", () => {
    const features = [
      feature("C"),
      feature("B", { depends_on: ["C"] }),
      feature("A", { depends_on: ["B"], ...TICKED }),
    ];
    const result = status({
      features,
      records: [on("A", "split", { added: ["B"] }), on("B", "split", { added: ["C"] })],
    });
    expect(result.features.map(({ depth, attempts }) => [depth, attempts])).toEqual([
      [2, 0],
      [1, 0],
      [0, 0],
    ]);
    expect(ids(result.queue)).toEqual(["C"]);
  });
});

describe("the project stops", () => {
  const features = ["A", "B", "C", "D"].map((id) => feature(id));
  const stopped = (...records: (Entry | Entry[])[]) => status({ features, records: records.flat() }).stopped;
  const [a, b, c] = ["A", "B", "C"].map((id) => failed(id, 3));

  test("after three features blocked in a row, until a retry", () => {
    expect(stopped(a, b, failed("C", 2))).toBeUndefined();
    expect(stopped(a, b, on("D", "asked"), c)).toBe("3 features in a row became blocked (A, B, C)");
    expect(stopped(a, b, on("D", "passed"), c)).toBeUndefined();
    expect(stopped(a, b, c, on("B", "retried"))).toBeUndefined();
    expect(stopped(a, a, a)).toBeUndefined();
  });

  test("after three failed repairs of the app's start", () => {
    const start = (outcome: Entry["outcome"]): Entry => ({ kind: "startup", outcome });
    const twice = [start("failed"), start("failed")];
    expect(stopped(twice, start("interrupted"), start("failed"))).toMatch("the app does not start");
    expect(stopped(twice, start("done"), twice)).toBeUndefined();
    expect(stopped(twice, twice, { outcome: "retried" })).toBeUndefined();
  });
});

test("whatever holds the work up is told to a person, with the command", () => {
  const features = [
    ...["A", "B", "C", "it's; x", "E", "F"].map((id) => feature(id)),
    feature("G", { depends_on: ["E"] }),
  ];
  const records = [
    on("A", "asked", { question: "Which\ncurrency?" }),
    on("B", "waiting", { branch: "lha/review/B", waits_for: "review" }),
    on("C", "waiting", { branch: "lha/waiting/C", waits_for: "edits" }),
    ...failed("it's; x", 3),
    on("E", "skipped"),
    on("F", "skipped"),
  ];
  expect(status({ features, records })).toMatchObject({
    queue: [],
    complete: false,
    needs: [
      'A asks: "Which currency?" Answer with: lha feature answer A "your answer"',
      expect.stringMatching(/^B .* git merge lha\/review\/B$/),
      expect.stringMatching(/^C .* overwrite your edits.* lha code$/),
      expect.stringContaining("lha feature retry 'it'\\''s; x'"),
      expect.stringMatching(/^E is skipped, but other features depend on it/),
    ].map((text) => ({ text })),
  });
});

test("a specialist's work waits too, until a record speaks of its branch or all is retried", () => {
  const work: Entry = { kind: "specialist", role: "qa", outcome: "waiting", branch: "lha/review/qa" };
  const after = (...later: Entry[]) => status({ features: [feature("A")], records: [work, ...later] });
  expect(after(passed)).toMatchObject({
    waiting: [work],
    needs: [{ text: expect.stringMatching(/^The qa session's work .* lha\/review\/qa$/) }],
  });
  expect(after({ kind: "decision", outcome: "done", branch: work.branch }).waiting).toEqual([]);
  expect(after({ outcome: "retried" }).waiting).toEqual([]);
});

test("spend counts every record, those of deleted features too; a decision is no session", () => {
  const records = [
    on("gone", "failed", { cost_usd: 1 }),
    on("A", "interrupted", { cost_usd: 0.5, unpriced_tokens: 7 }),
    on("A", "skipped"),
  ];
  expect(status({ features: [feature("A")], records })).toMatchObject({
    spend: { cost_usd: 1.5, unpriced_tokens: 7 },
    sessions: 2,
    complete: true,
  });
});
