import { posix } from "node:path";
import { z } from "zod";
import type { Settings } from "../platform/settings.ts";
import { parseEntry, REGISTRIES } from "./network/allow.ts";

const entry = z
  .string()
  .trim()
  .toLowerCase()
  .refine(parseEntry, {
    error: `expected "${REGISTRIES}", or a host as in example.com, *.example.com or localhost:5432`,
  });

/** The config's `network`. `false` leaves it open, as no key does, and keeps `init` from closing it. */
export const networkSchema = z
  .union([z.literal(false), z.strictObject({ allow: z.array(entry).default([]) })])
  .optional();

/** The config's `hide`: files and folders, from the project's. */
export const hideSchema = z
  .array(
    z
      .string()
      .transform((path) => posix.normalize(path.trim()).replace(/\/(\*\*)?$/, ""))
      .refine((path) => !/[*?]|^\/|^$|(^|\/)\.(\.|git|lha)?$/.test(path), {
        error: "expected the path of a file or a folder in the repository, with no wildcard",
      }),
  )
  .default([]);

/** The part of the config's `limits` that bounds one command, or one instance of the app, with all that it starts. */
export const resourceFields = {
  memory_mb: z.int().positive().optional(),
  processes: z.int().positive().optional(),
  /** The size of the folders that it can write to. */
  disk_mb: z.int().positive().optional(),
};

export type Resource = keyof typeof resourceFields;
export type ResourceLimits = Partial<Record<Resource, number>>;

/** What a config asks of the sandbox. Whatever is missing is unbounded. */
export interface Confinement {
  allow?: string[];
  limits?: ResourceLimits;
  hide?: string[];
}

export interface ConfinementConfig {
  network?: z.infer<typeof networkSchema>;
  limits: ResourceLimits;
  hide?: string[];
}

/** What `init` writes. */
export const FIRST_CONFINEMENT = {
  network: { allow: [REGISTRIES] },
  limits: { memory_mb: 8192, processes: 4096, disk_mb: 20_480 },
};

/** The same, as settings that each give way to the user's. */
export const FIRST_SETTINGS: [path: string[], value: unknown][] = [
  [["network"], FIRST_CONFINEMENT.network],
  ...Object.entries(FIRST_CONFINEMENT.limits).map(([name, value]): [string[], number] => [["limits", name], value]),
];

/** It leaves out the budget, so that a change to that costs no build and no verdict. */
export function confinementOf({ network, limits, hide = [] }: ConfinementConfig): Confinement {
  const { memory_mb, processes, disk_mb } = limits;
  return {
    ...(hide.length > 0 && { hide }),
    ...(network && { allow: network.allow }),
    ...((memory_mb ?? processes ?? disk_mb) && { limits: { memory_mb, processes, disk_mb } }),
  };
}

/** Without a sandbox, nothing can close it. */
export function isClosed({ network }: Pick<ConfinementConfig, "network">, settings: Settings): boolean {
  return Boolean(network) && settings.sandbox !== "off";
}

/** Whether each instance of the app has its ports to itself. */
export function hasOwnLoopback(config: Pick<ConfinementConfig, "network">, settings: Settings): boolean {
  return isClosed(config, settings) && process.platform === "linux";
}

/** For a hash, which stays as it was for a project that asks for nothing. */
export function hashedPart(confinement: Confinement = {}): Confinement[] {
  return confinement.allow || confinement.limits || confinement.hide ? [confinement] : [];
}
