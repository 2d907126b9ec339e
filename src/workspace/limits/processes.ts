import { execFile } from "node:child_process";
import { readdirSync, statfsSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { readIfAllowed } from "../folders.ts";

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** What it has in memory, shared or not. Only `ps` tells it at no cost. */
  residentKb?: number;
}

export interface Usage {
  /** On Linux a thread counts as one, as it does for the kernel. */
  processes: number;
  memoryKb: number;
}

/** A sandbox's own folders that lie in memory. */
const IN_MEMORY = ["/dev", "/run", "/var/tmp"];
const TMPFS = 0x01021994;

export async function listProcesses(): Promise<ProcessEntry[]> {
  return process.platform === "linux" ? readProcesses() : askPs();
}

/** Linux only. */
export function readProcesses(): ProcessEntry[] {
  return readdirSync("/proc").flatMap((name) => {
    const stat = /^\d+$/.test(name) && readIfAllowed(`/proc/${name}/stat`);
    if (!stat) return [];
    const [, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 3);
    return { pid: Number(name), parent: Number(parent), group: Number(group) };
  });
}

export async function askPs(): Promise<ProcessEntry[]> {
  const columns = ["pid", "ppid", "pgid", "rss"].flatMap((name) => ["-o", `${name}=`]);
  const { stdout } = await promisify(execFile)("/bin/ps", ["-A", ...columns], { env: {}, maxBuffer: 1e8 });
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+)/gm)].map((row) => {
    const [, pid = 0, parent = 0, group = 0, residentKb] = row.map(Number);
    return { pid, parent, group, residentKb };
  });
}

/** `root` and what descends from it. By process group too: a server that its script left behind has lost its parent. */
export function familyOf(root: number, all: readonly ProcessEntry[]): ProcessEntry[] {
  const below = new Map<number, ProcessEntry[]>();
  for (const entry of all) {
    for (const above of [entry.parent, entry.group]) (below.get(above) ?? below.set(above, []).get(above))?.push(entry);
  }
  const found = new Set(all.filter(({ pid }) => pid === root));
  for (const { pid } of found) for (const entry of below.get(pid) ?? []) found.add(entry);
  return [...found];
}

/** Above `exactFromKb`, pages that processes share are counted once, which takes much longer. */
export function usageOf(family: readonly ProcessEntry[], exactFromKb: number): Usage {
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  if (family.some(({ residentKb }) => residentKb !== undefined))
    return { processes: family.length, memoryKb: sum(family.map(({ residentKb = 0 }) => residentKb)) };

  const total = (texts: string[], names: string): number =>
    sum([...texts.join("").matchAll(new RegExp(`^(?:${names}):\\s*(\\d+)`, "gm"))].map(([, value]) => Number(value)));
  const filesKb = sum(IN_MEMORY.map((folder) => filledKb(family.at(-1)?.pid, folder)));
  // A mapped file in memory shows in both figures.
  const memoryIn = (texts: string[]): number =>
    total(texts, "RssAnon|VmSwap|Pss_Anon|SwapPss") + Math.max(filesKb, total(texts, "RssShmem|Pss_Shmem"));
  const statuses = family.map(({ pid }) => readIfAllowed(`/proc/${pid}/status`));
  const exactly = ({ pid }: ProcessEntry): string => {
    const shares = readIfAllowed(`/proc/${pid}/smaps_rollup`);
    return shares.includes("Pss_Anon") ? shares : readIfAllowed(`/proc/${pid}/status`);
  };
  const roughKb = memoryIn(statuses);
  return {
    processes: total(statuses, "Threads"),
    memoryKb: roughKb > exactFromKb ? memoryIn(family.map(exactly)) : roughKb,
  };
}

function filledKb(pid: number | undefined, folder: string): number {
  try {
    const inside = `/proc/${pid}/root${folder}`;
    const { type, blocks, bfree, bsize } = statfsSync(inside);
    return type === TMPFS && statSync(inside).dev !== statSync(folder).dev ? ((blocks - bfree) * bsize) / 1024 : 0;
  } catch {
    // The process has ended, or its sandbox is still being laid out.
    return 0;
  }
}
