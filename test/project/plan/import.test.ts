import { join } from "node:path";
import { expect, test } from "vitest";
import { readForeignPlan } from "../../../src/project/plan/import.ts";
import { scratch } from "../../support/scratch.ts";

const read = (name: string, text: string) => readForeignPlan(join(scratch({ [name]: text }), name));

const CHECKLIST = `# Plan
Some words first.

## Accounts
- [x] Sign in
  - Open /login
  - [ ] Enter the password
    and press Enter
* [ ] Sign out,
  everywhere

## 聊天
1. [X] 发送消息
- A plain remark

\`\`\`
- [ ] an example, not a feature
\`\`\`
<!--
- [ ] dropped for now
-->
`;

test.each(["\n", "\r\n"])("a checklist gives features, steps and categories, with line ends %j", (eol) => {
  expect(read("TODO.md", CHECKLIST.replaceAll("\n", eol)).features).toMatchObject([
    {
      id: "F001",
      category: "Accounts",
      description: "Sign in",
      passes: true,
      steps: ["Open /login", "Enter the password and press Enter"],
    },
    { id: "F002", category: "Accounts", description: "Sign out, everywhere", passes: false, steps: [] },
    { id: "F003", category: "聊天", description: "发送消息", passes: true },
  ]);
});

test("the checklist's other lines are kept", () => {
  const { text } = read("TODO.md", CHECKLIST);
  for (const line of ["# Plan", "Some words first.", "A plain remark", "an example", "dropped for now"]) {
    expect(text).toContain(line);
  }
});

test("boxes beneath a plain item are features", () => {
  expect(read("plan", "- Phase 1\n\t- [ ] a\n\t- [x] b\n").features.map(({ passes }) => passes)).toEqual([false, true]);
});

test("JSON is known by its content", () => {
  const plan = read("tasks.txt", '// mine\n{"tasks": [{"title": "a", "status": "done"}]}');
  expect(plan).toMatchObject({ converted: true, features: [{ description: "a", passes: true }] });
});

test("what is no plan is refused under its own name", () => {
  expect(() => read("README.md", "# Hello\n- a list\n- [a link](x)")).toThrow("README.md:1:1: this is no plan");
  expect(() => read("TODO.md", "- [ ] a\n<<<<<<< HEAD\n")).toThrow("TODO.md:2:1: the file holds the markers");
  expect(() => read("prd.json", "{\n nope")).toThrow("prd.json:2:2: not valid JSON");
  expect(() => readForeignPlan(join(scratch(), "none.md"))).toThrow("none.md: no such file");
});
