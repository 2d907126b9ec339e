import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { feature, planOf } from "../fixtures.ts";

const a = { description: "a", steps: ["one"], passes: true };
const b = { description: "b", steps: ["two"], passes: false };
const written = (content: unknown) => JSON.parse(planOf(content).text);

describe("finds the features", () => {
  test.each([
    ["in a bare list", [a, b]],
    [
      "under features",
      { project: "p", phases: [{ id: "P0", description: "Start", status: "done" }], features: [a, b] },
    ],
    ["under another name", { version: 1, backlog: [a, b] }],
    ["two levels down", { project: { name: "p", description: "d", status: "active", feature_list: [a, b] } }],
    ["keyed by position", { 0: a, 1: b }],
    ["keyed by position, and wrapped", { features: { 1: a, 2: b } }],
    ["in groups by key", { features: { auth: [a], chat: [b] } }],
    ["in groups at the top", { auth: [a], chat: [b] }],
    [
      "in a list of groups",
      { phases: [{ name: "auth", features: [a] }, { name: "none", features: [] }, { features: [b] }] },
    ],
    [
      "in keyed groups",
      { categories: { auth: { description: "d", status: "done", features: [a] }, chat: { features: [b] } } },
    ],
    ["beside the project's own name and status", { project: { name: "p", status: "active" }, backlog: [a, b] }],
    ["keyed by description", { features: { a: { steps: a.steps, status: "done" }, b: { steps: b.steps } } }],
    ["in two lists", { completed_features: [a], features: [b] }],
    ["beside a list of something else", { tests: ["npm test"], backlog: [a, b] }],
  ])("%s", (_, content) => {
    const plan = planOf(content);
    expect(plan.features).toMatchObject([
      { id: "F001", ...a },
      { id: "F002", ...b },
    ]);
    expect(planOf(plan.text)).toEqual({ ...plan, converted: false });
  });

  test("a group's name is the category, and a key that is no position is the id", () => {
    expect(planOf({ features: { auth: [a], chat: [b] } }).features.map(({ category }) => category)).toEqual([
      "auth",
      "chat",
    ]);
    expect(planOf({ features: { login: a, send: b } }).features.map(({ id }) => id)).toEqual(["login", "send"]);
  });

  test("a feature's own tasks and tests do not make it a group", () => {
    const plan = planOf([{ title: "a", status: "todo", tasks: [{ title: "t", done: true }] }]);
    expect(plan.features).toMatchObject([{ description: "a", passes: false }]);
  });

  test("Ralph's stories come in the order of their priority", () => {
    const story = (id: string, priority: number) => ({
      id,
      title: `T${id}`,
      description: "As a user",
      acceptanceCriteria: ["c"],
      priority,
      passes: false,
    });
    expect(planOf({ userStories: [story("US-1", 2), story("US-2", 1)] }).features).toMatchObject([
      { id: "US-2", title: "TUS-2", description: "As a user", steps: ["c"] },
      { id: "US-1" },
    ]);
  });
});

describe("understands a feature", () => {
  test.each([
    [
      { name: "a", status: "pending" },
      { description: "a", steps: [], passes: false },
    ],
    [
      { name: "slug", title: "a", acceptance: ["x"] },
      { description: "a", steps: ["x"] },
    ],
    [
      { Feature: "a", "Test Steps": "x\r\ny\n" },
      { description: "a", steps: ["x", "y"] },
    ],
    [
      { description: "", title: "a", steps: [], acceptance_criteria: ["x"] },
      { description: "a", steps: ["x"] },
    ],
    [{ desc: "a", steps: [{ step: 1, action: "x", expected: "y" }] }, { steps: ["action: x; expected: y"] }],
    [
      { id: 0, description: "a", steps: null, passes: null, category: null },
      { id: "0", steps: [], passes: false },
    ],
    [
      { title: "t", user_visible_behavior: "a", verification: ["x"] },
      { title: "t", description: "a", steps: ["x"] },
    ],
    [{ description: "a", passes: false, status: "done" }, { passes: false }],
  ])("%j", (entry, expected) => {
    expect(planOf([entry]).features).toMatchObject([expected]);
  });

  test("only a clear word is a pass", () => {
    const passes = (status: unknown) => planOf([{ title: "a", status }]).features[0]?.passes;
    expect(
      ["done", "Completed", " PASS ", "true", 1, "✅ Done", "✔️", "已完成"].filter((word) => !passes(word)),
    ).toEqual([]);
    expect(
      ["pending", "in_progress", "not done", "incomplete", "false", 0, "", "未完成", "failed"].filter(passes),
    ).toEqual([]);
  });

  test("dependencies under other names, by number, key or title", () => {
    const dependencies = (content: unknown) => planOf(content).features[1]?.depends_on;
    expect(
      dependencies([
        { id: 1, ...a },
        { id: 2, ...b, dependencies: [1] },
      ]),
    ).toEqual(["1"]);
    expect(
      dependencies([
        { id: 1, ...a },
        { id: 2, ...b, blockedBy: 1 },
      ]),
    ).toEqual(["1"]);
    expect(dependencies({ 1: a, 2: { ...b, deps: ["1"] } })).toEqual(["F001"]);
    expect(
      dependencies([
        { ...a, name: "login" },
        { ...b, requires: "login" },
      ]),
    ).toEqual(["F001"]);
    expect(dependencies([a, { ...b, prerequisites: ["The user is signed in"] }])).toEqual([]);
    for (const key of ["dependencies", "dependsOn", "deps", "blocked_by"]) {
      expect(dependencies([feature("A"), feature("B", { [key]: ["A"] })])).toEqual(["A"]);
    }
  });
});

describe("drops nothing", () => {
  test("unknown keys, a status word and the wrapper's other keys", () => {
    expect(
      written({
        project: "p",
        features: [{ id: 7, name: "a", acceptance: ["x"], status: "in_progress", files: ["f"] }],
      }),
    ).toEqual([
      {
        id: "7",
        category: "functional",
        description: "a",
        steps: ["x"],
        passes: false,
        status: "in_progress",
        files: ["f"],
        about_plan: { project: "p", features: [] },
      },
    ]);
  });

  test("a value whose key lha needs", () => {
    const [entry] = written([{ description: "a", passes: "partly", steps: [{ n: 1, do: "x" }] }]);
    expect(entry).toMatchObject({ steps: ["x"], original_passes: "partly", original_steps: [{ n: 1, do: "x" }] });
  });

  test("comments, each with its feature", () => {
    const text = '// head\n[\n {"title": "a" /* inside */}, // after a\n // before b\n {"title": "b",},\n] // foot';
    expect(written(text).map((entry: { comments: string[] }) => entry.comments)).toEqual([
      ["head", "inside", "after a"],
      ["before b", "foot"],
    ]);
  });

  test("numbers as they were spelled, the indentation and the line ends", () => {
    const { text } = planOf('[\r\n\t{"id": 1.10, "title": "a", "big": 12345678901234567890, "price": 1.50}\r\n]');
    expect(text).toContain('\t\t"id": "1.10",\r\n');
    expect(text).toContain('\t\t"big": 12345678901234567890,\r\n\t\t"price": 1.50\r\n\t}\r\n]');
  });

  test("any value under any key, in a feature or around the list", () => {
    const keys = fc.constantFrom(
      "id",
      "category",
      "steps",
      "passes",
      "status",
      "title",
      "notes",
      "comments",
      "about_plan",
      "__proto__",
    );
    const marked = (value: unknown, marks: string[]): unknown => {
      if (Array.isArray(value)) return value.map((item) => marked(item, marks));
      if (typeof value === "string") return marks[marks.push(`mark${marks.length}.`) - 1];
      if (typeof value !== "object" || value === null) return value;
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, marked(item, marks)]));
    };
    const extras = fc.dictionary(keys, fc.jsonValue({ maxDepth: 2 }));
    fc.assert(
      fc.property(extras, extras, (inside, around) => {
        const marks: string[] = [];
        const { text, features } = planOf(marked({ ...around, features: [{ ...inside, description: "" }] }, marks));
        expect(marks.filter((mark) => !text.includes(mark))).toEqual([]);
        expect(planOf(text)).toEqual({ text, features, converted: false });
      }),
      { seed: 3, numRuns: 500 },
    );
  });
});
