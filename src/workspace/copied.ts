import { readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { isInside } from "../platform/paths.ts";
import { parseDotEnv, type Settings, secretsIn } from "../platform/settings.ts";
import { decodeText } from "../platform/text.ts";
import type { Notify } from "../trace/events.ts";
import { makeRealFolder, removeTree } from "./folders.ts";

/** An entry of the config's `copy`. */
export interface CopyRule {
  path: string;
  allow_database: boolean;
}

/** An ignored file of the user's, as it goes into a checkout. */
export interface CopiedFile {
  /** From the repository's root. */
  path: string;
  content: Uint8Array;
  mode: number;
  secrets: string[];
}

interface CopySource {
  settings: Settings;
  root: string;
  dir: string;
  notify: Notify;
}

const MAX_BYTES = 100e6;
const DATABASE_ADDRESS = [
  /\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|mssql|sqlserver|oracle|cockroachdb|clickhouse|libsql|neo4j|prisma)(?:\+\w+)?:\/\/|\bjdbc:(?!sqlite|h2)/i,
  /\b(?:(?:DB|DATABASE|POSTGRES|MYSQL|MONGO(?:DB)?|REDIS)_?|PG)HOST\w*["']?[ \t]*[=:][ \t]*["']?\w/i,
  /(?:DATABASE|DB|SUPABASE)_UR[LI]["']?[ \t]*[=:][ \t]*["']?(?!sqlite|file)\w+:\/\/|\b(?:Server|Data Source)=[^;\n]+;.*\b(?:Database|Catalog)=/i,
];
const OWN_KEY_LINE = /^\s*(export\s+)?(ANTHROPIC_(API_KEY|AUTH_TOKEN)|MILVUS_TOKEN)\s*=/;

export function readCopiedFiles(rules: readonly CopyRule[], from: CopySource): CopiedFile[] {
  return rules.flatMap((rule) => readCopiedFile(rule, from) ?? []);
}

/** Writes the files into a checkout, never through a link that the checkout holds. */
export function placeCopiedFiles(files: readonly CopiedFile[], tree: string): void {
  for (const { path, content, mode } of files) {
    const target = join(tree, path);
    makeRealFolder(tree, dirname(target));
    removeTree(target);
    writeFileSync(target, content, { flag: "wx", mode });
  }
}

/** The passwords of the addresses in `text`, but for those so short that masking them would garble ordinary words. */
export function passwordsIn(text: string): string[] {
  const passwords = [...text.matchAll(/:\/\/[^\s:/@]*:([^\s/]{8,})@/g)].flatMap(([, password]) => password ?? []);
  return passwords.filter((password) => !/^(postgres|password)$/.test(password));
}

function readCopiedFile(rule: CopyRule, { settings, root, dir, notify }: CopySource): CopiedFile | undefined {
  const source = resolve(dir, rule.path);
  const path = relative(root, source);
  const refuse = (cause: string, hint: string): LhaError => new LhaError(`copy: ${rule.path} ${cause}`, hint);
  if (!isInside(root, source) || path.toLowerCase().split("/").includes(".git")) {
    throw refuse("is not one of the repository's own files", "Correct the path in .lha/config.json.");
  }
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) {
    notify({ type: "warning", message: `copy: ${rule.path} does not exist, so the app runs without it` });
    return undefined;
  }
  if (!stats.isFile() || stats.size > MAX_BYTES) {
    throw refuse(`is not a file of at most ${MAX_BYTES / 1e6} MB`, "Name each file by itself in .lha/config.json.");
  }

  const bytes = readFileSync(source);
  const text = decodeText(bytes);
  if (!rule.allow_database && holdsDatabaseAddress(text)) {
    throw refuse(
      "holds a database address, which the migrations of a failed attempt would reach",
      `Let init.sh start a database in DATA_DIR, or consent in .lha/config.json: "copy": [${JSON.stringify({ ...rule, allow_database: true })}]`,
    );
  }
  const content = withoutOwnKeys(bytes, settings, source === join(dir, ".env"));
  if (!content.equals(bytes)) notify({ type: "warning", message: `copy: lha's own keys are left out of ${rule.path}` });
  return { path, content, mode: (stats.mode & 0o777) | 0o600, secrets: secretsOf(text) };
}

function holdsDatabaseAddress(text: string): boolean {
  const live = text.replace(/^[ \t]*#.*$/gm, "");
  return DATABASE_ADDRESS.some((pattern) => pattern.test(live));
}

function withoutOwnKeys(bytes: Buffer, { ownKeys }: Settings, isDotEnv: boolean): Buffer {
  const keys = ownKeys.filter(({ length }) => length >= 8);
  const isOwn = (line: string): boolean =>
    (isDotEnv && OWN_KEY_LINE.test(line)) || keys.some((key) => line.includes(key));
  const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
  // Lines are cut as bytes, which leaves the rest intact in any code page. Only UTF-16 or a mark hides one from that.
  const cut = Buffer.from(
    linesOf(bytes.toString("latin1"))
      .filter((line) => !isOwn(line))
      .join(""),
    "latin1",
  );
  const lines = linesOf(decodeText(cut));
  return lines.some(isOwn) ? Buffer.from(lines.filter((line) => !isOwn(line)).join("")) : cut;
}

/** By their names, in a `.env` or a JSON file. */
function secretsOf(text: string): string[] {
  const pairs = [...text.matchAll(/"([\w-]+)"\s*:\s*"([^"\n]+)"/g)].map(([, name = "", value]) => ({ [name]: value }));
  return [...[parseDotEnv(text), ...pairs].flatMap(secretsIn), ...passwordsIn(text)];
}
