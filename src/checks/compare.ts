// This file also runs in the page, so it imports nothing.

/** The fields with which a step tests a value, and keeps it. */
export interface ValueComparison {
  equals?: unknown;
  contains?: unknown;
  matches?: string;
  less?: string | number;
  greater?: string | number;
  not?: boolean;
  /** Reads the value as JSON and takes this part of it, such as `items.0.id`. */
  field?: string;
  /** Takes the first group of this pattern, or all that it matches. */
  pick?: string;
  save?: string;
}

export const OPERATORS = ["equals", "contains", "matches", "less", "greater"] as const;

export function compares(step: ValueComparison): boolean {
  return OPERATORS.some((operator) => step[operator] !== undefined);
}

/**
 * Whether a comparison holds for what was read. A thing may have several readings, as a download has a name and
 * content: one that agrees is enough, and under `not` none may. With no operator, it only has to be there.
 */
export function holds(step: ValueComparison, readings: string[]): boolean {
  return narrow(step, readings).some((value) => agrees(step, value)) !== (step.not ?? false);
}

/** The reading that `save` keeps. */
export function valueToSave(step: ValueComparison, readings: string[]): string | undefined {
  return narrow(step, readings)[0];
}

/** A JavaScript pattern, which may start with `(?i)` to ignore case. */
export function toPattern(source: string): RegExp {
  const [prefix = "", flags] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  return new RegExp(source.slice(prefix.length), flags);
}

/** `text` with single spaces, and without the characters that take no room. */
export function squeeze(text: string): string {
  return text
    .replace(/[\u200b\u00ad]/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .normalize();
}

/** An address or a form's body also reads as it was typed. */
export function withDecoded(text: string): string[] {
  if (!/^[^\s"=]+=\S*$/.test(text)) return [text];
  return [text, new URLSearchParams(`=${text.replaceAll("&", "%26")}`).get("") ?? text];
}

function narrow({ field, pick }: ValueComparison, readings: string[]): string[] {
  return readings.flatMap((reading) => {
    const part = field === undefined ? reading : fieldOf(reading, field);
    if (part === undefined || pick === undefined) return part ?? [];
    const match = toPattern(pick).exec(part);
    return match?.[1] ?? match?.[0] ?? [];
  });
}

function fieldOf(text: string, field: string): string | undefined {
  let value = parse(text);
  for (const key of field.split(/[.[\]]+/).filter(Boolean)) {
    if (Array.isArray(value) && /^-\d+$/.test(key)) value = value.at(Number(key));
    else value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }
  return typeof value === "string" ? value : JSON.stringify(value);
}

function agrees({ equals, contains, matches, less, greater }: ValueComparison, value: string): boolean {
  return (
    (equals === undefined || isEqual(value, equals)) &&
    (contains === undefined || includes(value, contains)) &&
    (matches === undefined || toPattern(matches).test(value)) &&
    (less === undefined || numberIn(value) < numberIn(String(less))) &&
    (greater === undefined || numberIn(value) > numberIn(String(greater)))
  );
}

function isEqual(value: string, expected: unknown): boolean {
  if (typeof expected === "number") return /^\s*-?[\d,.]+(px)?\s*$/.test(value) && numberIn(value) === expected;
  if (isObject(expected)) return covers(parse(value), expected, true);
  return value === String(expected) || (isObject(parse(String(expected))) && isEqual(value, parse(String(expected))));
}

function includes(value: string, expected: unknown): boolean {
  if (!isObject(expected)) return value.includes(String(expected));
  const parsed = parse(value);
  return covers(parsed, Array.isArray(parsed) && !Array.isArray(expected) ? [expected] : expected, false);
}

/** Whether JSON `value` has all that `expected` has and, if `whole`, no more. */
function covers(value: unknown, expected: unknown, whole: boolean): boolean {
  // A saved value is text, though it may stand for a number.
  if (!isObject(expected)) return value === expected || (typeof value === "number" && String(value) === expected);
  if (!isObject(value) || Array.isArray(value) !== Array.isArray(expected)) return false;
  if (!whole && Array.isArray(value) && Array.isArray(expected)) {
    return expected.every((wanted) => value.some((item) => covers(item, wanted, false)));
  }
  const keys = Object.keys(expected);
  if (whole && Object.keys(value).length !== keys.length) return false;
  return keys.every((key) => covers(value[key], expected[key], whole));
}

/** The first number in a text such as "16px" or "$1,200.50". */
function numberIn(text: string): number {
  return Number(/((?<!\w)-)?(\d+(,\d{3})*(\.\d+)?|\.\d+)(e[+-]?\d+)?/.exec(text)?.[0].replaceAll(",", ""));
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}
