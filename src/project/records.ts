import { readFileSync } from "node:fs";
import { z } from "zod";
import { parseVersioned } from "../platform/json.ts";
import { FILES, idOfFile, listProjectFolder, type ProjectFiles, readProjectText } from "./layout.ts";

const RECORD_FORMAT = 2;
/** Only these need format 2, so that an earlier lha goes on reading a project that has none of them. */
const SINCE_FORMAT_2: readonly string[] = ["opened", "approved", "rejected", "undone", "changed"];

const count = z.number().nonnegative().default(0);

export const demotionSchema = z.object({ feature: z.string(), reason: z.string(), commits: z.array(z.string()) });
export type Demotion = z.infer<typeof demotionSchema>;

export const flakeSchema = z.object({ feature: z.string(), evidence: z.string() });
export type Flake = z.infer<typeof flakeSchema>;

export const timingSchema = z.object({ feature: z.string(), before_ms: z.number(), after_ms: z.number() });
export type Timing = z.infer<typeof timingSchema>;

/** How a check stood up to sabotage. `step` is the check's, from 1; `put_back` has a `file` in its place. */
export const strengthSchema = z.object({
  tried: z.number(),
  caught: z.number(),
  survived: z.array(
    z.object({
      kind: z.enum(["skip", "drop_writes", "vary_input", "put_back"]),
      step: z.number().optional(),
      file: z.string().optional(),
    }),
  ),
});
export type Strength = z.infer<typeof strengthSchema>;

/** A commit's source code. `duplicated` is the share of its lines that repeat others, from 0 to 1. */
const sizeSchema = z.object({
  files: z.number(),
  lines: z.number(),
  largest: z.object({ path: z.string(), lines: z.number() }),
  duplicated: z.number(),
});
export type Size = z.infer<typeof sizeSchema>;

/** A pull request on GitHub. It keeps its `branch` when later work takes the place of the first. */
const pullSchema = z.object({ number: z.int(), url: z.string(), branch: z.string() });
export type Pull = z.infer<typeof pullSchema>;

/** What one session did, or what a person decided. Every count and state in a project is derived from these. */
export const recordSchema = z.looseObject({
  format: z.literal([1, RECORD_FORMAT]),
  id: z.string(),
  /** The place in the project's history. Clocks differ between machines; this does not. */
  seq: z.number(),
  /** A `decision` is no session: it is a person's command, or the landing of work that was waiting. */
  kind: z.enum(["init", "add", "feature", "repair", "startup", "specialist", "decision"]),
  /** The specialist's role. */
  role: z.string().optional(),
  feature: z.string().optional(),
  /** A hash of the feature's description and steps at the time. */
  wording: z.string().optional(),
  /** Of a failed attempt: whether the plan said at the time that the feature passes. */
  claimed: z.boolean().optional(),
  outcome: z.enum([
    "passed", // The gate passed the feature, and it landed.
    "done", // A session with no feature of its own did its job.
    "failed", // A counted attempt.
    "interrupted", // Stopped early: only the spend counts. The resumed session rewrites the record.
    "waiting", // Verified work sits on `branch`.
    "conflict", // Waiting work no longer fits the branch, so the feature is open again. Not counted.
    "asked", // The feature waits for an answer to `question`.
    "split", // The feature now depends on the smaller ones in `added`.
    "answered", // `summary` holds a person's answer.
    "retried", // Clears the failures of `feature` (of all, without one), a skip, a wait and a stopped project.
    "skipped",
    "opened", // The work on `branch` is in the pull request `pull`.
    "approved", // The work on `branch` may land, as it is at `commit`.
    "rejected", // The work on `branch` is to be done again. `summary` says why.
    "undone", // The feature's code is reverted and its check dropped. `summary` says why.
    "changed", // `summary` is what a person wants changed in a feature that was passing.
  ]),
  started: z.string(),
  ended: z.string(),
  /** The commit that the work started from. */
  base: z.string().optional(),
  cost_usd: count,
  unpriced_tokens: count,
  usage: z.object({ input: count, output: count, cache_read: count, cache_write: count }).prefault({}),
  steps: count,
  summary: z.string().default(""),
  lessons: z.array(z.string()).default([]),
  /** Of a failed attempt: what went wrong, and what to do differently. */
  reflection: z.string().optional(),
  /** Of a failed attempt: the gate's last objection, and in plain words the check that the session had written. */
  objection: z.object({ rule: z.string(), detail: z.string() }).optional(),
  check: z.array(z.string()).optional(),
  question: z.string().optional(),
  /** Where the code of a failed or waiting session is kept. */
  branch: z.string().optional(),
  /** `review` waits for a person's merge; `edits` lands once it would overwrite nothing. */
  waits_for: z.enum(["review", "edits"]).optional(),
  /** Of a decision on waiting work: the commit that the person saw. */
  commit: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/)
    .optional(),
  pull: pullSchema.optional(),
  /** Of a rejection on GitHub: the ids of the reviews that asked for changes. */
  reviews: z.array(z.number()).optional(),
  /** Features that were found broken before the work began, with the commits since each last passed. */
  demoted: z.array(demotionSchema).optional(),
  /** Checks, of any feature, that were seen both to pass and to fail on one tree during the session. */
  flaky: z.array(flakeSchema).optional(),
  /** Of a repair: its job was to make the feature's flaky check steady. The feature was passing all along. */
  steadies: z.boolean().optional(),
  /** Changes to locked checks (`F001`) and flows (`flow setup`) that the reviewer accepted. */
  amendments: z.array(z.object({ target: z.string(), reason: z.string() })).optional(),
  verdict: z.object({ approve: z.boolean(), reason: z.string() }).optional(),
  strength: strengthSchema.optional(),
  /** Of a session that did not land: the steps that reviewers wrote for its feature, which bind the next attempt. */
  reviewer_checks: z.array(z.array(z.looseObject({}))).optional(),
  /** Of a specialist: it ran because the plan was complete. */
  at_end: z.boolean().optional(),
  /** Of `added`, the journeys that passed. */
  journeys: z.array(z.string()).optional(),
  /** How often the gate turned the work back. */
  rejections: z.number().optional(),
  /** Ids of the features that the session added. */
  added: z.array(z.string()).optional(),
  /** lha's own timing of a feature's check around a change. */
  timing: timingSchema.optional(),
  /** Of a landing: the code as it then stood. */
  size: sizeSchema.optional(),
  /** A fingerprint of the code and checks, given when every passing feature's check was seen to pass on them. */
  verified: z.string().optional(),
  /** Of work on a branch: that fingerprint as the gate passed it, which tells whether a person has changed it since. */
  judged: z.string().optional(),
});

export type SessionRecord = z.infer<typeof recordSchema>;

/** Of the sessions and decisions, those that leave something worth recalling. */
export function tellsSomething({ kind, outcome }: SessionRecord): boolean {
  return kind === "decision" ? outcome === "answered" : outcome !== "interrupted";
}

const MAX_RECORD_BYTES = 5e6;

/** The project's history, oldest first. */
export function readRecords(files: ProjectFiles): SessionRecord[] {
  const names = listProjectFolder(files, FILES.records).filter(idOfFile);
  // Compiling takes about as long as checking a few dozen records the plain way.
  const schema = names.length > 50 ? z.compile(recordSchema) : recordSchema;
  const records = names.flatMap((file) => {
    const name = `${FILES.records}/${file}`;
    const parsed = schema.safeParse(readAsWritten(files, name));
    if (parsed.success) return parsed.data;
    const text = readProjectText(files, name, MAX_RECORD_BYTES);
    return text === undefined ? [] : parseVersioned({ name, text }, recordSchema, RECORD_FORMAT);
  });
  return records.sort(inOrder);
}

/** The ids that have a stored check. The checks are not read: only running them needs that. */
export function readCheckIds(files: ProjectFiles): Set<string> {
  return new Set(listProjectFolder(files, FILES.checks).flatMap((file) => idOfFile(file) ?? []));
}

/** A record that comes after `records`. One of them with the same id is an earlier version, and does not count. */
export function makeRecord(
  records: SessionRecord[],
  fields: Partial<SessionRecord> & Pick<SessionRecord, "id" | "kind" | "outcome" | "started">,
): SessionRecord {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || value === "" || (Array.isArray(value) && value.length === 0);
  return recordSchema.parse({
    format: SINCE_FORMAT_2.includes(fields.outcome) ? RECORD_FORMAT : 1,
    seq: records.reduce((most, { id, seq }) => (id === fields.id ? most : Math.max(most, seq)), 0) + 1,
    ended: new Date().toISOString(),
    ...Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))),
  });
}

/** Two clones may give the same `seq`; then the clock decides, and at last the id, so that all agree. */
export function inOrder(a: SessionRecord, b: SessionRecord): number {
  const compare = (left: string, right: string): number => Number(left > right) - Number(left < right);
  return a.seq - b.seq || compare(a.ended, b.ended) || compare(a.id, b.id);
}

/** The quick way, for the thousands of records that no editor has touched. Any other is read again with care. */
function readAsWritten(files: ProjectFiles, path: string): unknown {
  try {
    return JSON.parse(typeof files === "string" ? readFileSync(`${files}/${path}`, "utf8") : String(files.get(path)));
  } catch {
    return undefined;
  }
}
