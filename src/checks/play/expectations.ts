import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { clipStart, plural } from "../../platform/text.ts";
import { compares, holds, OPERATORS, squeeze, type ValueComparison, valueToSave } from "../compare.ts";
import { quote, wantsTrue } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { Expect, Expectation } from "../schema.ts";
import { eventually, throughout } from "../waiting.ts";
import type { StepScope } from "./scope.ts";

const SHOWN_BYTES = 600;

export async function expect(step: Expectation, scope: StepScope): Promise<void> {
  // These are over and done with, so no wait would change them.
  if (step.expect === "response") return expectResponse(step, scope);
  if (step.expect === "output") return expectOutput(step, scope);
  await eventually(() => attempt(step, scope), scope);
  if (step.for_ms) await throughout(step.for_ms, () => attempt(step, scope), scope);
}

async function attempt(step: Exclude<Expectation, Expect<"response" | "output">>, scope: StepScope): Promise<void> {
  if (step.expect === "received") return expectReceived(step, scope);
  if (step.expect === "download") return expectDownload(step, scope);
  const tab = await scope.tab();
  switch (step.expect) {
    case "visible":
    case "hidden":
      return tab.call((step.expect === "visible") === wantsTrue(step) ? "assertVisible" : "assertHidden", step.target);
    case "focused":
    case "checked":
    case "enabled": {
      const { is, detail } = await tab.call("state", step.target, step.expect);
      if (is !== wantsTrue(step)) throw new StepFailure(detail ?? `it is ${is ? "" : "not "}${step.expect}`);
      return;
    }
    case "text": {
      const comparison = { ...step, equals: squeezed(step.equals), contains: squeezed(step.contains) };
      const { readings, unseen } = await tab.call("text", step.target, comparison);
      return compare(comparison, readings, scope, unseen && `; ${unseen}`);
    }
    case "count": {
      const { count, listed } = await tab.call("count", step.target);
      return compare(step, [String(count)], scope, listed.map((line) => `\n  ${line}`).join(""));
    }
    case "value":
      return compare(step, await tab.call("value", step.target), scope);
    case "attribute":
      return compare(step, await tab.call("attribute", step.target, step.name), scope);
    case "style":
      return compare(step, await tab.call("style", step.target, step.name, step.equals), scope);
    case "box":
      return compare(step, await tab.call("box", step.target, step.name), scope);
    case "dialog": {
      const { lastDialog } = (await scope.context()).log;
      if (lastDialog === undefined && !step.not) throw new StepFailure("no dialog has opened");
      return compare(step, lastDialog === undefined ? [] : [lastDialog], scope);
    }
    default:
      return compare(step, await tab.call(step.expect), scope);
  }
}

/** Without a `request` step before it, the response is that of the page. */
async function expectResponse(step: Expect<"response">, scope: StepScope): Promise<void> {
  const page = scope.user.context?.log.page;
  const answer = scope.state.answer ?? (page && { ...page, body: await page.body() });
  if (!answer) throw new StepFailure('no "request" step came before it');
  const seen = { code: `the status is ${answer.status}`, text: `the body ${quote(answer.body, SHOWN_BYTES)}` };
  const header = Object.entries(answer.headers).filter(([name]) => name.toLowerCase() === step.header?.toLowerCase());
  const readings = step.header ? header.map(([, value]) => value) : [answer.body.trim(), answer.body];
  compareWithCode(step, { wanted: step.status, got: answer.status, ...seen }, readings, scope);
}

function expectOutput(step: Expect<"output">, scope: StepScope): void {
  const { output: result } = scope.state;
  if (!result) throw new StepFailure('no "run" step came before it');
  const output = stripVTControlCharacters(result.output).replaceAll("\r\n", "\n");
  const seen = {
    code: `the exit code is ${result.exitCode}`,
    text: `the output ${JSON.stringify(clipStart(output, SHOWN_BYTES))}`,
  };
  compareWithCode(step, { wanted: step.exit, got: result.exitCode, ...seen }, [output.trim(), output], scope);
}

/** `not` inverts the comparison, or the code if that is all there is. */
function compareWithCode(
  step: ValueComparison & { header?: string },
  { wanted, got, code, text }: { wanted?: number; got?: number; code: string; text: string },
  readings: string[],
  scope: StepScope,
): void {
  const reads = compares(step) || Boolean(step.save ?? step.field ?? step.pick ?? step.header);
  if (wanted !== undefined && (wanted === got) === Boolean(step.not && !reads))
    throw new StepFailure(`${code}, with ${text}`);
  if (reads) compare(step, readings, scope, `; ${code}`);
}

/** A number is compared with how many requests came. Anything else is compared with their bodies, newest first. */
function expectReceived(step: Expect<"received">, scope: StepScope): void {
  const all = scope.app.stub.received(step.path);
  const counts =
    !step.field && !step.pick && OPERATORS.some((name) => name !== "contains" && typeof step[name] === "number");
  const bodies = step.nth === undefined ? all.toReversed() : [all.at(step.nth) ?? []].flat();
  const readings = counts ? [String(all.length)] : bodies;
  if (readings.length === 0 && !step.not)
    throw new StepFailure(`the stub has had ${plural(all.length, "request")} there`);
  const agreeing = readings.filter((reading) => holds({ ...step, not: false }, [reading]));
  compare(step, [...agreeing, ...readings], scope, `; the stub has had ${plural(all.length, "request")} there`);
}

async function expectDownload(step: Expect<"download">, scope: StepScope): Promise<void> {
  const { downloads } = await scope.context();
  const last = downloads.findLast(({ name }) => step.name === undefined || name === step.name);
  if (!last && step.not && !compares(step)) return;
  if (!last)
    throw new StepFailure(`${downloads.map(({ name }) => quote(name)).join(", ") || "nothing"} was downloaded`);
  const content = readFileSync(last.path, "utf8");
  compare(step, [content, content.trim(), last.name], scope, `, in the file ${quote(last.name)}`);
}

function compare(step: ValueComparison, readings: string[], scope: StepScope, detail = ""): void {
  const value = valueToSave(step, readings);
  if (!holds(step, readings) || (step.save && value === undefined)) {
    const [whole] = readings;
    const found =
      value === undefined ? `absent${whole ? ` from ${quote(whole, SHOWN_BYTES)}` : ""}` : quote(value, SHOWN_BYTES);
    throw new StepFailure(`it is ${found}${detail}`);
  }
  if (step.save && value !== undefined) scope.state.variables.set(step.save, value);
}

function squeezed(expected: unknown): unknown {
  return typeof expected === "string" ? squeeze(expected) : expected;
}
