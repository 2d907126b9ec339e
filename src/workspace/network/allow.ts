/** A host as an address spells it: in lower case, and in brackets if it is IPv6. */
export interface Target {
  host: string;
  port: number;
}

/** A line of `network.allow`. With no port, it admits any. */
export interface Entry {
  host: string;
  port?: number;
}

export const REGISTRIES = "registries";

const ENTRY = /^(\*\.)?([^\s:/@?#*\\[\]]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;
const HOST = /^([\w-]{1,63}(\.[\w-]{1,63}){0,20}|\[[\da-f:]+\])$/;
const LOCALHOST = ["localhost", "127.0.0.1", "[::1]"];

/** `undefined` if the text is no `host`, `*.host` or `host:port`. */
export function parseEntry(text: string): Entry | undefined {
  const [, star = "", name = "", digits] =
    ENTRY.exec(/^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(text) ? `[${text}]` : text) ?? [];
  const [host, port] = [canonicalHost(name), digits === undefined ? undefined : Number(digits)];
  if (!host || port === 0 || (port ?? 0) > 65_535 || (star && isAddress(host))) return undefined;
  return { host: star + host, port };
}

/** One spelling for `Example.COM.`, `bücher.example` and `0x7f.1`. `undefined` if it is no host. */
export function canonicalHost(name: string): string | undefined {
  const host = URL.parse(`http://${name.includes(":") && !name.startsWith("[") ? `[${name}]` : name}`)?.host;
  const bare = host?.replace(/\.$/, "");
  return bare && HOST.test(bare) && !/[/@?#\\]/.test(name) ? bare : undefined;
}

/** `*.host` admits every name beneath the host, and not the host itself. With no port, any will do. */
export function admits(entries: readonly Entry[], { host, port }: Entry): boolean {
  const fits = (pattern: string): boolean =>
    pattern.startsWith("*.")
      ? host.endsWith(pattern.slice(1))
      : pattern === host || (isLocalhost(pattern) && isLocalhost(host));
  return entries.some((entry) => (port === undefined || (entry.port ?? port) === port) && fits(entry.host));
}

export function targetOf(url: URL): Target {
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  return { host: canonicalHost(url.hostname) ?? url.hostname, port };
}

export function nameOf({ host, port }: Entry): string {
  return port === undefined ? host : `${host}:${port}`;
}

/** As a socket takes it. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}

export function isAddress(host: string): boolean {
  return /^(\[|[\d.]+$)/.test(host);
}

/** These three stand for each other. */
export function isLocalhost(host: string): boolean {
  return LOCALHOST.includes(host);
}

/** Whether a program means its own machine by it. */
export function isLoopback(host: string): boolean {
  return isLocalhost(host) || /\.localhost$|^127\.[\d.]+$|^0\.0\.0\.0$/.test(host);
}
