import { setTimeout as sleep } from "node:timers/promises";
import type { Resource, ResourceLimits } from "../confinement.ts";
import type { SandboxProcess } from "../process.ts";
import type { DiskGauge } from "./disk.ts";
import { familyOf, listProcesses, type ProcessEntry, usageOf } from "./processes.ts";

const PAUSE_MS = 250;
/** The supervisor's and the sandbox's own. */
export const OWN_PROCESSES = 5;

const ADVICE: Record<Resource, (limit?: number) => string> = {
  memory_mb: (limit) => `it used more than ${limit} MB of memory`,
  processes: (limit) => `it ran more than ${limit} processes and threads at once`,
  disk_mb: (limit) => `its folders, with /tmp and the package cache, grew beyond ${limit} MB. Delete what it wrote`,
};

/** One look at the machine's processes serves every command that is being watched. */
let nextLook: Promise<ProcessEntry[]> | undefined;
let watched = 0;

/** Ends the command if it passes a limit. Gives what to call once it has gone, for a last look at the disk. */
export function watch(child: SandboxProcess, limits: ResourceLimits, disk: DiskGauge | undefined): () => Promise<void> {
  const end = (resource: Resource): void =>
    child.abort(
      `lha ended the command: ${ADVICE[resource](limits[resource])}. Only a person can raise limits.${resource} in .lha/config.json.`,
    );
  const checkDisk = async (isLast: boolean): Promise<void> => {
    if (await disk?.isOver(isLast)) end("disk_mb");
  };
  const follow = async (pid: number): Promise<void> => {
    const { memory_mb = Number.POSITIVE_INFINITY, processes = Number.POSITIVE_INFINITY } = limits;
    for (let all = await look(); child.alive; all = await look()) {
      const usage = usageOf(familyOf(pid, all), memory_mb * 1024);
      if (usage.processes - OWN_PROCESSES > processes) end("processes");
      if (usage.memoryKb > memory_mb * 1024) end("memory_mb");
      void checkDisk(false);
    }
  };
  watched++;
  if (child.pid) void follow(child.pid);
  return () => {
    watched--;
    return checkDisk(true);
  };
}

/** A machine that has run out of processes cannot start `ps`, and is asked again the next time. */
function look(): Promise<ProcessEntry[]> {
  nextLook ??= sleep(PAUSE_MS, undefined, { ref: false })
    .then(() => (watched > 0 ? listProcesses() : []))
    .catch(() => [])
    .finally(() => {
      nextLook = undefined;
    });
  return nextLook;
}
