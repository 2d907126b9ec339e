import { findNodeAtLocation, getNodeValue, type Node, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import type { z } from "zod";
import { LhaError } from "./errors.ts";
import { explainMismatch } from "./mismatch.ts";
import { oneLine } from "./text.ts";

export type JsonPath = readonly PropertyKey[];

/** A user's JSON file: its name for messages, and its text. */
export interface JsonSource {
  name: string;
  text: string;
}

/** Far beyond any real file. Past them, building the syntax tree would overflow the stack or take minutes. */
const MAX_DEPTH = 200;
const MAX_ITEMS = 100_000;

/** Parses JSON as people write it, comments and trailing commas included, and holds it to `schema`. */
export function parseJsonAs<T>(source: JsonSource, schema: z.ZodType<T>): T {
  return conform(source, parseJson(source), schema);
}

/** As `parseJsonAs`, for a file with a `format` version. */
export function parseVersioned<T>(source: JsonSource, schema: z.ZodType<T>, newest: number): T {
  const value = parseJson(source);
  assertKnownFormat(source, value, newest);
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
export function assertKnownFormat(file: JsonSource | string, value: unknown, newest: number): void {
  const format = typeof value === "object" && value !== null && "format" in value ? value.format : undefined;
  if (typeof format !== "number" || format <= newest) return;
  const subject = typeof file === "string" ? file : `${placeOf(file, offsetOf(file, ["format"]))}: the file`;
  throw new LhaError(
    `${subject} has format ${format}, from a newer lha; this one reads up to format ${newest}`,
    "Nothing was changed. Upgrade lha.",
  );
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
