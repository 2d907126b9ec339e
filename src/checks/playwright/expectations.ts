// Each expectation as lines of a Playwright test: one of its own matchers where that says the same, or else a helper.
import { compares, OPERATORS, squeeze, type ValueComparison } from "../compare.ts";
import { wantsTrue } from "../describe.ts";
import type { Expect, Expectation } from "../schema.ts";
import { type Translation, waits } from "./actions.ts";
import { type Source, savedAs } from "./source.ts";

const MATCHERS = { focused: "toBeFocused", enabled: "toBeEnabled" };

export function translateExpectation(step: Expectation, s: Source): Translation {
  const that = (reading: string, comparison: ValueComparison = step as ValueComparison): string[] => [
    expectThat(reading, comparison, step, s),
  ];
  switch (step.expect) {
    case "visible":
    case "hidden": {
      const helper = (step.expect === "visible") === wantsTrue(step) ? "expectSeen" : "expectUnseen";
      return [`${helper}(${[s.locator(step.target), s.args(patienceOf(step))].filter(Boolean).join(", ")})`];
    }
    case "focused":
    case "enabled":
    case "checked": {
      const target = s.locator(step.target);
      if (step.for_ms || step.expect === "checked")
        return that(`read.${step.expect}(${target})`, { equals: wantsTrue(step) });
      return [`expect(${target}).${wantsTrue(step) ? "" : "not."}${MATCHERS[step.expect]}(${s.args(waits(step))})`];
    }
    case "count":
      if (isPlain(step) && typeof step.equals === "number")
        return [`expect(${s.locator(step.target)}).toHaveCount(${s.args(step.equals, waits(step))})`];
      return that(`read.count(${s.locator(step.target)})`);
    case "text": {
      const [equals, contains] = [step.equals, step.contains].map((one) =>
        typeof one === "string" ? squeeze(one) : one,
      );
      return that(`read.text(${s.locator(step.target)})`, { ...step, equals, contains });
    }
    case "value":
      return that(`read.value(${s.locator(step.target)})`);
    case "attribute": {
      const inHead = /^(head|link|meta)\b/.test(step.target.css ?? "");
      return that(`read.attribute(${s.locator(step.target, { rendered: !inHead })}, ${s.of(step.name)})`);
    }
    case "style":
      return that(`read.style(${s.locator(step.target)}, ${s.args(step.name, step.equals)})`);
    case "box":
      return that(`read.box(${s.locator(step.target)}, ${s.of(step.name)})`);
    case "pixel": {
      const { at, equals, tolerance } = step;
      return that(`read.pixel(${s.locator(step.target)}, ${s.of({ at, equals, tolerance })})`);
    }
    case "accessible": {
      const target = step.target ? s.locator(step.target) : `${s.page}.locator("html")`;
      return that(`read.accessibilityFaults(${target})`, { equals: "" });
    }
    case "download": {
      const file = `read.download(${[s.user, s.args(step.name)].filter(Boolean).join(", ")})`;
      // What a file does not hold can be said only once there is one.
      return [...(step.not && compares(step) ? that(file, {}) : []), ...that(file)];
    }
    case "response": {
      const header = step.header && `last.response.headers()[${s.of(step.header.toLowerCase())}]`;
      const reading = header ? `() => [${header} ?? []].flat()` : "async () => bothWays(await last.response.text())";
      return withCode(step, step.status, "last.response.status()", reading, s);
    }
    case "output":
      return withCode(step, step.exit, "app.output.exit", "() => bothWays(app.output.text)", s);
    case "received":
      return [...(step.not ? ["rest()"] : []), ...that(`() => ${receivedBy(step, s)}`)];
    case "mail":
      return { noEqual: "the export has no mail server" };
    case "notification":
      return { noEqual: "a headless browser shows no notifications" };
    default:
      return that(`read.${step.expect}(${s.user})`);
  }
}

function expectThat(reading: string, comparison: ValueComparison, step: Expectation, s: Source): string {
  const { equals, contains, matches, less, greater, not, field, pick, save } = comparison;
  const rest = s.args(
    { field, pick, equals, contains, matches, less, greater, not: not || undefined },
    patienceOf(step),
  );
  const call = `expectThat(${[reading, rest].filter(Boolean).join(", ")})`;
  return save ? `${savedAs(save)} = await ${call}` : call;
}

/** These are over and done with, so there is no waiting. `not` inverts the comparison, or the code if that is all there is. */
function withCode(
  step: Expect<"response" | "output">,
  wanted: number | undefined,
  code: string,
  reading: string,
  s: Source,
): string[] {
  const reads = compares(step) || Boolean(step.save ?? step.field ?? step.pick ?? ("header" in step && step.header));
  return [
    wanted !== undefined && `expect(${code}).${step.not && !reads ? "not." : ""}toBe(${wanted})`,
    reads && expectThat(reading, step, { ...step, timeout_ms: 0, for_ms: undefined }, s),
  ].filter((line) => typeof line === "string");
}

function receivedBy(step: Expect<"received">, s: Source): string {
  const all = `app.received(${s.of(step.path ?? step.url)})`;
  const counts =
    !step.field && !step.pick && OPERATORS.some((name) => name !== "contains" && typeof step[name] === "number");
  if (counts) return `[String(${all}.length)]`;
  return step.nth === undefined ? `${all}.reverse().flat()` : `${all}.at(${step.nth}) ?? []`;
}

function isPlain({ expect: _, target: _target, equals: _equals, ...step }: Expect<"count">): boolean {
  return !compares(step) && !step.not && !step.save && !step.pick && !step.field && !step.for_ms;
}

function patienceOf({ timeout_ms, for_ms }: Expectation): object {
  return { timeout: timeout_ms, forMs: for_ms };
}
