import { formatJson } from "../../src/platform/json.ts";
import { checkPath, recordPath } from "../../src/project/layout.ts";
import { parsePlan } from "../../src/project/plan/plan.ts";
import { readProject } from "../../src/project/project.ts";
import type { SessionRecord } from "../../src/project/records.ts";
import { makeRecord } from "../../src/project/records.ts";
import { scratch } from "../support/scratch.ts";

export function feature(id: string, fields: object = {}) {
  return { id, category: "functional", description: `Feature ${id}`, steps: ["Try it"], passes: false, ...fields };
}

/** The plan that a feature_list.json with this text or value gives. */
export function planOf(content: unknown) {
  return parsePlan({ name: "feature_list.json", text: typeof content === "string" ? content : formatJson(content) });
}

export type Entry = Partial<SessionRecord> & Pick<SessionRecord, "outcome">;

const DECISIONS = ["retried", "skipped", "answered"];

/** Records in the given order, ten minutes long and an hour apart. */
export function history(entries: Entry[]) {
  return entries.map((entry, index) => {
    const start = Date.UTC(2026, 0, 1, index);
    return makeRecord([], {
      id: `s${index + 1}`,
      seq: index + 1,
      kind: DECISIONS.includes(entry.outcome) ? "decision" : "feature",
      started: new Date(start).toISOString(),
      ended: new Date(start + 600_000).toISOString(),
      ...entry,
    });
  });
}

export interface Contents {
  features: object[];
  records?: Entry[];
  checks?: string[];
  config?: object;
}

export function projectDir({ features, records = [], checks = [], config }: Contents) {
  const check = formatJson({ steps: [{ expect: "title", contains: "App" }] });
  return scratch({
    "feature_list.json": formatJson(features),
    ...(config && { ".lha/config.json": formatJson(config) }),
    ...Object.fromEntries(checks.map((id) => [checkPath(id), check])),
    ...Object.fromEntries(history(records).map((record) => [recordPath(record.id), formatJson(record)])),
  });
}

export function projectOf(contents: Contents) {
  return readProject(projectDir(contents));
}
