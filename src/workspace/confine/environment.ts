import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { withoutLogin } from "../../platform/secrets.ts";
import type { Env, Settings } from "../../platform/settings.ts";
import { type Area, readIfAllowed, realPath } from "../folders.ts";

const LOCALE = /^(LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;
const PROXIES = /^(https?|all|no)_proxy$/i;
const CERTIFICATES =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|NIX_SSL_CERT_FILE|GIT_SSL_CAINFO|CARGO_HTTP_CAINFO|DENO_CERT)$/;
const NPM_KEYS =
  "registry|@[^:]+:registry|cafile|strict-ssl|proxy|https-proxy|noproxy|nodedir|disturl|fund|audit|ignore-scripts|legacy-peer-deps|omit-lockfile-registry-resolved|fetch-\\w+";
const PIP_KEYS =
  "index-url|extra-index-url|find-links|no-index|trusted-host|cert|proxy|timeout|default-timeout|disable-pip-version-check";
const MIRRORS = [
  new RegExp(`^npm_config_(${NPM_KEYS.replaceAll("-", "_")})$`, "i"),
  new RegExp(`^PIP_(${PIP_KEYS.replaceAll("-", "_").toUpperCase()})$`),
  /^(UV_(DEFAULT_INDEX|INDEX|INDEX_URL|EXTRA_INDEX_URL|NATIVE_TLS)|YARN_(NPM_REGISTRY_SERVER|REGISTRY))$/,
  /^(COREPACK_(NPM_REGISTRY|INTEGRITY_KEYS|ENABLE_\w+)|GO(PROXY|SUMDB|NOSUMDB|PRIVATE|FLAGS|TOOLCHAIN))$/,
  /^(HF_ENDPOINT|HF_HUB_(DISABLE_XET|\w+_TIMEOUT)|CARGO_REGISTRIES_\w+_INDEX)$/,
];
const TOOLCHAINS = /^(JAVA_HOME|GOROOT|DOTNET_ROOT|(PYENV|RBENV|NODENV)_VERSION|RUSTUP_(TOOLCHAIN|AUTO_INSTALL))$/;

/** Version managers look for their installations under HOME, which is another folder in the sandbox. */
const MANAGERS = {
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  NODENV_ROOT: ".nodenv",
  RUSTUP_HOME: ".rustup",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
};

/** A package manager's own setting for a proxy, as a variable or in its file. */
const OWN_PROXY = /^(npm_config_|PIP_)?(https?[-_]|no)?proxy\b/i;

const UNATTENDED = { TERM: "dumb", NO_COLOR: "1", BROWSER: "none", PAGER: "cat", PYTHONUNBUFFERED: "1", HUSKY: "0" };

/** The user's variables that a command gets: only those that are known to be needed. A closed network has its own proxy. */
export function inheritedEnv({ env, dirs, secrets }: Settings, isClosed: boolean): Env {
  const kept: Env = { LANG: "C.UTF-8", ...UNATTENDED };
  for (const [name, value = ""] of Object.entries(env)) {
    if (isClosed && (PROXIES.test(name) || OWN_PROXY.test(name))) continue;
    // A proxy's login stays, since nothing could be installed without it.
    if (PROXIES.test(name)) kept[name] = value;
    if (![LOCALE, CERTIFICATES, TOOLCHAINS, ...MIRRORS].some((allowed) => allowed.test(name))) continue;
    const bare = withoutLogin(value);
    if (!secrets.some((secret) => bare.includes(secret))) kept[name] = bare;
  }
  for (const [name, usual] of Object.entries(MANAGERS)) {
    const folder = env[name] || join(dirs.home, usual);
    if (existsSync(folder)) kept[name] = folder;
  }
  const direct = [env.no_proxy || env.NO_PROXY || [], "localhost", "127.0.0.1", "::1"].flat().join(",");
  const noProxy = direct.startsWith("*,") ? "*" : direct;
  return { ...kept, no_proxy: noProxy, NO_PROXY: noProxy, PATH: searchPath(env) };
}

/** Points programs at the checkout's own folders. A command that may not write to those gets `tmp` instead. */
export function folderEnv(area: Area, tmp: string, readOnly: boolean): Env {
  const [home, cache] = readOnly ? [tmp, join(tmp, ".cache")] : [area.home, area.cache];
  return {
    HOME: home,
    TMPDIR: tmp,
    XDG_CACHE_HOME: cache,
    npm_config_cache: join(cache, "npm"),
    npm_config_update_notifier: "false",
    PYTHONUSERBASE: join(area.home, ".local"),
    CARGO_HOME: join(area.cache, "cargo"),
    GOMODCACHE: join(area.cache, "go"),
    COREPACK_HOME: join(area.cache, "corepack"),
    // Java takes the home folder from the user database, not from HOME.
    GRADLE_USER_HOME: join(cache, "gradle"),
    ...(/\s/.test(area.cache) ? {} : { MAVEN_OPTS: `-Duser.home=${area.cache}` }),
  };
}

function searchPath(env: Env): string {
  // Under cron, PATH may lack the Node that lha runs on. Under `npm start`, it has lha's own development tools.
  const folders = [
    ...(env.PATH ?? "").split(delimiter),
    dirname(process.execPath),
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
  ];
  const real = folders.flatMap(
    (folder) => (isAbsolute(folder) && basename(folder) !== ".bin" && realPath(folder)) || [],
  );
  return [...new Set(real)].join(delimiter);
}

/** A package manager's settings: where the user keeps them, which are safe to pass on, and where those go. */
interface PackageManager {
  /** The last one wins. */
  files: (string | undefined)[];
  keys: string;
  copy(area: Area): string;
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
export function readRegistries(settings: Settings, area: Area, isClosed: boolean): Registries {
  const registries: Registries = { env: {}, copies: new Map(), secretFiles: [netrcOf(settings)] };
  for (const source of sources(settings)) {
    const copy = source.copy(area);
    const files = source.files.flatMap((path) => (path ? [{ path, text: readIfAllowed(path) }] : []));
    const lines = files
      .flatMap(({ text }) => safeLines(text, source.keys))
      .filter((line) => !(isClosed && OWN_PROXY.test(line)));
    registries.secretFiles.push(...files.filter(({ text }) => CREDENTIAL.test(text)).map(({ path }) => path));
    if (lines.every(isHeading)) {
      rmSync(copy, { force: true });
      continue;
    }
    registries.copies.set(copy, `${(source.format?.(lines) ?? lines).join("\n")}\n`);
    if (source.variable) registries.env[source.variable] = copy;
  }
  return registries;
}

/** The user's settings with their credentials, for lha's proxy alone. */
export interface UserRegistries {
  mirrors: URL[];
  npmrc: string;
  netrc: string;
  /** One that a package manager's settings name. */
  proxy: string | undefined;
  /** The files of authorities that they name. */
  certificates: string[];
}

const MIRROR_SETTING =
  /^[^=]*(registry|registry.server|index|index.url|find.links|disturl|GOPROXY|HF_ENDPOINT)\s*[=:]/i;

export function readUserRegistries(settings: Settings): UserRegistries {
  const { env } = settings;
  const read = ({ files }: PackageManager): string => files.map((path) => readIfAllowed(path ?? "")).join("\n");
  const managers = sources(settings);
  const npmrc = managers
    .filter(({ keys }) => keys === NPM_KEYS)
    .map(read)
    .join("")
    .replace(/\$\{(\w+)\??\}/g, (_, name: string) => env[name] ?? "");
  const lines = [
    ...managers.flatMap((manager) => settingsIn(manager.keys === NPM_KEYS ? npmrc : read(manager), manager.keys)),
    ...Object.entries(env).flatMap(([name, value]) =>
      MIRRORS.some((kind) => kind.test(name)) ? `${name}=${value}` : [],
    ),
  ];
  const addressesIn = (isWanted: RegExp): string[] =>
    lines.filter((line) => isWanted.test(line)).flatMap((line) => line.match(/https?:\/\/[^\s"',|]+/g) ?? []);
  return {
    mirrors: addressesIn(MIRROR_SETTING).flatMap((address) => URL.parse(address) ?? []),
    npmrc,
    netrc: readIfAllowed(netrcOf(settings)),
    proxy: addressesIn(OWN_PROXY).at(-1),
    certificates: lines.flatMap((line) => /^\w*?(?:cafile|cert|cainfo)\s*=\s*"?([^"]+)/i.exec(line)?.[1] ?? []),
  };
}

function netrcOf({ env, dirs }: Settings): string {
  return env.NETRC || join(dirs.home, ".netrc");
}

export function writeRegistries({ copies }: Registries): void {
  for (const [path, text] of copies) {
    if (readIfAllowed(path) === text) continue;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, text);
  }
}

function sources({ env, dirs: { home } }: Settings): PackageManager[] {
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
      copy: (area) => join(area.config, "npmrc"),
      variable: "npm_config_userconfig",
    },
    {
      files: ["/etc/pip.conf", join(home, ".pip/pip.conf"), join(config, "pip/pip.conf"), env.PIP_CONFIG_FILE],
      keys: PIP_KEYS,
      copy: (area) => join(area.config, "pip.conf"),
      variable: "PIP_CONFIG_FILE",
      format: asOneSection,
    },
    {
      files: [join(config, "go/env")],
      keys: "GO(PROXY|\\w*SUMDB|PRIVATE|FLAGS)",
      copy: (area) => join(area.config, "go.env"),
      variable: "GOENV",
    },
    // Cargo has no such variable, but looks in every folder above the project.
    {
      files: [join(env.CARGO_HOME || join(home, ".cargo"), "config.toml")],
      keys: "replace-with|registry|index|protocol|cainfo|proxy",
      copy: (area) => join(area.base, ".cargo/config.toml"),
    },
  ];
}

/** The headings of an INI or TOML file, and its settings whose names match `keys`. */
function settingsIn(text: string, keys: string): string[] {
  const allowed = new RegExp(`^(${keys})\\s*[=:]`, "i");
  const lines = text.replace(/\r?\n[ \t]+(?=[\w+]+:\/\/|[\w./-]+\s*$)/gm, " ").split(/\r?\n/);
  return lines.map((line) => line.trim()).filter((line) => isHeading(line) || allowed.test(line.replaceAll("_", "-")));
}

function safeLines(text: string, keys: string): string[] {
  return settingsIn(text, keys).map((line) => (OWN_PROXY.test(line) ? line : withoutLogin(line)));
}

/** pip refuses a file in which a section or a name comes twice. */
function asOneSection(lines: string[]): string[] {
  const byName = new Map(lines.filter((line) => !isHeading(line)).map((line) => [line.split(/[\s=:]/)[0], line]));
  return ["[global]", ...byName.values()];
}

function isHeading(line: string): boolean {
  return line.startsWith("[");
}
