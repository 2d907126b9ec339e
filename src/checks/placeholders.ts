import { escapeRegExp } from "../platform/text.ts";
import { StepFailure } from "./result.ts";

export const PLACEHOLDER = /(\\?)\{\{\s*([A-Za-z_][\w-]*)\s*\}\}/g;

/** A copy of `value` with each `{{NAME}}` in its strings replaced. In a pattern, the replacement matches as it stands. */
export function substitute<T>(value: T, variables: ReadonlyMap<string, string>, key = ""): T {
  if (Array.isArray(value)) return value.map((item) => substitute(item, variables)) as T;
  if (typeof value === "object" && value !== null) {
    const entries = Object.entries(value).map(([name, item]) => [
      substitute(name, variables),
      substitute(item, variables, name),
    ]);
    return Object.fromEntries(entries);
  }
  if (typeof value !== "string" || key === "note") return value;
  return value.replace(PLACEHOLDER, (whole, escaped: string, name: string) => {
    if (escaped) return whole.slice(1);
    const found = variables.get(name);
    if (found === undefined)
      throw new StepFailure(`no earlier step saved {{${name}}}. For the braces themselves, write \\\\{{`);
    return key === "matches" || key === "pick" ? escapeRegExp(found) : found;
  }) as T;
}
