import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Env, Settings } from "../../platform/settings.ts";
import type { ResourceLimits } from "../confinement.ts";
import type { Area } from "../folders.ts";
import { RESOLVER } from "../network/namespace.ts";
import type { NetworkOptions } from "../network/network.ts";
import { trustSettings } from "../network/trust.ts";
import { type Confiner, findConfiner } from "./confiner.ts";
import { inheritedEnv, type Registries, readRegistries } from "./environment.ts";
import { type Access, type Policy, policyFor } from "./policy.ts";

/** What a project's config adds to the sandbox. */
export interface Bounds {
  /** Without it, the network is open. */
  network?: NetworkOptions;
  limits?: ResourceLimits;
  /** Files and folders with the user's signing keys. */
  keys?: string[];
  /** Git's objects would give away the files that the checkout leaves out. */
  hidesHistory?: boolean;
}

/** A checkout's folders. */
export interface Mounts {
  real: Area;
  /** As commands see them. */
  seen: Area;
  /** Of a copy: the checkout, to which the paths that its build wrote down still lead. */
  original?: Area;
}

/** What is the same for every command of a sandbox. */
export interface Setup {
  confiner?: Confiner;
  policy: Policy;
  registries: Registries;
  env: Env;
  /** For a command in a closed network. */
  resolvConf: string;
}

/** How one command's folders differ from the checkout's. */
export interface FolderOptions {
  /** The checkout cannot be written; `scratch` and /tmp still can. */
  readOnly?: boolean;
  /** An app's folders, which take the place of the checkout's own /tmp and `scratch`. */
  folders?: { data: string; tmp: string };
  /** More folders of lha's that the command may read. */
  readable?: string[];
  /** A folder that takes whatever the command writes to the checkout, if `canLayer`. One command at a time may use it. */
  layer?: string;
}

/** The folders that a build fills. */
export const BUILT = ["tree", "home", "cache"] as const;

export async function setUp(settings: Settings, mounts: Mounts, userRoot: string, bounds: Bounds): Promise<Setup> {
  const { real, seen, original } = mounts;
  const egress = bounds.network?.egress;
  const registries = readRegistries(settings, seen, egress !== undefined);
  const env = inheritedEnv(settings, egress !== undefined);
  const values = [...Object.values({ ...env, PATH: "" }), ...registries.copies.values()].join("\n");
  const mentioned = [...values.matchAll(/(?:^|=\s*"?|file:\/\/)(\/[^"\n]+)/gm)].flatMap(([, path]) => path ?? []);
  const policy = policyFor(settings, userRoot, env, mentioned, [...registries.secretFiles, ...(bounds.keys ?? [])]);
  if (bounds.hidesHistory && existsSync(join(real.tree, ".git/objects")))
    for (const { tree } of [seen, original ?? []].flat()) policy.hidden.push(join(tree, ".git/objects"));
  const resolvConf = join(seen.config, "resolv.conf");
  if (egress) registries.copies.set(resolvConf, `nameserver ${RESOLVER}\nsearch .\n`);
  if (egress?.logins.some(({ base }) => base.protocol === "https:")) {
    const { files, variables } = await trustSettings(egress.trusted, env, seen.config);
    for (const [path, text] of files) registries.copies.set(path, text);
    Object.assign(env, variables);
  }
  return { confiner: findConfiner(settings), policy, registries, env: { ...env, ...registries.env }, resolvConf };
}

export function accessFor({ real, seen, original }: Mounts, { registries }: Setup, options: FolderOptions): Access {
  const { folders, readOnly, layer, readable = [] } = options;
  const own = BUILT.map((name) => seen[name]);
  const git = join(seen.tree, ".git");
  return {
    writable: [folders?.data ?? real.scratch, ...(readOnly ? [] : own)],
    readable: [
      git,
      ...[...registries.copies.keys()].map(dirname),
      ...readable,
      ...(readOnly ? own : []),
      ...BUILT.flatMap((name) => original?.[name] ?? []),
    ],
    tmp: folders?.tmp ?? real.tmp,
    origins: new Map([[git, join(real.tree, ".git")], ...BUILT.map((name) => [seen[name], real[name]] as const)]),
    layers: new Map(layer ? BUILT.map((name) => [seen[name], join(layer, name)]) : []),
  };
}
