import { clip, oneLine, printable } from "../platform/text.ts";
import type { ValueComparison } from "./compare.ts";
import { OPERATORS } from "./compare.ts";
import type { CheckResult } from "./result.ts";
import type { ActionStep, Expectation, Step } from "./schema.ts";
import { TARGET_KINDS, type Target } from "./target.ts";

const VERBS = {
  equals: "be",
  contains: "contain",
  matches: "match",
  less: "be less than",
  greater: "be greater than",
};

/** A step in plain words, on one line. */
export function describeStep(step: Step): string {
  const words = "do" in step ? describeAction(step) : describeExpectation(step);
  const held = "expect" in step && step.for_ms ? ` for ${step.for_ms} ms` : "";
  const saved = "save" in step && step.save ? `, and save it as {{${step.save}}}` : "";
  return oneLine(`${step.as ? `as ${step.as}, ` : ""}${words}${held}${saved}`, 600);
}

/** All the evidence of a result, as bounded text for a model or a person. */
export function describeFailure({ id, result, message, warning, evidence }: CheckResult): string {
  const outcome = { pass: "passed", fail: "failed", error: "could not run" }[result];
  const parts = [`${id} ${outcome}: ${clip(message, 2500)}`, warning && clip(warning, 600), clip(evidence ?? "", 5000)];
  return printable(parts.filter(Boolean).join("\n"));
}

function describeTarget(target: Target): string {
  const kind = TARGET_KINDS.find((name) => target[name] !== undefined) ?? "css";
  const part = target.exact === false ? "containing " : "";
  const named = target.name === undefined ? "" : ` ${part}${quote(target.name)}`;
  return [
    kind === "role" ? `the ${target.role}${named}` : `the ${kind} ${part}${quote(target[kind])}`,
    target.has && `that has ${describeTarget(target.has)}`,
    target.nth !== undefined && `(nth ${target.nth})`,
    target.within && `within ${describeTarget(target.within)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function quote(value: unknown, maxBytes = 160): string {
  return typeof value === "string" ? JSON.stringify(clip(value, maxBytes)) : clip(JSON.stringify(value), maxBytes);
}

function describeAction(step: ActionStep): string {
  const target = "target" in step && step.target ? describeTarget(step.target) : "the page";
  switch (step.do) {
    case "goto":
      return `go to ${step.path}`;
    case "reload":
      return "reload the page";
    case "back":
      return "go back";
    case "close":
      return "close the page";
    case "blur":
      return "put the page in the background";
    case "restart_app":
      return "restart the app, keeping its data";
    case "click":
      return `${step.button && step.button !== "left" ? `${step.button}-` : ""}click ${target}`;
    case "dblclick":
      return `double-click ${target}`;
    case "hover":
      return `hover over ${target}`;
    case "fill":
      return `fill ${target} with ${quote(step.value)}`;
    case "select":
      return `select ${quote(step.value)} in ${target}`;
    case "press":
      return `press ${step.key}${step.target ? ` in ${target}` : ""}`;
    case "drag":
      return `drag ${target} ${isTarget(step.to) ? `to ${describeTarget(step.to)}` : `by ${quote(step.to)}`}`;
    case "scroll":
      if (step.to === undefined) return `scroll to ${target}`;
      return `scroll ${target} to ${typeof step.to === "object" ? describeTarget(step.to) : step.to}`;
    case "upload":
      return `${step.via ?? "upload"} the file ${quote(step.name ?? step.fixture)} at ${target}`;
    case "dialog":
      if (step.accept === false) return "dismiss the next dialog";
      return `accept the next dialog${step.value === undefined ? "" : ` with ${quote(step.value)}`}`;
    case "emulate": {
      const { width, height, offline, color_scheme } = step;
      return `emulate ${quote({ width, height, offline, color_scheme })}`;
    }
    case "request":
      return `request ${methodOf(step)} ${step.path}${step.json === undefined ? "" : ` with ${quote(step.json)}`}`;
    case "run":
      return `run ${quote(step.command, 400)}`;
    case "stub":
      return `have the stub answer ${step.path} with ${step.status ?? 200} ${quote(step.chunks ?? step.body ?? "")}`;
    case "look":
      return `take a screenshot to show: ${step.claim}`;
    case "flow":
      return `follow the flow ${quote(step.name)}${(step.times ?? 1) > 1 ? ` ${step.times} times` : ""}`;
  }
}

function describeExpectation(step: Expectation): string {
  const target = "target" in step ? describeTarget(step.target) : "";
  switch (step.expect) {
    case "visible":
    case "hidden":
    case "focused":
    case "checked":
    case "enabled":
      return `expect ${target} ${wantsTrue(step) ? "" : "not "}to be ${step.expect}`;
    case "text":
    case "value":
    case "count":
      return claim(`the ${step.expect} of ${target}`, step);
    case "attribute":
    case "style":
    case "box":
      return claim(`the ${step.expect} ${step.name} of ${target}`, step);
    case "download":
      return claim(`a download${step.name ? ` named ${quote(step.name)}` : ""}`, step);
    case "response": {
      const subject = step.header ? `the header ${step.header} of a response` : "a response";
      return claim(step.status ? `${subject} with status ${step.status}` : subject, step);
    }
    case "output":
      return claim(step.exit === undefined ? "the output" : `output with exit code ${step.exit}`, step);
    case "received":
      return claim(`a request to the stub at ${step.path}`, step);
    default:
      return claim(`the ${step.expect}`, step);
  }
}

function claim(subject: string, step: ValueComparison): string {
  const tests = OPERATORS.filter((name) => step[name] !== undefined).map(
    (name) => `${VERBS[name]} ${quote(step[name])}`,
  );
  const narrowed = [step.pick && `/${step.pick}/`, step.field, subject].filter(Boolean).join(" in ");
  if (tests.length === 0) return `expect ${narrowed}${step.not ? " to be absent" : ""}`;
  return `expect ${narrowed} ${step.not ? "not " : ""}to ${tests.join(" and ")}`;
}

/** Whether a yes-or-no expectation asks for yes. */
export function wantsTrue(step: { equals?: boolean; not?: boolean }): boolean {
  return (step.equals ?? true) !== (step.not ?? false);
}

export function isTarget(to: object): to is Target {
  return TARGET_KINDS.some((kind) => kind in to);
}

export function methodOf(step: { method?: string; json?: unknown; body?: string }): string {
  return step.method?.toUpperCase() ?? (step.json === undefined && step.body === undefined ? "GET" : "POST");
}
