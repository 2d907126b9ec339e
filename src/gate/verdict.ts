import { hash } from "node:crypto";
import { z } from "zod";
import { savedStepsSchema } from "../checks/schema.ts";
import { type Config, firstConfig, parseConfig, readConfig } from "../project/config.ts";
import type { ProjectFiles } from "../project/layout.ts";
import { readPlan } from "../project/plan/plan.ts";
import { type Demotion, flakeSchema, strengthSchema, timingSchema } from "../project/records.ts";
import { confinementOf, hashedPart } from "../workspace/confinement.ts";
import type { Candidate } from "./candidate.ts";

export const RULES = {
  1: "The check fails without the change",
  2: "The check passes twice",
  3: "What passed still passes",
  4: "The commit is sound",
  5: "The reviewer agrees",
} as const;

/** What the gate judges by, besides the checks in the commits. */
export interface Criteria {
  config: Pick<Config, "app" | "checks" | "test" | "reviewer" | "copy" | "network" | "limits" | "hide">;
  /** The features whose checks must go on passing, in the plan's order. */
  passing: string[];
}

const screenshotSchema = z.object({ png: z.base64(), claim: z.string().optional(), user: z.string().optional() });
export type Screenshot = z.infer<typeof screenshotSchema>;

const failureSchema = z.object({ kind: z.enum(["check", "command"]), name: z.string(), evidence: z.string() });

export const ruleResultSchema = z.object({
  rule: z.literal([1, 2, 3, 4, 5]),
  ok: z.boolean(),
  /** For a rejection, the evidence that goes back to the model. */
  detail: z.string(),
  ms: z.number().default(0),
  screenshots: z.array(screenshotSchema).optional(),
  /** What the reviewer should know. */
  warnings: z.array(z.string()).optional(),
  /** Of rule 3: what fails on both commits. */
  excused: z.array(failureSchema).optional(),
  /** Of rule 3: the checks that both passed and failed on the candidate, through no fault of its own. */
  flaky: z.array(flakeSchema).optional(),
});
export type RuleResult = z.infer<typeof ruleResultSchema>;

/** What a rule finds, before the gate has numbered and timed it. */
export type RuleFinding = Omit<RuleResult, "rule" | "ms">;

export const verdictSchema = z.object({
  passed: z.boolean(),
  /** Rule 3 is yet to be applied, so nothing may land on this verdict. */
  deferred: z.boolean().default(false),
  /** The fingerprints of the two trees that it is about, and of the criteria. It says nothing of any others. */
  base: z.string(),
  candidate: z.string(),
  criteria: z.string(),
  /** The rules that applied, in the order of their results. Only the last can have failed. */
  rules: z.array(ruleResultSchema),
  /** Every passing feature's check was seen to pass on the candidate. */
  complete: z.boolean(),
  amendments: z.array(z.object({ target: z.string(), reason: z.string() })),
  timing: timingSchema.optional(),
  strength: strengthSchema.optional(),
  /** Findings for the coder, in place of a review. The work has then neither passed nor been rejected. */
  advice: z.array(z.string()).optional(),
  /** Steps that the reviewer wrote, and the candidate's commit with them. It is that one which the verdict is about. */
  extended: z.object({ steps: savedStepsSchema, commit: z.string() }).optional(),
});
export type Verdict = z.infer<typeof verdictSchema>;

/** The criteria of the commit that has these state files. A new project brings the settings that the user left open. */
export function criteriaOf(
  files: ProjectFiles,
  { setup }: Pick<Candidate, "setup">,
  demoted: readonly Demotion[],
): Criteria {
  if (setup) return { config: parseConfig(firstConfig(files, "new", setup)), passing: [] };
  const passing = readPlan(files).features.filter(
    ({ id, passes }) => passes && !demoted.some(({ feature }) => feature === id),
  );
  return { config: readConfig(files), passing: passing.map(({ id }) => id) };
}

export function digestOf({ config, passing }: Criteria): string {
  const { app, checks, test, reviewer, copy } = config;
  const parts = [app, checks, test, reviewer, copy, passing.toSorted(), ...hashedPart(confinementOf(config))];
  return hash("sha256", JSON.stringify(parts)).slice(0, 16);
}

/** The candidate that a verdict is about. */
export function asJudged(candidate: Candidate, { extended }: Verdict): Candidate {
  return extended ? { ...candidate, commit: extended.commit } : candidate;
}

export function isComplete(rules: readonly RuleResult[]): boolean {
  return rules.some(({ rule, ok, excused = [] }) => rule === 3 && ok && excused.every(({ kind }) => kind !== "check"));
}

/** Why the gate said no, in words for the model. */
export function describeRejection({ rules }: Pick<Verdict, "rules">): string {
  const failed = rules.filter(({ ok }) => !ok);
  return failed.map(({ rule, detail }) => `Rule ${rule} (${RULES[rule]}) is not met.\n${detail}`).join("\n");
}

export function screenshotOf(image: Uint8Array, claim?: string, user?: string): Screenshot {
  return { png: Buffer.from(image).toString("base64"), claim, user };
}

export function imageOf({ png }: Screenshot): Buffer {
  return Buffer.from(png, "base64");
}
