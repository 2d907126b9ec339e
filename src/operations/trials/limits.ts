import type { Settings } from "../../platform/settings.ts";
import type { Resource } from "../../workspace/confinement.ts";
import { countsApart, findCgroups } from "../../workspace/limits/kernel.ts";
import { assertKept, withTrial } from "./trial.ts";

/** Small limits, and a small load that passes each. */
const LOADS: Record<Resource, [limit: number, command: string]> = {
  memory_mb: [32, "node -e 'const held = Buffer.alloc(64e6, 1); setTimeout(() => held, 20_000)'"],
  processes: [8, "for n in {1..12}; do sleep 20 & done; wait"],
  disk_mb: [2, "head -c 3500000 /dev/urandom > filler; sleep 40"],
};

/** Sees a command ended for each of `resources`, and says by what means. */
export async function tryLimits(settings: Settings, resources: readonly Resource[]): Promise<string> {
  const isEnded = (resource: Resource): Promise<[string, boolean]> => {
    const [limit, command] = LOADS[resource];
    return withTrial(settings, { limits: { [resource]: limit } }, async ({ run }) => [
      `a command that passes limits.${resource} is not ended`,
      (await run(command)).exceeded?.includes(resource) ?? false,
    ]);
  };
  assertKept(Object.fromEntries(await Promise.all(resources.map(isEnded))));
  const watched = "a command that passed each was ended. lha looks four times a second";
  if (await findCgroups(settings.env)) return `${watched}, and a cgroup holds memory and processes back in between`;
  const hasOwnUsers = process.platform === "linux" && settings.sandbox !== "off";
  return `${watched}; with no cgroups here, nothing holds ${countsApart(hasOwnUsers) ? "memory" : "memory or processes"} back in between`;
}
