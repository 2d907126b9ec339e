import { statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { parse } from "dotenv";
import { type Access, accessTo, credentialsIn, PROVIDERS, type Provider } from "./access.ts";
import { LhaError } from "./errors.ts";
import { readUserText } from "./files.ts";

export type Env = Record<string, string | undefined>;

/** What lha takes from the environment and from the project's `.env`. */
export interface Settings {
  api: Record<Provider, Access>;
  /** `LHA_PROVIDER`: the provider of every role, over the config's. */
  provider?: Provider;
  /** The provider where neither that nor the config names one. */
  usualProvider: Provider;
  /** `LHA_MODEL`: the model of every role, over the config's. */
  model?: string;
  /** `--agent` or `LHA_AGENT`. It may be a command, so the project's `.env` cannot set it. */
  agent?: string;
  /** The environment as it came, for an outside agent that the user has set up with it. */
  userEnv: Env;
  /** `LHA_BROWSER`: the path of a Chromium or Chrome. */
  browser?: string;
  /** `LHA_SANDBOX`. */
  sandbox: "auto" | "off";
  /** `MILVUS_ADDRESS` and `MILVUS_TOKEN`; without them lha runs Milvus Lite. */
  milvus?: { address: string; token?: string };
  /** `GITHUB_TOKEN`, `GITHUB_API_URL` and `GITHUB_REPOSITORY`, for `--pr`. */
  github: { token?: string; apiUrl?: string; repository?: string };
  /** `LHA_NOTIFY_URL`: where alerts go, over the config's `notify`. */
  notifyUrl?: string;
  /** `LHA_PROTECT`: files and folders, from the root of the repository, that no session may change. */
  protectedPaths: string[];
  dirs: UserDirs;
  /** The inherited environment without lha's own keys: what git, pip and downloads run with. */
  env: Env;
  /** Values that must never reach a model, a trace or a commit. */
  secrets: string[];
  /** Those of them that lha itself logs in with. Not even a file that the config copies takes them into the sandbox. */
  ownKeys: string[];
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
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|^LHA_NOTIFY_URL)$/i;
const SHORTEST_SECRET = 8;
/** dotenv would cut a password at its `#`, or turn its `\n` into a line feed, and it would then go unmasked. */
const LITERAL = /%|(?<=[^\s"'`])#|\\(?=[nr])/g;

export function readSettings(env: Env, projectDir: string): Settings {
  const file = readDotEnv(projectDir);
  const pick = (name: string): string | undefined => env[name] || file[name] || undefined;
  const api = Object.fromEntries(PROVIDERS.map((name) => [name, accessTo(name, env, file)])) as Settings["api"];
  const address = pick("MILVUS_ADDRESS");
  // A project's file may name an address, but then only that file's token goes there.
  const keyFor = (address: string, key: string): string | undefined =>
    (env[address] || !file[address] ? pick(key) : file[key]) || undefined;
  const token = keyFor("MILVUS_ADDRESS", "MILVUS_TOKEN");
  const credentials = (providers: readonly Provider[], source: Env): string[] =>
    providers.flatMap((name) => credentialsIn(name, source)).filter(({ length }) => length >= SHORTEST_SECRET);
  const secrets = [env, file].flatMap((source) => [...secretsIn(source), ...credentials(PROVIDERS, source)]);
  return {
    api,
    provider: providerName(pick("LHA_PROVIDER")),
    usualProvider: usualProvider(env, api.anthropic),
    model: pick("LHA_MODEL"),
    agent: env.LHA_AGENT?.trim() || undefined,
    userEnv: env,
    browser: pick("LHA_BROWSER"),
    sandbox: sandboxMode(pick("LHA_SANDBOX")),
    milvus: address ? { address, token } : undefined,
    github: {
      token: keyFor("GITHUB_API_URL", "GITHUB_TOKEN"),
      apiUrl: pick("GITHUB_API_URL"),
      repository: pick("GITHUB_REPOSITORY"),
    },
    notifyUrl: pick("LHA_NOTIFY_URL"),
    protectedPaths: protectedPaths(pick("LHA_PROTECT")),
    dirs: userDirs(env),
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !OWN_KEYS.test(name))),
    secrets: [...new Set(secrets)],
    ownKeys: [
      ...[env, file].flatMap((source) => credentials(["anthropic", "foundry"], source)),
      ...(token ? [token] : []),
    ],
  };
}

/** The values of the variables whose names say that they are secret. */
export function secretsIn(variables: Env): string[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    SECRET_NAME.test(name) && value && value.length >= SHORTEST_SECRET && !isAbsolute(value) ? [value] : [],
  );
}

function providerName(value: string | undefined): Provider | undefined {
  const provider = PROVIDERS.find((name) => name === value);
  if (provider || value === undefined) return provider;
  throw new LhaError(
    `LHA_PROVIDER is "${value}", but must be one of ${PROVIDERS.join(", ")}`,
    "Correct it, or unset it.",
  );
}

/** Someone who has no Anthropic key may have told Claude Code which cloud to use. */
function usualProvider(env: Env, { variables }: Access): Provider {
  if (variables.ANTHROPIC_API_KEY || variables.ANTHROPIC_AUTH_TOKEN) return "anthropic";
  return PROVIDERS.find((name) => isOn(env[`CLAUDE_CODE_USE_${name.toUpperCase()}`])) ?? "anthropic";
}

export function isOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value ?? "");
}

/** A pattern would match no path, and so protect nothing. */
function protectedPaths(value = ""): string[] {
  const paths = value.split(":").flatMap((path) => path.trim().replace(/^\.?\/|\/+\**$/g, "") || []);
  const pattern = paths.find((path) => /[*?]/.test(path));
  if (pattern === undefined) return paths;
  throw new LhaError(`LHA_PROTECT has the wildcard ${pattern}`, "Name files and folders, separated by colons.");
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
