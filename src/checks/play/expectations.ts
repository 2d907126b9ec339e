import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { clipStart } from "../../platform/text.ts";
import type { Located } from "../chromium/frame.ts";
import type { Tab } from "../chromium/tab.ts";
import { compares, squeeze, type ValueComparison } from "../compare.ts";
import { quote, wantsTrue } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { Expect, Expectation } from "../schema.ts";
import type { Target } from "../target.ts";
import { eventually, throughout } from "../waiting.ts";
import { expectAccessible } from "./accessible.ts";
import { compare, SHOWN_BYTES } from "./compare-readings.ts";
import type { StepScope } from "./scope.ts";
import { expectMail, expectReceived } from "./sent.ts";

export async function expect(step: Expectation, scope: StepScope): Promise<void> {
  // These are over and done with, so no wait would change them.
  if (step.expect === "response") return expectResponse(step, scope);
  if (step.expect === "output") return expectOutput(step, scope);
  // Until the app has answered the page, the newest mail may be an old one, and "nothing was sent" says nothing.
  if (step.expect === "mail" || (step.expect === "received" && step.not)) await scope.quiet();
  await eventually(() => attempt(step, scope), scope);
  if (step.for_ms) await throughout(step.for_ms, () => attempt(step, scope), scope);
}

async function attempt(step: Exclude<Expectation, Expect<"response" | "output">>, scope: StepScope): Promise<void> {
  if (step.expect === "received") return expectReceived(step, scope);
  if (step.expect === "download") return expectDownload(step, scope);
  if (step.expect === "mail") return expectMail(step, scope);
  const tab = await scope.tab();
  switch (step.expect) {
    case "visible":
    case "hidden":
      return (step.expect === "visible") === wantsTrue(step) ? expectVisible(step, tab) : expectHidden(step, tab);
    case "count":
      return expectCount(step, tab, scope);
    case "accessible":
      return expectAccessible(step, tab);
    case "dialog": {
      const { lastDialog } = (await scope.context()).log;
      if (lastDialog === undefined && !step.not) throw new StepFailure("no dialog has opened");
      return compare(step, lastDialog === undefined ? [] : [lastDialog], scope);
    }
    case "notification": {
      const texts = (await scope.context()).log.lastNotification;
      if (!texts && !step.not) throw new StepFailure("no notification has been shown");
      return compare(step, texts ? [texts.join("\n").trim(), ...texts] : [], scope);
    }
    case "url":
    case "title":
    case "clipboard":
      return compare(step, await tab.call(step.expect), scope);
    default:
      return expectOfElement(step, await tab.locate(step.target), scope);
  }
}

async function expectOfElement(
  step: Expect<"focused" | "checked" | "enabled" | "text" | "value" | "attribute" | "style" | "box" | "pixel">,
  { frame, target }: Located,
  scope: StepScope,
): Promise<void> {
  switch (step.expect) {
    case "text": {
      const comparison = { ...step, equals: squeezed(step.equals), contains: squeezed(step.contains) };
      const { readings, unseen } = await frame.call("text", target, comparison);
      return compare(comparison, readings, scope, unseen && `; ${unseen}`);
    }
    case "value":
      return compare(step, await frame.call("value", target), scope);
    case "attribute":
      return compare(step, await frame.call("attribute", target, step.name), scope);
    case "style":
      return compare(step, await frame.call("style", target, step.name, step.equals), scope);
    case "box":
      return compare(step, await frame.call("box", target, step.name), scope);
    case "pixel":
      return compare(step, await frame.call("pixel", target, step), scope);
    default: {
      const { is, detail } = await frame.call("state", target, step.expect);
      if (is !== wantsTrue(step)) throw new StepFailure(detail ?? `it is ${is ? "" : "not "}${step.expect}`);
    }
  }
}

async function expectVisible(step: { target: Target }, tab: Tab): Promise<void> {
  const { frame, target } = await tab.locate(step.target);
  await frame.call("assertVisible", target);
}

async function expectHidden(step: { target: Target }, tab: Tab): Promise<void> {
  for (const { frame, target } of await (await tab.page()).locateAll(step.target))
    await frame.call("assertHidden", target);
}

async function expectCount(step: Expect<"count">, tab: Tab, scope: StepScope): Promise<void> {
  const frames = await (await tab.page()).locateAll(step.target);
  const found = await Promise.all(frames.map(({ frame, target }) => frame.call("count", target)));
  const total = found.reduce((sum, { count }) => sum + count, 0);
  compare(step, [String(total)], scope, found.flatMap(({ listed }) => listed.map((line) => `\n  ${line}`)).join(""));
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

async function expectDownload(step: Expect<"download">, scope: StepScope): Promise<void> {
  const { downloads } = await scope.context();
  const last = downloads.findLast(({ name }) => step.name === undefined || name === step.name);
  if (!last && step.not && !compares(step)) return;
  if (!last)
    throw new StepFailure(`${downloads.map(({ name }) => quote(name)).join(", ") || "nothing"} was downloaded`);
  const content = readFileSync(last.path, "utf8");
  compare(step, [content, content.trim(), last.name], scope, `, in the file ${quote(last.name)}`);
}

function squeezed(expected: unknown): unknown {
  return typeof expected === "string" ? squeeze(expected) : expected;
}
