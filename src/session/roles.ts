import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { LhaError, messageOf } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { assertKnownFormat } from "../platform/json.ts";
import { packagePath, readTemplate } from "../platform/paths.ts";
import { FILES } from "../project/layout.ts";

const ROLE_FORMAT = 1;

const headSchema = z.strictObject({
  format: z.literal(ROLE_FORMAT).optional(),
  description: z.string().default(""),
  /** Names of tools, and the groups `reads`, `writes`, `uses_app` and `subagents`. */
  tools: z.array(z.string()).min(1),
  /** Used unless the config or LHA_MODEL names one. */
  model: z.string().optional(),
  /** What a specialist's work may touch. */
  changes: z.enum(["code", "docs", "none"]).default("code"),
});

/** A prompt and a tool list, from `.lha/roles/NAME.md` or else from lha's templates. */
export interface Role extends z.infer<typeof headSchema> {
  name: string;
  /** The file's name, for messages. */
  file: string;
  prompt: string;
}

/** The roles that lha's own workflows start. Any other is a specialist. */
const CORE_ROLES = "initializer extender coder reviewer explorer planner second-reader executor".split(" ");

export function readRole(projectDir: string, name: string): Role {
  const file = `${FILES.roles}/${name}.md`;
  const text = readUserText(join(projectDir, file), 1e5, file) ?? readTemplate(`roles/${name}.md`);
  const [, head, prompt] = /^---[ \t]*\n(.*?)\n---[ \t]*\n(.*\S.*)$/s.exec(text.replace(/\r\n?/g, "\n").trim()) ?? [];
  if (head === undefined || prompt === undefined)
    throw roleFault(file, "expected a head between --- lines, then a prompt");
  return { ...parseHead(file, head), name, file, prompt: prompt.trim() };
}

function listSpecialists(projectDir: string): string[] {
  const files = [packagePath("templates/roles"), join(projectDir, FILES.roles)]
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder));
  const names = files.flatMap((file) => /^([\w-]+)\.md$/.exec(file)?.[1] ?? []);
  return [...new Set(names)].filter((name) => !CORE_ROLES.includes(name));
}

export function readSpecialist(projectDir: string, name: string): Role {
  const known = listSpecialists(projectDir);
  if (!known.includes(name)) {
    throw new LhaError(
      `no specialist is called "${name}"`,
      `Choose from ${known.join(", ")}, or write your own under ${FILES.roles}/.`,
    );
  }
  const role = readRole(projectDir, name);
  if (!role.tools.includes("submit")) throw roleFault(role.file, "tools: a specialist needs submit");
  return role;
}

export function roleFault(file: string, cause: string): LhaError {
  return new LhaError(`${file}: ${cause}`, "Correct the file. lha's own, in templates/roles/, are examples.");
}

function parseHead(file: string, yaml: string): z.infer<typeof headSchema> {
  let value: unknown;
  try {
    value = parse(`\n${yaml}`); // The blank line stands for "---", so that errors count lines as the file does.
  } catch (error) {
    throw roleFault(file, messageOf(error));
  }
  assertKnownFormat(file, value, ROLE_FORMAT);
  const head = headSchema.safeParse(value);
  if (head.success) return head.data;
  throw roleFault(file, head.error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
}
