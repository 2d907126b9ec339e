import { basename, join } from "node:path";
import { z } from "zod";
import { LhaError } from "../platform/errors.ts";
import { listFolder, readUserText } from "../platform/files.ts";
import { formatJson, parseJson } from "../platform/json.ts";
import { packagePath } from "../platform/paths.ts";
import { type Config, parseConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";

/** What a run changes in every task: the thing under test. The results keep all of it. */
export const variantSchema = z.object({
  model: z.string().optional(),
  /** Laid over each task's .lha/config.json. */
  config: z.record(z.string(), z.unknown()).optional(),
  /** The text of role files, by name. */
  roles: z.record(z.string(), z.string()).optional(),
});

export type Variant = z.infer<typeof variantSchema>;

/** `config` is the path of a file, and `roles` of a folder. */
export function readVariant({ model, config, roles }: { model?: string; config?: string; roles?: string }): Variant {
  const overrides = config === undefined ? undefined : readOverrides(config);
  return { model, config: overrides, roles: roles === undefined ? undefined : readRoles(roles, overrides) };
}

/** What the variant alone sets. */
export function configOf({ config = {} }: Variant): Config {
  return parseConfig({ name: "the run's config", text: formatJson(config) });
}

/** The files that put a variant into effect in the project at `dir`. */
export function variantFiles({ config, roles = {} }: Variant, dir: string): Record<string, string> {
  const files = Object.fromEntries(Object.entries(roles).map(([name, text]) => [`${FILES.roles}/${name}`, text]));
  if (!config) return files;
  const text = readUserText(join(dir, FILES.config), 1e6) ?? "{}";
  return { ...files, [FILES.config]: formatJson(merge(parseJson({ name: FILES.config, text }), config)) };
}

/** The settings in which two values differ, by dotted names such as `config.limits.attempts`. */
export function differences(a: object, b: object): { name: string; a: string; b: string }[] {
  const [left, right] = [new Map(flatten(a)), new Map(flatten(b))];
  return [...new Set([...left.keys(), ...right.keys()])]
    .map((name) => ({ name, a: left.get(name) ?? "not set", b: right.get(name) ?? "not set" }))
    .filter((setting) => setting.a !== setting.b);
}

function flatten(value: unknown, name = ""): [name: string, json: string][] {
  if (!isObject(value)) return value === undefined ? [] : [[name, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, part]) => flatten(part, name ? `${name}.${key}` : key));
}

function readOverrides(path: string): Record<string, unknown> {
  const text = readUserText(path, 1e6);
  if (text === undefined) throw new LhaError(`there is no file ${path}`, `Give --config a file like ${FILES.config}.`);
  parseConfig({ name: path, text });
  return parseJson({ name: path, text }) as Record<string, unknown>;
}

function readRoles(dir: string, config: Variant["config"]): Record<string, string> {
  const names = listFolder(dir).filter((name) => /^[^.].*\.md$/.test(name));
  if (names.length === 0) throw new LhaError(`${dir} holds no role`, "Give --roles a folder of files like coder.md.");
  // A misspelt name would make a new role that never runs, and the run would measure no change at all.
  const builtIn = listFolder(packagePath("templates/roles"));
  const idle = names.find((name) => !builtIn.includes(name) && !Object(config?.roles)[basename(name, ".md")]);
  if (idle) {
    const hint = `Name it as one of ${builtIn.join(", ")}, or schedule it under "roles" in --config.`;
    throw new LhaError(`no session would use the role ${join(dir, idle)}`, hint);
  }
  return Object.fromEntries(names.map((name) => [name, readUserText(join(dir, name), 1e6) ?? ""]));
}

function merge(under: unknown, over: unknown): unknown {
  // A task with no server stays so, whatever the run says of servers.
  if (under === false && isObject(over)) return under;
  if (!isObject(under) || !isObject(over)) return over;
  return { ...under, ...Object.fromEntries(Object.entries(over).map(([key, part]) => [key, merge(under[key], part)])) };
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
