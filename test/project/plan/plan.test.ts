import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatJson } from "../../../src/platform/json.ts";
import { readPlan } from "../../../src/project/plan/plan.ts";
import { findProject, tryFindProject } from "../../../src/project/project.ts";
import { scratch } from "../../support/scratch.ts";
import { feature, planOf, projectDir } from "../fixtures.ts";

const read = (content: string | Uint8Array) => readPlan(scratch({ "feature_list.json": content }));
const lines = (...features: object[]) => `[\n${features.map((entry) => JSON.stringify(entry)).join(",\n")}\n]`;
const OWN = formatJson([feature("F001", { description: "登录" })]);

describe("the file on disk", () => {
  test("in lha's form needs no conversion, with either line end", () => {
    for (const text of [OWN, OWN.replaceAll("\n", "\r\n")])
      expect(read(text)).toMatchObject({ text, converted: false });
  });

  test("with a byte-order mark or in UTF-16 is converted to plain UTF-8", () => {
    for (const content of [`\uFEFF${OWN}`, Buffer.from(`\uFEFF${OWN}`, "utf16le")]) {
      expect(read(content)).toMatchObject({ text: OWN, converted: true });
    }
  });

  test("keeps a feature's pictures, also with a comment in the file or with no list around them", () => {
    const entry = feature("F001");
    for (const text of [`// Mine\n${lines({ ...entry, images: ["a.png"] })}`, lines({ ...entry, images: "a.png" })]) {
      const plan = read(text);
      expect([plan, read(plan.text)].map(({ features }) => features[0].images)).toEqual([["a.png"], ["a.png"]]);
    }
  });

  test("may be Ralph's prd.json, until there is a feature_list.json", () => {
    const prd = formatJson({ userStories: [{ id: "US-001", title: "Sign in", passes: true }] });
    const dir = scratch({ "prd.json": prd, "src/a": "" });
    expect(findProject(join(dir, "src"))).toBe(dir);
    expect(readPlan(dir)).toMatchObject({ converted: true, features: [{ id: "US-001", passes: true }] });
    expect(readPlan(scratch({ "prd.json": prd, "feature_list.json": OWN })).text).toBe(OWN);
  });

  test("a prd.json of some other tool makes no project", () => {
    const dir = scratch({ "prd.json": '{"env": "production"}' });
    expect(tryFindProject(dir)).toBeUndefined();
    expect(() => findProject(dir)).toThrow("not an lha project");
  });
});

describe("ids", () => {
  const { id: _, ...unnamed } = feature("x");

  test("a list with none is numbered by position, whatever checks there are", () => {
    const plan = readPlan(projectDir({ features: [unnamed, unnamed], checks: ["F001"] }));
    expect(plan.features.map(({ id }) => id)).toEqual(["F001", "F002"]);
  });

  test("a feature added by hand does not inherit the past of a deleted one", () => {
    const dir = projectDir({
      features: [unnamed, feature("F001")],
      checks: ["F002"],
      records: [{ feature: "F003", outcome: "failed" }],
    });
    expect(readPlan(dir).features.map(({ id }) => id)).toEqual(["F004", "F001"]);
  });
});

describe("a refusal gives the file, the line and the cause", () => {
  test.each([
    [lines(feature("A"), feature("B"), feature("A")), '4:2: repeated id "A"'],
    ['[{"id": 1, "title": "a"},\n{"id": "1", "title": "b"}]', '2:8: repeated id "1"'],
    [lines(feature("A"), feature("B", { depends_on: ["C"] })), /3:\d+: unknown dependency: "B" depends on "C"/],
    [lines(feature("A", { depends_on: ["A"] })), /2:\d+: circular dependency: A → A/],
    [
      lines(
        feature("A", { depends_on: ["B"] }),
        feature("B", { depends_on: ["C"] }),
        feature("C", { depends_on: ["B"] }),
      ),
      /3:\d+: circular dependency: B → C → B/,
    ],
    ['{"features": [\n{"id": 1, "title": "a",\n"deps": [7]}]}', /3:\d+: unknown dependency/],
    [lines(feature("a\u001bb")), '2:2: the id "a\\u001bb" holds a control character'],
    [lines(feature("/".repeat(70))), "is too long to name a file"],
    [lines(feature("A"), { id: "B", passes: false }), '3:1: a feature must be an object with a "description"'],
    [lines(feature("A"), feature("B", { description: " " })), '3:1: a feature must be an object with a "description"'],
    ["[]", "1:1: the list of features is empty"],
    ['{"features": []}', "1:1: the list of features is empty"],
    ["", "1:1: the file is empty"],
    ["42", "1:1: this is no plan"],
    ['{"name": "pkg", "description": "x", "dependencies": {"a": "1"}}', "1:1: this is no plan"],
    ['[\n"age",\n"income"]', "2:1: this is no plan"],
    ['{"features": [{"name": "age", "type": "int", "description": "Years"}]}', "this is no plan"],
    ['{"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": null}]}', "this is no plan"],
    [formatJson({ format: 2, features: [feature("A")] }), "2:3: the file has format 2, from a newer lha"],
  ])("%s", (text, message) => {
    expect(() => read(text)).toThrow(/^feature_list\.json:\d+:\d+: /);
    expect(() => read(text)).toThrow(message);
  });
});

describe("at the limits", () => {
  const chain = (length: number) =>
    Array.from({ length }, (_, index) =>
      feature(`N${index}`, { depends_on: index + 1 < length ? [`N${index + 1}`] : [] }),
    );

  test("a chain of 20,000 dependencies is read, and a circle through it is found", () => {
    const features = chain(20_000);
    expect(planOf(features).features).toHaveLength(20_000);
    expect(() => planOf(features.with(-1, feature("N19999", { depends_on: ["N0"] })))).toThrow(
      "circular dependency: N0 → N1 → N2 → N3 → … → N19998 → N19999 → N0",
    );
  });

  test("one feature or one byte more is refused", () => {
    expect(() => planOf(chain(20_001))).toThrow("20,001 features, over the limit of 20,000");
    expect(() => planOf({ features: chain(20_001) })).toThrow("over the limit of 20,000");
    expect(() => read(OWN.padEnd(20e6 + 1))).toThrow("feature_list.json is over the limit of 20 MB");
  });
});
