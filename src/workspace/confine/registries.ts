import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { withoutLogin } from "../../platform/secrets.ts";
import type { Env, Settings } from "../../platform/settings.ts";
import type { Area } from "../folders.ts";

export const NPM_KEYS =
  "registry|@[^:]+:registry|cafile|strict-ssl|proxy|https-proxy|noproxy|nodedir|disturl|fund|audit|ignore-scripts|legacy-peer-deps|omit-lockfile-registry-resolved|fetch-\\w+";
export const PIP_KEYS =
  "index-url|extra-index-url|find-links|no-index|trusted-host|cert|proxy|timeout|default-timeout|disable-pip-version-check";

/** A package manager's settings: where the user keeps them, which are safe to pass on, and where those go. */
interface PackageManager {
  /** The last one wins. */
  files: (string | undefined)[];
  keys: string;
  copy: string;
  /** The variable that points the package manager at the copy. */
  variable?: string;
  /** Joins the kept settings of all files. */
  format?: (lines: string[]) => string[];
}

export interface Registries {
  env: Env;
  /** The settings as written for the sandbox, by path. */
  copies: Map<string, string>;
  /** The user's own files that hold a credential. */
  secretFiles: string[];
}

const CREDENTIAL = /_auth|_password|token|:\/\/[^/\s]+@/i;

/** The user's mirrors and certificates, without their credentials. */
export function readRegistries(settings: Settings, area: Area): Registries {
  const registries: Registries = { env: {}, copies: new Map(), secretFiles: [] };
  for (const source of sources(settings, area)) {
    const files = source.files.flatMap((path) => (path ? [{ path, text: readIfAllowed(path) }] : []));
    const lines = files.flatMap(({ text }) => safeLines(text, source.keys));
    registries.secretFiles.push(...files.filter(({ text }) => CREDENTIAL.test(text)).map(({ path }) => path));
    if (lines.every(isHeading)) {
      rmSync(source.copy, { force: true });
      continue;
    }
    registries.copies.set(source.copy, `${(source.format?.(lines) ?? lines).join("\n")}\n`);
    if (source.variable) registries.env[source.variable] = source.copy;
  }
  return registries;
}

export function writeRegistries({ copies }: Registries): void {
  for (const [path, text] of copies) {
    if (readIfAllowed(path) === text) continue;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, text);
  }
}

function sources({ env, dirs: { home } }: Settings, area: Area): PackageManager[] {
  const config = env.XDG_CONFIG_HOME || join(home, ".config");
  const globalNpmrc = join(dirname(process.execPath), "../etc/npmrc");
  return [
    {
      files: [
        "/etc/npmrc",
        globalNpmrc,
        env.NPM_CONFIG_USERCONFIG || env.npm_config_userconfig || join(home, ".npmrc"),
      ],
      keys: NPM_KEYS,
      copy: join(area.config, "npmrc"),
      variable: "npm_config_userconfig",
    },
    {
      files: ["/etc/pip.conf", join(home, ".pip/pip.conf"), join(config, "pip/pip.conf"), env.PIP_CONFIG_FILE],
      keys: PIP_KEYS,
      copy: join(area.config, "pip.conf"),
      variable: "PIP_CONFIG_FILE",
      format: asOneSection,
    },
    {
      files: [join(config, "go/env")],
      keys: "GO(PROXY|\\w*SUMDB|PRIVATE|FLAGS)",
      copy: join(area.config, "go.env"),
      variable: "GOENV",
    },
    // Cargo has no such variable, but looks in every folder above the project.
    {
      files: [join(env.CARGO_HOME || join(home, ".cargo"), "config.toml")],
      keys: "replace-with|registry|index|protocol|cainfo|proxy",
      copy: join(area.base, ".cargo/config.toml"),
    },
  ];
}

/** The headings of an INI or TOML file, and its settings whose names match `keys`. */
function safeLines(text: string, keys: string): string[] {
  const allowed = new RegExp(`^(${keys})\\s*[=:]`, "i");
  const lines = text.replace(/\r?\n[ \t]+(?=[\w+]+:\/\/|[\w./-]+\s*$)/gm, " ").split(/\r?\n/);
  return lines
    .map((line) => line.trim())
    .filter((line) => isHeading(line) || allowed.test(line.replaceAll("_", "-")))
    .map((line) => (/^(https?[-_])?proxy\b/.test(line) ? line : withoutLogin(line)));
}

/** pip refuses a file in which a section or a name comes twice. */
function asOneSection(lines: string[]): string[] {
  const byName = new Map(lines.filter((line) => !isHeading(line)).map((line) => [line.split(/[\s=:]/)[0], line]));
  return ["[global]", ...byName.values()];
}

function isHeading(line: string): boolean {
  return line.startsWith("[");
}

function readIfAllowed(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
