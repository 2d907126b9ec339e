import { findNodeAtLocation, getNodeValue, type Node, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import type { z } from "zod";
import { LhaError } from "./errors.ts";
import { oneLine } from "./text.ts";

export type JsonPath = readonly PropertyKey[];

/** A user's JSON file: its name for messages, and its text. */
export interface JsonSource {
  name: string;
  text: string;
}

type Issue = z.core.$ZodIssue;
type Schema = z.core.$ZodType;

/** Far beyond any real file. Past them, building the syntax tree would overflow the stack or take minutes. */
const MAX_DEPTH = 200;
const MAX_ITEMS = 100_000;

/** Where zod speaks of its own types. */
const PLAIN_WORDS: Record<string, string> = {
  "expected record": "expected object",
  "expected int": "expected a whole number",
  "expected string to have >=1 characters": "expected some text",
};

/** Parses JSON as people write it, comments and trailing commas included, and holds it to `schema`. */
export function parseJsonAs<T>(source: JsonSource, schema: z.ZodType<T>): T {
  return conform(source, parseJson(source), schema);
}

/** As `parseJsonAs`, for a file with a `format` version. */
export function parseVersioned<T>(source: JsonSource, schema: z.ZodType<T>, newest: number): T {
  const value = parseJson(source);
  assertKnownFormatIn(source, value, newest);
  return conform(source, value, schema);
}

export function parseJson(source: JsonSource): unknown {
  return parseStrictJson(source.text) ?? structuredClone(getNodeValue(parseJsonTree(source)));
}

/** The value of `text`, or `undefined` unless it is JSON to the letter. */
export function parseStrictJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The syntax tree, which knows where each value stands and how it was spelled. */
export function parseJsonTree(source: JsonSource): Node {
  assertWellFormed(source);
  const tree = parseTree(source.text, [], { allowTrailingComma: true });
  if (!tree) throw faultAt(source, 0, "the file is empty");
  return tree;
}

/** An error that points at the line of the value at `path`, or of its nearest ancestor. */
export function jsonFault(source: JsonSource, path: JsonPath, cause: string): LhaError {
  return faultAt(source, offsetOf(source, path), cause);
}

export function faultAt(source: JsonSource, offset: number, cause: string): LhaError {
  return new LhaError(
    `${placeOf(source, offset)}: ${cause}`,
    `Nothing was changed. Fix the line, or restore the file with: git restore ${source.name}`,
  );
}

/** Refuses a file that a later release wrote, before its fields can be misread. */
export function assertKnownFormat(name: string, value: unknown, newest: number): void {
  if (!isNewer(value, newest)) return;
  throw new LhaError(
    `${name} has format ${value.format}, from a newer lha; this one reads up to format ${newest}`,
    "Nothing was changed. Upgrade lha.",
  );
}

/** The same with the line, which takes the parser that `lha status` does without. */
export function assertKnownFormatIn(source: JsonSource, value: unknown, newest: number): void {
  if (isNewer(value, newest))
    assertKnownFormat(`${placeOf(source, offsetOf(source, ["format"]))}: the file`, value, newest);
}

function isNewer(value: unknown, newest: number): value is { format: number } {
  const { format } = Object(value);
  return typeof format === "number" && format > newest;
}

export function assertMerged(source: JsonSource): void {
  const marker = /^(<{7}|>{7}) /m.exec(source.text);
  if (marker) throw faultAt(source, marker.index, "the file holds the markers of an unresolved merge conflict");
}

export function formatJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

function conform<T>(source: JsonSource, value: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const { path, cause } = explainMismatch(schema, value, parsed.error.issues);
  throw jsonFault(source, path, cause);
}

function assertWellFormed(source: JsonSource): void {
  assertMerged(source);
  const commas: number[] = [];
  const enter = (offset: number): void => {
    if (commas.push(0) > MAX_DEPTH) throw faultAt(source, offset, `values are nested more than ${MAX_DEPTH} deep`);
  };
  const leave = (): void => void commas.pop();
  const onSeparator = (separator: string, offset: number): void => {
    if (separator === ",") commas.push((commas.pop() ?? 0) + 1);
    if ((commas.at(-1) ?? 0) > MAX_ITEMS)
      throw faultAt(source, offset, `a list is over the limit of ${MAX_ITEMS} items`);
  };
  const onError = (code: number, offset: number, length: number): never => {
    const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
    const found = oneLine(source.text.slice(offset, offset + Math.min(length, 100)), 40);
    throw faultAt(source, offset, `not valid JSON: ${problem.toLowerCase()} at ${found || "the end of the file"}`);
  };
  visit(
    source.text,
    { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave, onSeparator, onError },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
}

function offsetOf(source: JsonSource, path: JsonPath): number {
  let node = parseJsonTree(source);
  for (const key of path) {
    const child = findNodeAtLocation(node, [typeof key === "number" ? key : String(key)]);
    if (!child) break;
    node = child;
  }
  return (node.parent?.type === "property" ? node.parent : node).offset;
}

function placeOf({ name, text }: JsonSource, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `${name}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** Says where a value does not fit its schema, and why, in words for the person who wrote it. */
function explainMismatch(
  schema: Schema,
  value: unknown,
  issues: readonly Issue[],
): { path: PropertyKey[]; cause: string } {
  const issue = mostTelling(issues);
  const field = issue.path.length > 0 ? `${oneLine(issue.path.join("."))}: ` : "";
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    const advice = adviseOnKey(key, issue.path, schema);
    return { path: [...issue.path, key], cause: `${field}unknown key "${oneLine(key, 60)}". ${advice}` };
  }
  if (issue.code === "invalid_key") return { path: issue.path, cause: field + expectation(mostTelling(issue.issues)) };
  const found = issue.path.reduce<unknown>((parent, key) => Object(parent)[key], value);
  if (found === undefined)
    return { path: issue.path, cause: `${field}is missing${issue.code === "custom" ? `, and ${issue.message}` : ""}` };
  const keys = fieldsAt(issue.path, schema).map(([name]) => name);
  const advice = keys.length > 0 && sample(found) !== "an object" ? `. The object's keys are: ${keys.join(", ")}` : "";
  return { path: issue.path, cause: `${field}${expectation(issue)}, but found ${sample(found)}${advice}` };
}

/** A misspelt key explains a missing one. In a union, the option that the value got furthest into was meant. */
function mostTelling(issues: readonly Issue[]): Issue {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as Issue);
  if (issue.code !== "invalid_union") return issue;
  const meant = issue.errors.map(mostTelling).find(({ path, code }) => path.length > 0 || code === "unrecognized_keys");
  return meant ? { ...meant, path: [...issue.path, ...meant.path] } : issue;
}

function expectation(issue: Issue): string {
  const message = issue.message.replace(/^(Invalid \w+|Too \w+): |, received .*$/g, "");
  if (issue.code !== "invalid_union" || issue.errors.length === 0 || message.startsWith("expected"))
    return PLAIN_WORDS[message] ?? message.replace(/^Invalid/, "expected a valid");
  const options = issue.errors.map((errors) => expectation(mostTelling(errors)).replace(/^expected /, ""));
  return `expected ${options.join(" or ")}`;
}

function sample(value: unknown): string {
  if (typeof value !== "object" || value === null) return oneLine(JSON.stringify(value), 60);
  return Array.isArray(value) ? "an array" : "an object";
}

function adviseOnKey(key: string, path: readonly PropertyKey[], root: Schema): string {
  const known = fieldsAt(path, root);
  const owner = known.find(([, field]) => shapesOf(field).some((shape) => Object.hasOwn(shape, key)));
  const names = known.map(([name]) => name);
  const [nearest] = names.toSorted((a, b) => distance(key, a) - distance(key, b));
  if (owner) return `It belongs inside "${owner[0]}".`;
  const isNear = nearest && distance(key, nearest) <= Math.max(2, key.length / 3);
  return isNear ? `Did you mean "${nearest}"?` : `The keys here are: ${names.join(", ")}`;
}

/** Those that an object at `path` may have. */
function fieldsAt(path: JsonPath, root: Schema): [string, Schema][] {
  const here = path.reduce<Schema[]>((schemas, step) => schemas.flatMap((at) => childrenOf(at, step)), [root]);
  return here.flatMap(shapesOf).flatMap((shape) => Object.entries(shape));
}

/** The schemas that `schema` stands for, without its defaults, transforms and unions. */
function unwrap(schema: Schema): z.core.$ZodTypes["_zod"]["def"][] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ("innerType" in def) return unwrap(def.innerType);
  if (def.type === "pipe") return [def.in, def.out].flatMap(unwrap);
  return def.type === "union" ? def.options.flatMap(unwrap) : [def];
}

function shapesOf(schema: Schema): z.core.$ZodShape[] {
  return unwrap(schema).flatMap((def) => (def.type === "object" ? [def.shape] : []));
}

function childrenOf(schema: Schema, key: PropertyKey): Schema[] {
  return unwrap(schema).flatMap((def) => {
    if (def.type === "object") return def.shape[String(key)] ?? [];
    if (def.type === "record") return def.valueType;
    return def.type === "array" ? def.element : [];
  });
}

/** How many letters must be added, dropped or changed to make one word of the other. */
function distance(typed: string, known: string): number {
  let row = Array.from({ length: known.length + 1 }, (_, index) => index);
  for (const letter of typed.toLowerCase().slice(0, 100)) {
    const above = row;
    row = [];
    above.forEach((cost, index) => {
      const changed = (above[index - 1] ?? Infinity) + (known[index - 1] === letter ? 0 : 1);
      row.push(Math.min(cost + 1, (row[index - 1] ?? Infinity) + 1, changed));
    });
  }
  return row.at(-1) ?? 0;
}
