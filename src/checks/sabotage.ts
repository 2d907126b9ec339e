// Variants of a check, or of what it meets, that a strong check on a sound app would tell from the real thing.
import { escapeRegExp } from "../platform/text.ts";
import type { Strength } from "../project/records.ts";
import { methodOf } from "./describe.ts";
import { asserts, type PlacedStep, type PlainStep } from "./suite.ts";

export type Sabotage = Strength["survived"][number];

export interface Mutant extends Sabotage {
  steps: PlacedStep[];
}

/** One of the check's own steps, and its place among all that run. Flows are shared, so their steps are left alone. */
interface OwnStep extends PlacedStep {
  index: number;
}

const USER_ACTIONS = [
  ...["click", "dblclick", "fill", "type", "select", "press", "drag", "upload"],
  ...["mouse_move", "mouse_up", "wheel", "tap", "swipe", "click_notification"],
];
/** Fields that hold the check language's own words, or nothing that a person would type. */
const NO_TEXT = [
  ...["do", "expect", "as", "role", "key", "note", "claim", "save", "field", "method", "testid"],
  ...["modifiers", "set", "timezone", "locale"],
];
const LETTER = "[\\p{L}\\p{M}\\p{N}]";

/** The check without one action, for each action that something after it could prove. */
export function skips(steps: readonly PlacedStep[]): Mutant[] {
  const lastProof = steps.findLastIndex(({ step }) => asserts(step));
  return ownSteps(steps)
    .filter(
      ({ step, index }) => index < lastProof && isWorthSkipping(step, steps.slice(0, index), steps[index + 1]?.step),
    )
    .map(({ number, index }) => ({ kind: "skip", step: number, steps: steps.toSpliced(index, 1) }));
}

/** The check with one action's writes withheld. `wrote` says during which steps a page sent one. */
export function droppedWrites(steps: readonly PlacedStep[], wrote: readonly boolean[]): Mutant[] {
  // A page may send an action's write a moment later, so each counts for the latest action before it.
  const causeOf = (index: number): number => steps.findLastIndex(({ step }, at) => at <= index && "do" in step);
  const writers = [...new Set(wrote.flatMap((did, index) => (did ? causeOf(index) : [])))];
  const lastProof = steps.findLastIndex(({ step }) => asserts(step));
  return ownSteps(steps)
    .filter(({ step, index }) => writers.includes(index) && index < lastProof && isUserAction(step))
    .map(({ number, index }) => {
      const end = writers.find((writer) => writer > index) ?? steps.length;
      const withheld = steps.map((placed, at) => ({ ...placed, withholdsWrites: at >= index && at < end }));
      return { kind: "drop_writes", step: number, steps: withheld };
    });
}

/** The check with one letter changed in a text that it types in and expects to see again. */
export function variedInputs(steps: readonly PlacedStep[]): Mutant[] {
  const tried = new Set<string>();
  return ownSteps(steps).flatMap(({ step, number, index }) =>
    typedIn(step).flatMap((typed): Mutant[] => {
      const text = typed.replace(/^[^\p{L}\p{N}{]+|[^\p{L}\p{N}}]+$/gu, "");
      if (tried.has(text.toLowerCase())) return [];
      tried.add(text.toLowerCase());
      const varied = vary(text, steps.slice(0, index), steps.slice(index));
      return varied ? [{ kind: "vary_input", step: number, steps: [...steps.slice(0, index), ...varied] }] : [];
    }),
  );
}

function ownSteps(steps: readonly PlacedStep[]): OwnStep[] {
  return steps.flatMap((placed, index) => (placed.place === `step ${placed.number}` ? { ...placed, index } : []));
}

function isUserAction(step: PlainStep): boolean {
  return "do" in step && USER_ACTIONS.includes(step.do);
}

/** A command or request whose answer is read next is proved by that. A clock that is set first only fixes the date. */
function isWorthSkipping(step: PlainStep, before: PlacedStep[], next: PlainStep | undefined): boolean {
  if (!("do" in step)) return false;
  if (step.do === "clock")
    return step.set === undefined || before.some(({ step }) => "do" in step && step.do === "clock");
  const read = next && "expect" in next ? next.expect : undefined;
  if (step.do === "run") return read !== "output";
  if (step.do === "request") return read !== "response" && methodOf(step) !== "GET";
  return isUserAction(step) && !(step.do === "fill" && String(step.value).trim() === "");
}

/** In JSON, a single word is more often one of the app's own, such as a status, than a person's text. */
function typedIn(step: PlainStep): string[] {
  if (!("do" in step)) return [];
  if (step.do === "request") return textsIn(step.json).filter((text) => text.includes(" "));
  return (step.do === "fill" || step.do === "type" || step.do === "dialog") && typeof step.value === "string"
    ? [step.value]
    : [];
}

/**
 * Changes the last letter of one word, which keeps the length and nearly always the order. A word that also stands apart
 * from the whole text, as in a search for it, must stay. So must a text that the check has met before it is typed.
 */
function vary(text: string, before: PlacedStep[], rest: PlacedStep[]): PlacedStep[] | undefined {
  const words = [...text.replace(/\{\{.*?\}\}/g, (name) => " ".repeat(name.length)).matchAll(/\p{L}{3,}/gu)];
  if (words.length === 0) return undefined;
  const whole = new RegExp(`(?<!${LETTER})${escapeRegExp(text)}(?!${LETTER})`, "giu");
  const textsOf = (steps: PlacedStep[]): string[] => steps.flatMap(({ step }) => textsIn(step));
  const holds = (steps: PlacedStep[]): boolean => textsOf(steps).some((other) => other.search(whole) >= 0);
  if (holds(before) || !holds(rest.filter(({ step }) => "expect" in step))) return undefined;

  const apart = textsOf(rest).flatMap(
    (other) =>
      other
        .replace(whole, " ")
        .toLowerCase()
        .match(/\p{L}+/gu) ?? [],
  );
  const word = words.find(
    ([letters]) => !apart.some((other) => other.length > 2 && letters.toLowerCase().endsWith(other)),
  );
  if (!word) return undefined;
  const at = word.index + word[0].length - 1;
  const change = (found: string): string => found.slice(0, at) + neighbourOf(found.charAt(at)) + found.slice(at + 1);
  return rest.map((placed) => ({ ...placed, step: mapTexts(placed.step, (other) => other.replace(whole, change)) }));
}

function neighbourOf(letter: string): string {
  const next = String.fromCharCode(letter.charCodeAt(0) + 1);
  return /\p{L}/u.test(next) ? next : String.fromCharCode(letter.charCodeAt(0) - 1);
}

function textsIn(value: unknown): string[] {
  const texts: string[] = [];
  mapTexts(value ?? null, (text) => {
    texts.push(text);
    return text;
  });
  return texts;
}

function mapTexts<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change)) as T;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    NO_TEXT.includes(key) ? item : mapTexts(item, change),
  ]);
  return Object.fromEntries(entries);
}
