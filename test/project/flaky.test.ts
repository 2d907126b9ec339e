import { describe, expect, test } from "vitest";
import { statusOf } from "../../src/project/state.ts";
import { type Entry, feature, projectOf } from "./fixtures.ts";

const TICKED = { passes: true };
const flake = (id: string, evidence = "1 of 3 failed") => ({ flaky: [{ feature: id, evidence }] });
const found = (id = "A", evidence?: string): Entry => ({ feature: "X", outcome: "passed", ...flake(id, evidence) });
const repair = (outcome: Entry["outcome"], more: Partial<Entry> = {}): Entry => ({
  ...{ kind: "repair", feature: "A", steadies: true, outcome },
  ...more,
});
const decision = (outcome: Entry["outcome"], more: Partial<Entry> = {}): Entry => ({
  ...{ kind: "decision", feature: "A", outcome },
  ...more,
});
const thrice = (...entries: Entry[]) => [...entries, ...entries, ...entries];
const after = (records: Entry[]) =>
  statusOf(projectOf({ features: [feature("A", TICKED)], checks: ["A"], records: [found(), ...records] }));

describe("a feature with a flaky check stays passing", () => {
  test.each<[string, Entry[], "steady" | "queued" | RegExp]>([
    ["just found", [], "queued"],
    ["repaired", [repair("passed")], "steady"],
    ["repaired by a session that saw it flake", [repair("passed", flake("A"))], "steady"],
    ["repaired, and found again", [repair("passed"), found()], "queued"],
    ["after two failed repairs", [repair("failed"), repair("failed")], "queued"],
    ["after three", thrice(repair("failed")), /^A has a check that is still flaky after 3 .* lha feature retry A$/],
    ["after three that passed and did not help", thrice(repair("passed"), found()), /still flaky/],
    ["after three that ended in a conflict", thrice(repair("waiting"), decision("conflict")), /still flaky after 3/],
    ["after three that were split", thrice(repair("split")), /still flaky/],
    ["retried", [...thrice(repair("failed")), decision("retried")], "queued"],
    ["retried with all others", [...thrice(repair("failed")), { outcome: "retried" }], "queued"],
    ["interrupted", thrice(repair("interrupted")), "queued"],
    ["asked about", [repair("asked", { question: "Why?" })], /lha feature answer A/],
    ["answered", thrice(repair("asked"), decision("answered")), "queued"],
    ["on a branch", [repair("failed"), repair("failed"), repair("waiting", { branch: "b" })], /flaky.*git merge b$/],
    ["merged", [repair("waiting"), decision("passed")], "steady"],
    ["on a branch that fails to land", [repair("waiting"), decision("failed")], "queued"],
  ])("%s", (_, records, expected) => {
    const { features, queue, needs, complete } = after(records);
    expect([features[0].state, features[0].failures, complete]).toEqual(["passing", 0, true]);
    expect(features[0].flaky).toEqual(expected === "steady" ? undefined : flake("A").flaky[0]);
    expect(queue.length).toBe(expected === "queued" ? 1 : 0);
    expect(needs.map(({ text }) => text)).toEqual(expected instanceof RegExp ? [expect.stringMatching(expected)] : []);
  });
});

test("the evidence is the latest, and a waiting repair is among the work to land", () => {
  const { features, waiting } = after([found("A", "newer"), repair("waiting", { branch: "b", waits_for: "edits" })]);
  expect([features[0].flaky?.evidence, waiting]).toMatchObject(["newer", [{ branch: "b" }]]);
});

test("flaky checks come after broken features and before failing ones, and only a passing feature has one", () => {
  const features = [feature("open"), feature("A", { ...TICKED, depends_on: ["open"] }), feature("broken")];
  const records = [{ ...found("broken"), demoted: [{ feature: "broken", reason: "", commits: [] }] }, found()];
  const { queue } = statusOf(projectOf({ features, records, checks: ["A", "broken"] }));
  expect(queue.map(({ id, flaky }) => [id, Boolean(flaky)])).toEqual([
    ["broken", false],
    ["A", true],
    ["open", false],
  ]);
});

test("failed repairs of flaky checks never stop the project", () => {
  const checks = ["A", "B", "C"];
  const features = [...checks.map((id) => feature(id, TICKED)), feature("D")];
  const records = [
    ...checks.map((id) => found(id)),
    ...thrice(...checks.map((id) => repair("failed", { feature: id }))),
  ];
  expect(statusOf(projectOf({ features, records, checks }))).toMatchObject({
    stopped: undefined,
    queue: [{ id: "D" }],
  });
});
