// What holds a command back between two looks of the watch. These bounds lie above the limits, so that the watch sees
// a command pass one, and can say why it was ended.
import { existsSync } from "node:fs";
import { release } from "node:os";
import { findProgram } from "../../platform/programs.ts";
import type { Env } from "../../platform/settings.ts";
import type { ResourceLimits } from "../confinement.ts";
import { SandboxProcess } from "../process.ts";
import { OWN_PROCESSES } from "./watch.ts";

/** What a command is started with, to run in a cgroup of its own. */
export type Cgroups = (limits: ResourceLimits) => string[];

const PROBE = { memory_mb: 1000, processes: 100 };
const PROBE_MS = 10_000;
const READ_OWN = 'cd "/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)" && echo $(cat memory.max pids.max)';

let granted: Promise<Cgroups | undefined> | undefined;

/** Cgroups belong to systemd where it runs, so lha asks it for them. It uses them only if a trial shows their limits. */
export function findCgroups(env: Env): Promise<Cgroups | undefined> {
  granted ??= (async () => {
    const isThere = ["/run/systemd/system", "/sys/fs/cgroup/cgroup.controllers"].every(existsSync);
    const program = isThere && findProgram("systemd-run", env);
    // From version 254, systemd-run can be told to leave a `$` alone. From 258, it must be.
    for (const flags of program ? [["--expand-environment=no"], []] : []) {
      const cgroups = scopes([program || "", ...flags], env);
      if (await bind(cgroups, env)) return cgroups;
    }
    return undefined;
  })();
  return granted;
}

/** Above MemoryHigh a command all but stands still. */
export function scopes(systemdRun: string[], { XDG_RUNTIME_DIR }: Env): Cgroups {
  const uid = process.getuid?.();
  const manager = [
    `XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR || `/run/user/${uid}`}`,
    ...systemdRun,
    uid ? "--user" : "--system",
  ];
  return ({ memory_mb: mb, processes }) => {
    const properties = [
      ...(mb ? [`MemoryHigh=${Math.ceil(mb * 1.25) + 64}M`, `MemoryMax=${2 * mb + 64}M`, "MemorySwapMax=0"] : []),
      ...(processes ? [`TasksMax=${mostTasks(processes)}`] : []),
    ];
    if (properties.length === 0) return [];
    return [
      ...["/usr/bin/env", ...manager, "--scope", "--quiet", "--collect", "--no-ask-password"],
      ...properties.map((property) => `--property=${property}`),
      ...["/usr/bin/env", "-u", "XDG_RUNTIME_DIR", "-u", "INVOCATION_ID"],
    ];
  };
}

/** Whether a command that is started so really has the limits. */
export async function bind(cgroups: Cgroups, { PATH }: Env): Promise<boolean> {
  const trial = new SandboxProcess({
    wrapper: cgroups(PROBE),
    command: READ_OWN,
    dir: "/",
    env: { PATH },
    linger: false,
  });
  const timer = setTimeout(() => void trial.stop(), PROBE_MS);
  await trial.exited;
  clearTimeout(timer);
  await trial.stop();
  return (
    trial.exitCode === 0 && trial.output === `${(2 * PROBE.memory_mb + 64) * 2 ** 20} ${mostTasks(PROBE.processes)}\n`
  );
}

/** Shell code that sets a command's rlimits, for good. One that is lower already stays. */
export function ulimits({ processes, disk_mb }: ResourceLimits, hasOwnUsers: boolean): string {
  const settings = [
    processes && countsApart(hasOwnUsers) && `-u ${mostTasks(processes)}`,
    disk_mb && `-f ${2 * disk_mb * 1024}`,
  ];
  return settings.map((setting) => (setting ? `ulimit ${setting} 2>/dev/null; ` : "")).join("");
}

/** From Linux 5.14, a user namespace's processes are counted apart from the user's others. Root's are never counted. */
export function countsApart(hasOwnUsers: boolean): boolean {
  return hasOwnUsers && process.getuid?.() !== 0 && release().localeCompare("5.14", "en", { numeric: true }) >= 0;
}

function mostTasks(processes: number): number {
  return 2 * (processes + OWN_PROCESSES);
}
