import type { LookupFunction } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env, Settings } from "../../platform/settings.ts";
import { readUserRegistries, type UserRegistries } from "../confine/environment.ts";
import { addressesOf, isPrivate, pinnedTo } from "./addresses.ts";
import {
  admits,
  canonicalHost,
  type Entry,
  isAddress,
  isLocalhost,
  isLoopback,
  nameOf,
  parseEntry,
  REGISTRIES,
  type Target,
  targetOf,
} from "./allow.ts";
import { type Login, readLogins } from "./logins.ts";
import type { Refusal } from "./refusals.ts";
import { trustedBy } from "./trust.ts";

/** How an admitted connection leaves: through the user's own proxy, or straight to the addresses that were admitted. */
export interface Route {
  upstream?: string;
  lookup?: LookupFunction;
}

const USUAL_REGISTRIES = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"],
  // node-gyp fetches Node's headers there.
  "nodejs.org",
  ...["pypi.org", "files.pythonhosted.org"],
  ...["crates.io", "index.crates.io", "static.crates.io"],
  ...["proxy.golang.org", "sum.golang.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
  ...["rubygems.org", "index.rubygems.org", "repo.packagist.org", "api.nuget.org"],
];

/** Behind a proxy, the machine's own resolver may never answer for the outside. */
const LOOKUP_MS = 1500;

/** Decides where a closed network may lead. It reads the config's list and the user's settings, and no project's files. */
export class Egress {
  /** Those for admitted hosts. */
  readonly logins: Login[];
  readonly #entries: Entry[];
  /** The user's own settings name them, and most lie on a private network. */
  readonly #mirrors: Entry[];
  readonly #env: Env;
  readonly #user: UserRegistries;
  #trusted: string[] | undefined;

  constructor(allow: readonly string[], settings: Settings) {
    const [{ env }, user] = [settings, readUserRegistries(settings)];
    const hasRegistries = allow.includes(REGISTRIES);
    this.#mirrors = hasRegistries ? user.mirrors.map(targetOf) : [];
    this.#entries = [
      ...allow.flatMap((text) => (text !== REGISTRIES && parseEntry(text)) || []),
      ...(hasRegistries ? USUAL_REGISTRIES.map((host) => ({ host, port: 443 })) : []),
      ...this.#mirrors,
    ];
    this.#env = env;
    this.#user = user;
    this.logins = readLogins(env, user).filter(({ base }) => admits(this.#entries, targetOf(base)));
  }

  /** The authorities by which a private registry is recognised. */
  get trusted(): string[] {
    this.#trusted ??= trustedBy(this.#env, this.#user.certificates);
    return this.#trusted;
  }

  /** The listed ports of the user's own loopback. */
  get localPorts(): number[] {
    return [...new Set(this.#entries.flatMap(({ host, port }) => (isLocalhost(host) && port) || []))];
  }

  get admitsAllLocalPorts(): boolean {
    return this.#entries.some(({ host, port }) => isLocalhost(host) && port === undefined);
  }

  /** Those that are listed for a host. For an entry with none, the web's. */
  portsOf(host: string): number[] {
    return [...new Set(this.#entries.flatMap((entry) => (admits([entry], { host }) ? (entry.port ?? [443, 80]) : [])))];
  }

  /** A name that is not listed is never looked up, as the look-up would itself carry a message out. */
  async route(target: Target, isSecure: boolean): Promise<Route | Refusal> {
    const { host, port } = target;
    if (!admits(this.#entries, target)) {
      const isWeb = (port === 443 || port === 80) && !isAddress(host) && !isLoopback(host);
      return { target: nameOf(target), add: isWeb ? host : nameOf(target) };
    }
    const upstream = this.#upstreamFor(target, isSecure);
    const found = addressesOf(host);
    const addresses = await (upstream
      ? Promise.race([found.catch(() => []), sleep(LOOKUP_MS, [], { ref: false })])
      : found);
    const listingOf = (address: string): Target => ({ host: canonicalHost(address) ?? address, port });
    const isOpen = (address: string): boolean =>
      !isPrivate(address) || admits(this.#entries, listingOf(address)) || admits(this.#mirrors, target);
    const [open, closed] = [addresses.filter(isOpen), addresses.find((address) => !isOpen(address))];
    // The user's proxy picks among the addresses itself.
    if (closed && (upstream || open.length === 0))
      return { target: nameOf(target), add: nameOf(listingOf(closed)), isPrivate: true };
    return upstream ? { upstream } : { lookup: pinnedTo(open) };
  }

  #upstreamFor({ host, port }: Target, isSecure: boolean): string | undefined {
    const read = (name: string): string | undefined => this.#env[name] || this.#env[name.toUpperCase()];
    const proxy = (isSecure && read("https_proxy")) || read("http_proxy") || read("all_proxy") || this.#user.proxy;
    const direct = (read("no_proxy") ?? "").split(/[\s,]+/).map((name) => name.replace(/^\*?\./, ""));
    const exempt = direct.flatMap((name) => [name, `*.${name}`]).flatMap((name) => parseEntry(name) ?? []);
    if (!proxy || isLoopback(host) || direct.includes("*") || admits(exempt, { host, port })) return undefined;
    return proxy.includes("://") ? proxy : `http://${proxy}`;
  }
}
