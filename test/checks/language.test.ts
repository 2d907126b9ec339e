import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { holds } from "../../src/checks/compare.ts";
import { describeStep } from "../../src/checks/describe.ts";
import { lookUp } from "../../src/checks/manual.ts";
import { substitute } from "../../src/checks/placeholders.ts";
import { checkJsonSchema, parseSteps } from "../../src/checks/schema.ts";
import { ACTIONS, EXPECTATIONS } from "../../src/checks/steps.ts";
import { checkProblem, expandSteps, formatCheck, formatFlow, readSuite } from "../../src/checks/suite.ts";
import { readTemplate } from "../../src/platform/paths.ts";
import { checkPath, flowPath } from "../../src/project/layout.ts";
import { scratch } from "../support/scratch.ts";
import { checkOf } from "./environment.ts";

const target = { text: "Hi" };
const goto = { do: "goto", path: "/" } as const;
const sees = { expect: "visible", target } as const;

describe("the schema", () => {
  test.each([
    [{ do: "sleep" }, /There is no sleep/],
    [{ do: "write" }, /must be one of goto, reload/],
    [{ ...goto, ...sees }, /either "do" or "expect"/],
    [{ do: "goto", url: "/" }, /"path" is missing/],
    [{ ...sees, timeout: 5 }, /no field "timeout"; its fields are .*timeout_ms/],
    [{ do: "click", target: "#send" }, /must be an object, such as/],
    [{ do: "click", target: { role: "button", text: "Send" } }, /exactly one of/],
    [{ do: "click", target: { name: "Send" } }, /"name" goes with "role"/],
    [{ do: "click", target: { ...target, within: { id: "x" } } }, /target.within has no field "id"/],
    [{ expect: "text", target }, /needs one of equals, contains/],
    [{ expect: "response" }, /needs one of status, equals/],
    [{ expect: "url", matches: "(" }, /not a valid regular expression/],
    [{ do: "upload", target, name: "a.txt" }, /"content", or "fixture"/],
  ])("says what is wrong with %j", (step, problem) => {
    expect(parseSteps([goto, step])).toEqual({
      problem: expect.stringMatching(new RegExp(`^step 2: .*${problem.source}`)),
    });
  });

  test("never throws", () => {
    const step = fc.record({
      do: fc.constantFrom("click", "drag", "stub"),
      target: fc.jsonValue(),
      to: fc.jsonValue(),
    });
    const parses = fc.property(
      fc.array(fc.oneof(fc.jsonValue(), step)),
      (value) => Object.keys(parseSteps(value)).length === 1,
    );
    fc.assert(parses, { seed: 1 });
  });

  test("is shipped for editors as it is (else run: npx tsx scripts/check-schema.ts)", () => {
    expect(JSON.parse(readTemplate("check.schema.json"))).toEqual(checkJsonSchema());
  });

  test("is explained to the model in full, briefly, and with an example that is valid", () => {
    const text = readTemplate("check-language.md");
    const names = [
      ...ACTIONS.map(({ shape }) => shape.do.value),
      ...EXPECTATIONS.map(({ shape }) => shape.expect.value),
    ];
    expect(names.filter((name) => !new RegExp(`\\b${name}\\b`).test(text))).toEqual([]);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4000);
    expect(parseSteps(JSON.parse(/^\[\{.*?\}\]$/ms.exec(text)?.[0] ?? ""))).toHaveProperty("steps");
  });
});

test("all that the prompt only names can be looked up, with examples that are valid", () => {
  const named = /"NAMES"\}: (.*?)\. Never/.exec(readTemplate("check-language.md"))?.[1].replace(/ \(.*?\)/g, "") ?? "";
  const topics = named.split(/, | and /);
  expect(topics).toContain("received");
  expect(topics.filter((topic) => !lookUp(topic).startsWith("## "))).toEqual([]);
  expect(lookUp("Mail, clock").match(/^## /gm)).toHaveLength(2);
  expect(lookUp("sound")).toMatch(/^Nothing more is written on "sound".*mail/s);
  const examples = readTemplate("check-steps.md").match(/^\{.*\}$/gm) ?? [];
  expect(parseSteps(examples.map((line) => JSON.parse(line)))).toEqual({ steps: expect.any(Array) });
});

test.each([
  [{ do: "clock" }, /needs either "set" or "advance_ms"/],
  [{ do: "clock", set: "next week" }, /"set": must be a date or a time/],
  [{ do: "emulate", timezone: "Mars/Olympus" }, /must be a time zone/],
  [{ do: "emulate", timezone: "+02:00" }, /must be a time zone/],
  [{ do: "stub", path: "/a", headers: { location: "/a\n" } }, /"headers.location": must be one line/],
  [{ do: "stub", path: "/a", headers: { "x y": "1" } }, /"headers.x y" is not a valid name/],
  [{ do: "emulate", locale: "de_DE" }, /must be a language tag/],
  [{ do: "click", target, modifiers: ["Ctrl"] }, /"Shift"\|"Control"/],
  [{ do: "drag", target }, /needs "to", "to_at" or "path"/],
  [{ do: "mouse_move" }, /needs either "target" or "at", or else "by"/],
  [{ do: "stub", path: "/a", url: "https://pay.example.test" }, /needs either "path" or "url"/],
  [{ do: "stub", url: "pay.example.test" }, /must be a whole address/],
  [{ expect: "pixel", target }, /needs "equals", with a colour/],
])("the step %j is refused with what to write instead", (step, problem) => {
  expect(parseSteps([step])).toEqual({ problem: expect.stringMatching(problem) });
});

test.each([
  [
    { do: "click", target, at: { x: 1, y: 2 }, modifiers: ["Shift", "Alt"] },
    'click the text "Hi" at 1, 2, holding Shift+Alt',
  ],
  [{ do: "drag", target, path: [{ x: 1, y: 2 }], to: { x: 9 } }, 'drag the text "Hi" through [[1,2]] by {"x":9}'],
  [{ do: "clock", advance_ms: 30 * 86_400_000 }, "advance the clock by 30 days"],
  [{ do: "emulate", touch: true, as: "bob" }, 'as bob, emulate {"touch":true}'],
  [{ expect: "mail", to: "a@b.test", not: true, for_ms: 9 }, "expect a mail to a@b.test to be absent for 9 ms"],
])("%j is put into words", (step, words) => {
  expect(describeStep(checkOf([step]).steps[0])).toBe(words);
});

describe("a suite", () => {
  test("is read back as it was written, one step a line", () => {
    const check = checkOf([{ do: "fill", target, value: 'a,\n "b"' }, sees], { fresh: true, setup: false });
    const files = {
      [checkPath("a/b")]: formatCheck(check),
      [flowPath("setup")]: formatFlow([goto]),
      ".lha/checks/.DS_Store": "",
    };
    expect(readSuite(scratch(files))).toEqual({
      checks: new Map([["a/b", check]]),
      flows: new Map([["setup", [goto]]]),
    });
    expect(formatCheck(check)).toContain('\n    {"expect": "visible", "target": {"text": "Hi"}}\n');
  });

  test("may be written by a person", () => {
    const dir = scratch({ "checks/F1.json": `\uFEFF// mine\r\n[${JSON.stringify(sees)},]` });
    expect(readSuite(dir, { checks: "checks", flows: "flows" }).checks.get("F1")).toEqual({ steps: [sees] });
  });

  test.each([
    ['{"steps": [\n{"do": "reload"},\n{"do": "clik"}]}', /F1.json:3:1: step 2: "do" is "clik"/],
    ['{"steps": [\n{"do" "reload"}]}', /F1.json:2:7: not valid JSON/],
    ['{"format": 2, "steps": []}', /has format 2/],
    ["{}", /F1.json:1:1: steps/],
  ])("names the line of a fault in %j", (text, message) => {
    expect(() => readSuite(scratch({ ".lha/checks/F1.json": text }))).toThrow(message);
  });

  test("knows checks that can never pass", () => {
    const flow = (name: string, times = 1) => ({ do: "flow", name, times }) as const;
    const flows = new Map([
      ["setup", [sees]],
      ["see", [sees]],
      ["loop", [flow("loop")]],
      ["many", [flow("see", 1000)]],
    ]);
    const problem = (...steps: unknown[]) => checkProblem(checkOf(steps), flows);
    expect(problem(flow("see"))).toBeUndefined();
    expect(problem(goto, { expect: "url", save: "here" })).toMatch(/no "expect"/);
    expect(problem(sees, flow("gone"))).toMatch(/step 2: no flow is called "gone"/);
    expect(problem(flow("loop"))).toMatch(/calls itself/);
    expect(problem(flow("many", 1000))).toMatch(/over 10000 steps/);
    expect(expandSteps({ steps: [goto, { ...flow("see"), as: "bob" }] }, flows)).toEqual([
      sees,
      goto,
      { ...sees, as: "bob" },
    ]);
  });
});

test.each([
  [{ equals: "Hi" }, "hi", false],
  [{ equals: 16 }, "16px", true],
  [{ equals: 1 }, "1 item", false],
  [{ equals: 0 }, "", false],
  [{ equals: { b: [1], a: null } }, '{"a":null,"b":[1]}', true],
  [{ equals: { a: 1 } }, '{"a":1,"b":2}', false],
  [{ contains: { a: [2] } }, '{"a":[1,2],"b":2}', true],
  [{ contains: { id: "7" } }, '[{"id":6},{"id":7}]', true],
  [{ contains: "x", not: true }, "xyz", false],
  [{ matches: "(?i)^AB" }, "abc", true],
  [{ greater: 1200, less: "1201" }, "Total: $1,200.50", true],
  [{ less: 0 }, "item-3", false],
  [{ less: 5 }, "none", false],
  [{ field: "a[-1].b", equals: true }, '{"a":[0,{"b":true}]}', true],
  [{ field: "a.length", equals: 2 }, '{"a":[0,1]}', true],
  [{ field: "gone" }, "{}", false],
  [{ pick: "of (\\d+)", equals: 9 }, "3 of 9", true],
])("the comparison %j of %j is %j", (comparison, value, expected) => {
  expect(holds(comparison, [value])).toBe(expected);
});

test("a saved value is plain text wherever it goes", () => {
  const step = { equals: "{{a}} \\{{a}}", matches: "^{{ a }}$", json: { list: ["{{a}}", 1] } };
  expect(substitute(step, new Map([["a", "$1.{{a}}"]]))).toEqual({
    equals: "$1.{{a}} {{a}}",
    matches: "^\\$1\\.\\{\\{a\\}\\}$",
    json: { list: ["$1.{{a}}", 1] },
  });
});

test.each([
  [
    { do: "click", target: { role: "button", name: "Delete", within: { role: "row", nth: 1 } }, as: "bob" },
    'as bob, click the button "Delete" within the row (nth 1)',
  ],
  [
    { expect: "count", target: { text: "a", exact: false }, less: 3, not: true, for_ms: 500 },
    'expect the count of the text containing "a" not to be less than 3 for 500 ms',
  ],
  [{ expect: "checked", target: { label: "Agree" }, equals: false }, 'expect the label "Agree" not to be checked'],
  [{ do: "look", claim: "red\u001b[31m\nnow" }, "take a screenshot to show: red[31m now"],
])("a step is told in plain words: %j", (step, words) => {
  expect(checkOf([step]).steps.map(describeStep)).toEqual([words]);
});
