import { unescape as percentDecoded } from "node:querystring";
import type { Env } from "../../platform/settings.ts";
import type { UserRegistries } from "../confine/environment.ts";
import { isLoopback } from "./allow.ts";

/** The user's login to a private registry. */
export interface Login {
  /** It is good for the addresses that start with this. */
  base: URL;
  /** The value of the Authorization header. */
  header: string;
}

const NPM_SETTING = /^(?:npm_config_)?(\/\/\S+?):(_authToken|_auth|_password|username)\s*=\s*(["']?)(.+?)\3\s*$/gim;
const NETRC_ENTRY = /\bmachine\s+(\S+)\s+login\s+(\S+)\s+password\s+(\S+)/g;
/** npm's own API, and Artifactory's, which answer with the account's details or the login itself. */
const ACCOUNT_PATH = /^(-\/(?!v1\/search|package\/|npm\/v1\/(keys|attestations))|auth\/(?!-\/))/i;

/** From npm's settings, from the addresses of mirrors, and from .netrc for a mirror. The most specific comes first. */
export function readLogins(env: Env, { mirrors, npmrc, netrc }: UserRegistries): Login[] {
  const machines = [...netrc.matchAll(NETRC_ENTRY)];
  const ofMirrors = mirrors.flatMap((url): Login[] => {
    const [, , user, password] = url.username
      ? ["", "", percentDecoded(url.username), percentDecoded(url.password)]
      : (machines.find(([, host]) => host === url.hostname || host === url.host) ?? []);
    // A Python index keeps its files beside `simple`.
    const base = new URL(url.origin + url.pathname.replace(/(\/\+?simple)?\/*$/, "/"));
    return user === undefined ? [] : [{ base, header: basic(user, password) }];
  });
  return [...npmLogins(env, npmrc, mirrors), ...ofMirrors].sort((a, b) => b.base.href.length - a.base.href.length);
}

/** The login that goes with a request, if that only reads packages. */
export function loginFor(logins: readonly Login[], method: string | undefined, url: URL): Login | undefined {
  const login = logins.find(({ base }) => url.href.startsWith(base.href));
  if (!login || (method !== "GET" && method !== "HEAD")) return undefined;
  const path = percentDecoded(url.pathname.slice(login.base.pathname.length));
  // A server might find its way out of `base` in any of these.
  const isDevious = /(^|\/)\.\.?(\/|$)|^\/|\/\/|[\\;%]/.test(path);
  return isDevious || ACCOUNT_PATH.test(path) || url.searchParams.has("_method") ? undefined : login;
}

function npmLogins(env: Env, npmrc: string, mirrors: readonly URL[]): Login[] {
  const variables = Object.entries(env).flatMap(([name, value]) =>
    /^npm_config_/i.test(name) ? `${name}=${value}` : [],
  );
  const text = [npmrc, ...variables].join("\n");
  const places = new Map<string, Record<string, string>>();
  for (const [, place = "", key = "", , value = ""] of text.matchAll(NPM_SETTING))
    places.set(place, { ...places.get(place), [key.toLowerCase()]: value });

  return [...places].flatMap(([place, { _authtoken, _auth, username, _password = "" }]) => {
    const header =
      (_authtoken && `Bearer ${_authtoken}`) ||
      (_auth && `Basic ${_auth}`) ||
      (username && basic(username, Buffer.from(_password, "base64").toString()));
    const [secure, plain] = ["https:", "http:"].map((scheme) => URL.parse(scheme + place.replace(/\/*$/, "/")));
    if (!header || !secure || !plain) return [];
    // The setting names no scheme. A login travels in the clear only where the user has chosen that.
    const named = [secure, plain].find(({ origin }) => mirrors.some((mirror) => mirror.origin === origin));
    return [{ base: named ?? (isLoopback(plain.hostname) ? plain : secure), header }];
  });
}

function basic(user: string, password = ""): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}
