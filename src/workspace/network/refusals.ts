import { lstatSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../platform/settings.ts";
import { placeName, readIfAllowed } from "../folders.ts";
import { admits, parseEntry } from "./allow.ts";

export interface Refusal {
  /** The host and the port that were asked for. */
  target: string;
  /** The entry of `network.allow` that would admit it. */
  add: string;
  /** Its name is listed, but leads to the private address in `add`. */
  isPrivate?: boolean;
}

const FILE = "refused.json";
const FORMAT = 1;
const KEPT = 50;
const NAMED = 8;

/** For the model. */
export function describeRefusals(refusals: readonly Refusal[]): string {
  const all = new Set(
    refusals.map(({ target, add, isPrivate }) => (isPrivate ? `${target} (at the private address ${add})` : target)),
  );
  const named = [...all].slice(0, NAMED).join(", ") + (all.size > NAMED ? ` and ${all.size - NAMED} more` : "");
  return `The network is closed, and lha refused ${named}. Only a person can allow a host, under network.allow in .lha/config.json. Do without it, or say that you need it.`;
}

/** Notes it in the project's folder among the workspaces. A note that is lost costs only the line in `lha status`. */
export function saveRefusal(folder: string, refusal: Refusal): void {
  const earlier = savedIn(folder);
  const isSame = ({ target, add }: Refusal): boolean => target === refusal.target && add === refusal.add;
  if (earlier.some(isSame)) return;
  const draft = join(folder, `${FILE}.${process.pid}`);
  try {
    writeFileSync(draft, JSON.stringify({ format: FORMAT, refused: [refusal, ...earlier].slice(0, KEPT) }));
    renameSync(draft, join(folder, FILE));
  } catch {
    // The disk is full, or the folder has been deleted.
  }
}

/** What the project's commands and pages were refused on this machine and `allow` still lacks, newest first. */
export function refusedHosts(dir: string, { dirs }: Settings, allow: readonly string[] | undefined): Refusal[] {
  if (!allow) return [];
  const folder = join(dirs.work, placeName(realpathSync(dir)));
  const entries = allow.flatMap((text) => parseEntry(text) ?? []);
  const isLacking = ({ target, add, isPrivate }: Refusal): boolean => {
    const needed = parseEntry(isPrivate ? add : target);
    return needed !== undefined && !admits(entries, needed);
  };
  return savedIn(folder).filter(isLacking);
}

/** For a person: the hosts, and the line that would admit them. */
export function refusalLines(refused: readonly Refusal[], allow: readonly string[] = []): string[] {
  if (refused.length === 0) return [];
  const shown = refused.slice(0, NAMED);
  const entries = [...new Set([...allow, ...shown.map(({ add }) => add)])].map((entry) => JSON.stringify(entry));
  return [
    ...shown.map(({ target, add, isPrivate }) => (isPrivate ? `${target}, at the private address ${add}` : target)),
    ...(refused.length > NAMED ? [`… and ${refused.length - NAMED} more: see lha status --json`] : []),
    `Add those that you trust to .lha/config.json: "network": {"allow": [${entries.join(", ")}]}`,
  ];
}

/** Without a schema, which `lha status` would have to load. Another user's folder could suggest hosts of theirs. */
function savedIn(folder: string): Refusal[] {
  try {
    if (lstatSync(folder).uid !== process.getuid?.()) return [];
    const { format, refused } = JSON.parse(readIfAllowed(join(folder, FILE))) as { format: number; refused: Refusal[] };
    return format === FORMAT
      ? refused.filter(({ target, add }) => parseEntry(target.trim()) && parseEntry(add.trim()))
      : [];
  } catch {
    return [];
  }
}
