import { z } from "zod";
import { savedStepsSchema } from "../checks/schema.ts";
import { additionSchema } from "../tools/session/draft.ts";
import { setupSchema } from "../tools/session/endings.ts";

/** What a session offers. Nothing in it is taken on trust: the gate reads the code and the checks from the commits. */
export const candidateSchema = z.object({
  kind: z.enum(["init", "feature", "repair", "startup", "specialist", "undo"]),
  /** The feature that it is said to make pass. */
  feature: z.string().optional(),
  /** Of a stack of candidates: the features of those beneath the top one. */
  beneath: z.array(z.string()).default([]),
  /** It is said to make its feature's flaky check steady. */
  steadies: z.boolean().default(false),
  /** A new project has none. */
  base: z.string().optional(),
  /** One commit on `base`, with the code and the new or amended checks and flows. */
  commit: z.string(),
  /** What the role that made it may change. */
  mayChange: z.enum(["code", "docs", "none"]).default("code"),
  /** Files and folders, from the root, that no session may change on this machine. */
  protectedPaths: z.array(z.string()).optional(),
  /** The feature is said to have worked before, so its check cannot be seen to fail. */
  alreadyBuilt: z.boolean().default(false),
  /** Why a stored check (`F001`) or flow (`flow setup`) has changed. */
  reasons: z.record(z.string(), z.string()).default({}),
  /** The steps that reviewers have written for its feature. A check that lacks one of these lists is an amendment. */
  reviewerChecks: z.array(savedStepsSchema).default([]),
  /** Nested repositories and dependency folders of the workspace, which the commit could not hold. */
  nested: z.array(z.string()).default([]),
  dependencies: z.array(z.string()).default([]),
  /** Other changes in the workspace that the commit must not hold, and why. */
  refused: z.array(z.object({ path: z.string(), problem: z.string() })).default([]),
  /** The feature whose check is to be timed before and after. */
  timed: z.string().optional(),
  summary: z.string(),
  lessons: z.array(z.string()).default([]),
  /** Features for the plan. */
  added: z.array(additionSchema).default([]),
  /** Of a new project: its specification and settings. */
  setup: setupSchema.optional(),
});

export type Candidate = z.infer<typeof candidateSchema>;

export function makeCandidate(fields: z.input<typeof candidateSchema>): Candidate {
  return candidateSchema.parse(fields);
}
