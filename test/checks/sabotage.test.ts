import { expect, test } from "vitest";
import { droppedWrites, skips, variedInputs } from "../../src/checks/sabotage.ts";
import { stepsOf } from "../../src/checks/suite.ts";
import { click, fill, open, RELOAD, see } from "../support/notes-app.ts";

const placed = (steps: object[], flows = {}) => stepsOf({ steps } as never, new Map(Object.entries(flows)) as never);
const varied = (...steps: object[]) =>
  variedInputs(placed(steps)).map((mutant) => mutant.steps.map(({ step }) => step));

test("only the check's own actions are left out, and only where something could miss them", () => {
  const steps = [
    ...[open(), { do: "flow", name: "join" }, fill(""), fill(), click()],
    ...[
      { do: "request", method: "POST", path: "/a" },
      { expect: "response", status: 200 },
    ],
    ...[
      { do: "request", path: "/b" },
      { do: "request", method: "DELETE", path: "/c" },
      { do: "run", command: "seed" },
    ],
    ...[RELOAD, see(), click("Close")],
  ];
  const mutants = skips(placed(steps, { setup: [click("Start")], join: [click("Join")] }));
  expect(mutants.map(({ step }) => step)).toEqual([4, 5, 9, 10]);
  expect(mutants[1].steps.map(({ number }) => number)).not.toContain(5);
});

test("gestures and jumps in time are left out too, but not a press that others need, nor the first date", () => {
  const target = { text: "Card" };
  const steps = [
    ...[
      { do: "clock", set: "2030-01-01" },
      { do: "type", value: "a" },
      { do: "tap", target },
      { do: "swipe", to: "up" },
    ],
    ...[
      { do: "mouse_down", target },
      { do: "mouse_move", by: { x: 9 } },
      { do: "mouse_up" },
      { do: "wheel", by: { y: 9 } },
    ],
    ...[{ do: "clock", advance_ms: 1 }, { do: "clock", set: "2031-01-01" }, see()],
  ];
  expect(skips(placed(steps)).map(({ step }) => step)).toEqual([2, 3, 4, 6, 7, 8, 9, 10]);
});

test("text that is typed key by key is varied in a mail too, and never in a key that is held", () => {
  const held = { do: "click", target: { text: "Send" }, modifiers: ["Shift"] };
  expect(varied({ do: "type", value: "shift" }, held, { expect: "mail", subject: "shift" })).toEqual([
    [{ do: "type", value: "shifu" }, held, { expect: "mail", subject: "shifu" }],
  ]);
});

test("a write counts for the action before it, and is withheld until the next action that writes", () => {
  const steps = placed([open(), click(), see(), RELOAD, click("Done"), see("Done"), click("Sign out")]);
  const mutants = droppedWrites(steps, [true, false, true, false, true, false, true]);
  const withheld = mutants.map((one) =>
    one.steps.flatMap(({ number, withholdsWrites }) => (withholdsWrites ? number : [])),
  );
  expect(withheld).toEqual([
    [2, 3, 4],
    [5, 6],
  ]);
});

test.each([
  ["wherever it recurs, in any case", [fill(), see("BUY MILK!")], [fill("Buz milk"), see("BUZ MILK!")]],
  [
    "but not its variables",
    [fill("{{unique}} fizz"), see("{{unique}} fizz")],
    [fill("{{unique}} fizy"), see("{{unique}} fizy")],
  ],
  ["within its markup", [fill("**bold**"), see("bold")], [fill("**bole**"), see("bole")]],
  ["in other scripts", [fill("Привет"), see("Привет")], [fill("Привеу"), see("Привеу")]],
  [
    "in a word that nothing searches for",
    [fill("Oat milk"), fill("oat"), see("Oat milk")],
    [fill("Oat mill"), fill("oat"), see("Oat mill")],
  ],
])("typed text is varied %s", (_, steps, expected) => {
  expect(varied(...steps)[0]).toEqual(expected);
});

test.each([
  ["that no expectation repeats", [fill("secret word"), click(), see("Welcome")]],
  ["that the app showed first", [see("Kitchen"), fill("Kitchen"), see("Kitchen")]],
  ["that is only a number or a variable", [fill("12.50"), see("12.50"), fill("{{unique}}"), see("{{unique}}")]],
  [
    "that is one word of JSON",
    [
      { do: "request", path: "/", json: { state: "done" } },
      { expect: "response", contains: "done" },
    ],
  ],
])("text %s is left alone", (_, steps) => {
  expect(varied(...steps)).toEqual([]);
});
