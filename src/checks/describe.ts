import { clip, oneLine, plural, printable } from "../platform/text.ts";
import type { Strength } from "../project/records.ts";
import { OPERATORS, type ValueComparison } from "./compare.ts";
import type { Point } from "./page/geometry.ts";
import type { CheckResult } from "./result.ts";
import type { ActionStep, Check, Do, Expectation, Step } from "./schema.ts";
import { isTarget, TARGET_KINDS, type Target } from "./target.ts";

const VERBS = {
  equals: "be",
  contains: "contain",
  matches: "match",
  less: "be less than",
  greater: "be greater than",
};

const SPANS = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000 };

const ACTION_WORDS: { [Name in ActionStep["do"]]: (step: Do<Name>, target: string) => string } = {
  goto: ({ path }) => `go to ${path}`,
  reload: () => "reload the page",
  back: () => "go back",
  close: () => "close the page",
  blur: () => "put the page in the background",
  restart_app: () => "restart the app, keeping its data",
  click: ({ button }, target) => `${button && button !== "left" ? `${button}-` : ""}click ${target}`,
  dblclick: (_, target) => `double-click ${target}`,
  hover: (_, target) => `hover over ${target}`,
  mouse_down: (step, target) =>
    `press the ${step.button ?? "left"} mouse button${step.target || step.at ? ` on ${target}` : ""}`,
  mouse_move: ({ by }, target) => `move the mouse ${by ? `by ${quote(by)}` : `to ${target}`}`,
  mouse_up: () => "let go of the mouse button",
  wheel: ({ by }, target) => `turn the wheel by ${quote(by)} over ${target}`,
  tap: ({ hold_ms }, target) => (hold_ms ? `touch ${target} for ${hold_ms} ms` : `tap ${target}`),
  swipe: ({ to }, target) => `swipe ${target} ${typeof to === "string" ? to : describeGoal(to)}`,
  type: (step, target) => `type ${quote(step.value)}${step.target ? ` into ${target}` : ""}`,
  fill: ({ value }, target) => `fill ${target} with ${quote(value)}`,
  select: ({ value }, target) => `select ${quote(value)} in ${target}`,
  press: (step, target) => `press ${step.key}${step.target ? ` in ${target}` : ""}`,
  drag({ path, to, to_at }, target) {
    const goal = to ? describeGoal(to) + describePlace(to_at) : to_at && `to ${to_at.x}, ${to_at.y}`;
    return ["drag", target, path && `through ${quote(path.map(({ x, y }) => [x, y]))}`, goal].filter(Boolean).join(" ");
  },
  scroll({ to }, target) {
    if (to === undefined) return `scroll to ${target}`;
    return `scroll ${target} to ${typeof to === "object" ? describeTarget(to) : to}`;
  },
  upload(step, target) {
    const names = (step.files ?? [step]).map(({ name, fixture }) => quote(name ?? fixture));
    return `${step.via ?? "upload"} the file${names.length > 1 ? "s" : ""} ${names.join(", ")} at ${target}`;
  },
  click_notification: () => "click the last notification",
  dialog({ accept, value }) {
    if (accept === false) return "dismiss the next dialog";
    return `accept the next dialog${value === undefined ? "" : ` with ${quote(value)}`}`;
  },
  emulate: (step) => `emulate ${quote(emulationIn(step), 400)}`,
  clock: ({ set, advance_ms = 0 }) =>
    set ? `set the clock to ${set}` : `advance the clock by ${describeSpan(advance_ms)}`,
  request: (step) =>
    `request ${methodOf(step)} ${step.path}${step.json === undefined ? "" : ` with ${quote(step.json)}`}`,
  run: ({ command }) => `run ${quote(command, 400)}`,
  stub: ({ path, url, status, headers, chunks, body }) =>
    `have the stub answer ${path ?? url} with ${status ?? 200} ${headers ? `${quote(headers)} ` : ""}${quote(chunks ?? body ?? "")}`,
  look: (step) => `take a screenshot to show: ${step.claim}`,
  flow: ({ name, times = 1 }) => `follow the flow ${quote(name)}${times > 1 ? ` ${times} times` : ""}`,
};

/** A step in plain words, on one line. */
export function describeStep(step: Step): string {
  const words = "do" in step ? describeAction(step.do, step) : describeExpectation(step);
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

export function describeStrength({ tried, caught }: Omit<Strength, "survived">): string {
  return tried === 0 ? "It has no step to sabotage." : `It caught ${caught} of ${plural(tried, "sabotage")}.`;
}

/** What it means that a check came through a sabotage. */
export function describeSurvivor({ kind, step = 0, file }: Strength["survived"][number], check?: Check): string {
  const written = check?.steps[step - 1];
  const where = `step ${step}${written ? ` (${describeStep(written)})` : ""}`;
  return {
    skip: `It passes without ${where}, so it does not prove what that does.`,
    drop_writes: `It passes when what ${where} sends never reaches the server, so it proves only what the page shows.`,
    vary_input: `It fails when the text of ${where} is changed wherever it recurs, so the app may know that text by heart.`,
    put_back: `It passes without the change to ${oneLine(file ?? "")}, so that part of the work is untested.`,
  }[kind];
}

function describeGoal(to: Target | Partial<Point>): string {
  return isTarget(to) ? `to ${describeTarget(to)}` : `by ${quote(to)}`;
}

function describePlace(at: Point | undefined): string {
  return at ? ` at ${at.x}, ${at.y}` : "";
}

/** In the largest unit that leaves nothing over. */
function describeSpan(ms: number): string {
  const [unit, size] = Object.entries(SPANS).find(([, size]) => ms % size === 0) ?? [];
  return unit && size ? plural(ms / size, unit) : `${ms} ms`;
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

function describeAction<Name extends ActionStep["do"]>(name: Name, step: Do<Name>): string {
  const given: ActionStep = step;
  const keys = "modifiers" in given && given.modifiers?.length ? `, holding ${given.modifiers.join("+")}` : "";
  return ACTION_WORDS[name](step, describeSubject(given)) + keys;
}

function describeSubject(step: Step): string {
  const target = "target" in step && step.target ? describeTarget(step.target) : "the page";
  return target + describePlace("at" in step ? step.at : undefined);
}

function describeExpectation(step: Expectation): string {
  const target = describeSubject(step);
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
    case "pixel":
      return claim(`the colour of ${target}`, step);
    case "accessible":
      return `expect ${target} to have no serious fault of accessibility`;
    case "mail": {
      const { to, subject, attachment } = step;
      const filters = [
        to && `to ${to}`,
        subject && `about ${quote(subject)}`,
        attachment && `with ${quote(attachment)}`,
      ];
      return claim(["a mail", ...filters].filter(Boolean).join(" "), step);
    }
    case "download":
      return claim(`a download${step.name ? ` named ${quote(step.name)}` : ""}`, step);
    case "response": {
      const subject = step.header ? `the header ${step.header} of a response` : "a response";
      return claim(step.status ? `${subject} with status ${step.status}` : subject, step);
    }
    case "output":
      return claim(step.exit === undefined ? "the output" : `output with exit code ${step.exit}`, step);
    case "received":
      return claim(`a request to the stub at ${step.path ?? step.url}`, step);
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

/** The settings that a step gives. */
export function emulationIn({ do: _, as: _as, timeout_ms: _ms, note: _note, ...given }: Do<"emulate">): typeof given {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

export function methodOf(step: { method?: string; json?: unknown; body?: string }): string {
  return step.method?.toUpperCase() ?? (step.json === undefined && step.body === undefined ? "GET" : "POST");
}
