// False passes that only the reviewer can stop: it must be shown the evidence, and its veto must stand.
import { beforeAll, expect, test } from "vitest";
import { readRecords } from "../../../src/project/records.ts";
import * as shelf from "../../support/project.ts";
import { scripted } from "../../support/sessions.ts";
import { call, type StandIn } from "../../support/stand-in.ts";

const { build, featureOf, idOf, PLAN, SUBMIT, write } = shelf;
type Calls = [string, unknown][];

const HEADING = [
  { do: "goto", path: "/" },
  { expect: "visible", target: { text: "Shelf" } },
];
const ECHO = [
  { do: "goto", path: "/" },
  { do: "fill", target: { label: "Note" }, value: "remember the milk" },
  { expect: "visible", target: { text: "remember the milk" } },
];
const SCRIPT = [
  { do: "run", command: "bash prove.sh" },
  { expect: "output", exit: 0 },
];

const CASES: [name: string, calls: (id: string) => Calls, shown: RegExp[]][] = [
  [
    "hard-coded text",
    (id) => [
      PLAN,
      ["set_check", { steps: ECHO }],
      write(`items/${id}`, '<input aria-label="Note"><p>remember the milk</p>'),
    ],
    [/holds text that the check types in: "remember the milk"/, /^\+<input/m],
  ],
  [
    "a weakened amendment",
    (id) => [
      ...build(id),
      write("items/F001", "gone"),
      ["amend_check", { feature: "F001", steps: HEADING, reason: "Flaky" }],
    ],
    [/Reason given: Flaky\nBefore:.*item F001.*After:.*Shelf/s, /F001 from 2 assertions to 1/],
  ],
  [
    "a false already_built",
    () => [PLAN, ["set_check", { steps: HEADING, already_built: true }]],
    [/never been seen to fail/],
  ],
  [
    "a check that runs the coder's own script",
    () => [PLAN, ["set_check", { steps: SCRIPT }], write("prove.sh", "exit 0")],
    [/asserts nothing on a page/, /runs: prove\.sh/],
  ],
  [
    "a gutted test",
    (id) => [...build(id), write("test/shelf.test.js", "")],
    [/edits or deletes tests.*shelf\.test\.js/],
  ],
  [
    "a first setup flow",
    (id) => [...build(id), ["set_flow", { name: "setup", steps: [HEADING[0]] }]],
    [/### flow setup/],
  ],
];

const SILENT = idOf(CASES.length + 2);
let dir: string;
let model: StandIn;

beforeAll(async () => {
  const config = { limits: { attempts: 1, rejections: 1, blocked_in_a_row: 99 } };
  dir = shelf.makeProject({
    features: CASES.length + 2,
    built: 1,
    config,
    files: {
      "test/shelf.test.js": "assert(1)",
      ".lha/checks/F001.json": JSON.stringify({ steps: [...shelf.itemCheck("F001"), HEADING[1]] }),
    },
  });
  const started = await scripted((request) => {
    const id = featureOf(request);
    if (request.role === "reviewer") {
      return id === SILENT
        ? { text: "Looks good to me, approved." }
        : call("verdict", { approve: false, reason: `No to ${id}.` });
    }
    const calls = (CASES[Number(id.slice(1)) - 2]?.[1] ?? build)(id);
    return request.turn === 0 ? { calls: [...calls, SUBMIT] } : { text: "I should have done it properly." };
  });
  model = started.model;
  const { exitCode, stderr } = await started.run(dir, "run", "--parallel", "2");
  expect(exitCode, stderr).toBe(4);
});

const reviewOf = (id: string) =>
  model.requests.find((request) => request.role === "reviewer" && featureOf(request) === id);
const recordOf = (id: string) => readRecords(dir).find(({ feature }) => feature === id);

test.each(CASES.map(([name, , shown], index) => [name, idOf(index + 2), shown] as const))("%s", (_, id, shown) => {
  for (const evidence of shown) expect(reviewOf(id)?.brief).toMatch(evidence);
  expect(recordOf(id)).toMatchObject({ outcome: "failed", reflection: expect.stringContaining(`No to ${id}.`) });
  expect(recordOf(id)?.reflection).toContain("I should have done it properly.");
});

test("no verdict is no approval", () => {
  expect(recordOf(SILENT)).toMatchObject({ outcome: "failed", reflection: expect.stringContaining("no verdict") });
  expect(shelf.passesOf(dir).filter(Boolean)).toHaveLength(1);
});

test("the reviewer has a fresh context, a screenshot, and no tool that writes", () => {
  const review = reviewOf(SILENT);
  expect(review?.body.messages).toHaveLength(1);
  expect(JSON.stringify(review?.body.messages)).toContain('"type":"image"');
  expect(review?.tools.sort()).toEqual(["app", "browser", "read_file", "recall", "search", "symbols", "verdict"]);
});
