import type { SessionRecord } from "../records.ts";

const NUMBERED = /^([A-Za-z_-]{0,20})(\d{1,9})$/;

/** The ids that follow `ids` and `used`: F001, F002, … or in the plan's own pattern, such as US-004 after US-003. */
export function idsAfter(ids: readonly string[], used: readonly string[], count: number): string[] {
  const model = ids.find((id) => /^F\d{3,9}$/.test(id)) ?? ids.findLast((id) => NUMBERED.test(id)) ?? "F001";
  const [, prefix = "", digits = ""] = NUMBERED.exec(model) ?? [];
  const highest = [...ids, ...used].reduce((most, id) => {
    const match = NUMBERED.exec(id);
    return match?.[1] === prefix ? Math.max(most, Number(match[2])) : most;
  }, 0);
  return Array.from({ length: count }, (_, index) => prefix + String(highest + 1 + index).padStart(digits.length, "0"));
}

/** The features that have a past in the project, whether or not the plan still lists them. */
export function usedIds(records: readonly SessionRecord[], checks: ReadonlySet<string>): string[] {
  return [...new Set([...checks, ...records.flatMap(({ feature }) => feature ?? [])])];
}
