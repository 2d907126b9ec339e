import { statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { parse } from "dotenv";
import { LhaError } from "./errors.ts";
import { readUserText } from "./files.ts";

export type Env = Record<string, string | undefined>;

/** What lha takes from the environment and from the project's `.env`. */
export interface Settings {
  api: ApiAccess;
  /** `LHA_MODEL`: the model of every role, over the config's. */
  model?: string;
  /** `LHA_BROWSER`: the path of a Chromium or Chrome. */
  browser?: string;
  /** `LHA_SANDBOX`. */
  sandbox: "auto" | "off";
  /** `MILVUS_ADDRESS` and `MILVUS_TOKEN`; without them lha runs Milvus Lite. */
  milvus?: { address: string; token?: string };
  dirs: UserDirs;
  /** The inherited environment without lha's own keys: what git, pip and downloads run with. */
  env: Env;
  /** Values that must never reach a model, a trace or a commit. */
  secrets: string[];
}

export interface ApiAccess {
  apiKey?: string;
  authToken?: string;
  baseUrl?: string;
  /** The environment has a key, but the address came from `.env`, so the key is not used. */
  keyWithheld: boolean;
}

export interface UserDirs {
  home: string;
  /** Downloads. */
  cache: string;
  /** Memory. */
  data: string;
  /** Workspaces. */
  work: string;
}

const OWN_KEYS = /^(ANTHROPIC_|MILVUS_TOKEN$)/;
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$/i;
const SHORTEST_SECRET = 8;
/** dotenv would cut a password at its `#`, or turn its `\n` into a line feed, and it would then go unmasked. */
const LITERAL = /%|(?<=[^\s"'`])#|\\(?=[nr])/g;

export function readSettings(env: Env, projectDir: string): Settings {
  const file = readDotEnv(projectDir);
  const pick = (name: string): string | undefined => env[name] || file[name] || undefined;
  // A project's file may name an address, but then only that file's keys go there.
  const keyFor = (address: string, name: string): string | undefined =>
    !env[address] && file[address] ? file[name] || undefined : pick(name);

  const apiKey = keyFor("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY");
  const authToken = keyFor("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN");
  const keyWithheld = !apiKey && !authToken && Boolean(env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN);
  const address = pick("MILVUS_ADDRESS");
  return {
    api: { apiKey, authToken, baseUrl: pick("ANTHROPIC_BASE_URL"), keyWithheld },
    model: pick("LHA_MODEL"),
    browser: pick("LHA_BROWSER"),
    sandbox: sandboxMode(pick("LHA_SANDBOX")),
    milvus: address ? { address, token: keyFor("MILVUS_ADDRESS", "MILVUS_TOKEN") } : undefined,
    dirs: userDirs(env),
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !OWN_KEYS.test(name))),
    secrets: [...new Set([...secretsIn(env), ...secretsIn(file)])],
  };
}

/** The values of the variables whose names say that they are secret. */
export function secretsIn(variables: Env): string[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    SECRET_NAME.test(name) && value && value.length >= SHORTEST_SECRET && !isAbsolute(value) ? [value] : [],
  );
}

function sandboxMode(value = "auto"): Settings["sandbox"] {
  if (value === "auto" || value === "off") return value;
  throw new LhaError(`LHA_SANDBOX is "${value}", but must be "auto" or "off"`, "Correct it, or unset it.");
}

function userDirs(env: Env): UserDirs {
  const home = env.HOME || homedir();
  const mac = process.platform === "darwin";
  return {
    home,
    cache: resolve(env.XDG_CACHE_HOME || join(home, mac ? "Library/Caches" : ".cache"), "lha"),
    data: resolve(env.XDG_DATA_HOME || join(home, mac ? "Library/Application Support" : ".local/share"), "lha"),
    work: resolve(env.LHA_WORK_DIR || join("/var/tmp", `lha-${process.getuid?.() ?? userInfo().username}`)),
  };
}

function readDotEnv(projectDir: string): Record<string, string> {
  const path = join(projectDir, ".env");
  // Python projects often keep their virtual environment under this name.
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return {};
  return parseDotEnv(readUserText(path, 1e6) ?? "");
}

export function parseDotEnv(text: string): Record<string, string> {
  const values = Object.entries(parse(text.replace(LITERAL, encodeURIComponent), { fast: true }));
  return Object.fromEntries(values.map(([name, value]) => [name, decodeURIComponent(value)]));
}

/** Whether the file's name is one under which people keep secrets. The usual names of its templates are not. */
export function isEnvFile(path: string): boolean {
  return /^\.env(rc|\.(?!(example|sample|template|dist|defaults)$).+)?$/.test(basename(path));
}
