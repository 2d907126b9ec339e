import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { formatJson } from "../../../src/platform/json.ts";
import { addDependencies, addFeatures, nextIds, setPasses, wordingOf } from "../../../src/project/plan/edit.ts";
import { feature, planOf, projectOf } from "../fixtures.ts";

const words = fc.string({ unit: "grapheme" }).map((text) => `w${text}`);
const lists = fc
  .array(
    fc.record(
      {
        category: words,
        description: words,
        steps: fc.array(words),
        passes: fc.boolean(),
        extra: fc.jsonValue({ maxDepth: 2 }),
      },
      { noNullPrototype: true },
    ),
    { minLength: 1, maxLength: 6 },
  )
  .map((entries) => entries.map((entry, index) => ({ id: `F00${index + 1}`, ...entry })));
const writers = fc
  .tuple(fc.constantFrom("", "  ", "    ", "\t"), fc.constantFrom("\n", "\r\n"), fc.constantFrom("", "\n"))
  .map(
    ([indent, eol, end]) =>
      (value: unknown) =>
        (JSON.stringify(value, null, indent) + end).replaceAll("\n", eol),
  );
const SEEDED = { seed: 4, numRuns: 150 };
const NEW = { id: "N", category: "c", description: 'a "new" one', steps: ["x", "y"] };

describe("in any indentation and with any line ends", () => {
  test("reading and writing changes nothing, and a flip changes one value", () => {
    fc.assert(
      fc.property(lists, writers, fc.nat(), (list, write, pick) => {
        const plan = planOf(write(list));
        expect(plan).toMatchObject({ text: write(list), converted: false });
        const at = pick % list.length;
        const { id, passes } = list[at];
        const flipped = setPasses(plan, id, !passes);
        expect(flipped.text).toBe(write(list.with(at, { ...list[at], passes: !passes })));
        expect(flipped).toEqual(planOf(flipped.text));
        expect(setPasses(flipped, id, passes)).toEqual(plan);
      }),
      SEEDED,
    );
  });

  test("added features and dependencies look as if the same hand wrote them", () => {
    fc.assert(
      fc.property(lists, writers, fc.nat(), (list, write, pick) => {
        const at = pick % (list.length + 1);
        const entries = [
          { ...NEW, passes: false },
          { ...NEW, id: "M", passes: false, depends_on: ["N"] },
        ];
        const added = addFeatures(planOf(write(list)), entries, list[at]?.id);
        const expected = [...list.slice(0, at), ...entries, ...list.slice(at)];
        expect(added.text).toBe(write(expected));
        const linked = addDependencies(addDependencies(added, "F001", ["N"]), "F001", ["N", "M"]);
        const withLinks = expected.map((entry) => (entry.id === "F001" ? { ...entry, depends_on: ["N", "M"] } : entry));
        expect(linked).toEqual(planOf(write(withLinks)));
      }),
      SEEDED,
    );
  });
});

test("a flip keeps big numbers, escapes and odd spacing, and takes the key that counts", () => {
  const text = (passes: boolean) =>
    `[ {"id":"A", "n": 12345678901234567890, "description": "\\u00e9 \\"passes\\": false", "steps": [ ],
      "passes": false, "meta": {"passes": false}, "passes"  :  ${passes}} ]`;
  expect(setPasses(planOf(text(false)), "A", true).text).toBe(text(true));
});

test("a list with a feature on each line stays so", () => {
  const plan = addFeatures(planOf(`[\n  ${JSON.stringify(feature("A"))}\n]\n`), [NEW]);
  expect(plan.text.split("\n")).toEqual([
    "[",
    expect.any(String),
    `  ${JSON.stringify({ ...NEW, passes: false })}`,
    "]",
    "",
  ]);
});

test("a first plan is written with two spaces, and may grow from nothing", () => {
  const text = formatJson([{ ...NEW, passes: false }]);
  expect(addFeatures(undefined, [NEW]).text).toBe(text);
  expect(addFeatures(addFeatures(undefined, []), [NEW]).text).toBe(text);
});

test("an edit that would break the plan is refused", () => {
  const plan = planOf([feature("A"), feature("B", { depends_on: ["A"] })]);
  expect(() => addFeatures(plan, [{ ...NEW, id: "A" }])).toThrow('repeated id "A"');
  expect(() => addFeatures(plan, [{ ...NEW, depends_on: ["Z"] }])).toThrow("unknown dependency");
  expect(() => addFeatures(plan, [{ ...NEW, description: " " }])).toThrow('"N" has no description');
  expect(() => addDependencies(plan, "A", ["B"])).toThrow("circular dependency: A → B → A");
  expect(() => setPasses(plan, "Z", true)).toThrow('no feature "Z"');
});

test.each([
  [
    ["F001", "F009", "F002"],
    ["F010", "F011"],
  ],
  [["F999"], ["F1000", "F1001"]],
  [["US-003"], ["US-004", "US-005"]],
  [["9"], ["10", "11"]],
  [["login"], ["F001", "F002"]],
])("after %j come %j", (ids, next) => {
  expect(nextIds(planOf(ids.map((id) => feature(id))), 2)).toEqual(next);
});

test("the id of a deleted feature is not given again", () => {
  const { plan } = projectOf({ features: [feature("F001")], records: [{ feature: "F002", outcome: "skipped" }] });
  expect([nextIds(undefined, 1), nextIds(setPasses(plan, "F001", true), 1)]).toEqual([["F001"], ["F003"]]);
});

test("only the description and the steps are a feature's wording", () => {
  const wording = (fields: object) => wordingOf({ ...feature("A"), depends_on: [], ...fields });
  expect(wording({ category: "other", passes: true, depends_on: ["B"] })).toBe(wording({}));
  expect(new Set([wording({}), wording({ description: "x" }), wording({ steps: [] })]).size).toBe(3);
});
