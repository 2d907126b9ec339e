import { z } from "zod";
import { savedStepsSchema } from "../checks/schema.ts";
import { demotionSchema, flakeSchema, type SessionRecord } from "../project/records.ts";

/** A feature as it stood when the session began. */
const assignmentSchema = z.object({
  id: z.string(),
  title: z.string().optional(),
  category: z.string(),
  description: z.string(),
  steps: z.array(z.string()),
  passes: z.boolean(),
  depends_on: z.array(z.string()),
  images: z.array(z.string()).optional(),
  wording: z.string(),
  claimed: z.boolean(),
  /** Its stored check can change only by an amendment. */
  locked: z.boolean(),
  /** How many splits lie above it. */
  depth: z.number(),
  /** Of a repair: the commits that people made since the feature last passed. */
  brokenBy: z.array(z.string()),
  /** How often a person had undone it or asked for a change. */
  takenBack: z.number().optional(),
  /** The steps that reviewers wrote for it in earlier attempts. */
  reviewerChecks: z.array(savedStepsSchema).optional(),
});
export type Assignment = z.infer<typeof assignmentSchema>;

const common = z.object({
  title: z.string(),
  role: z.string(),
  /** The workspace that it uses. */
  slot: z.number(),
  /** The ref on which the work began, and so the one on which it lands. */
  branch: z.string(),
  /** Features that were found broken on `base`. The demotions land with this session's record. */
  demoted: z.array(demotionSchema),
  /** The result waits on a branch for a person. */
  review: z.boolean().optional(),
  /** That branch is pushed, and gets a pull request. */
  pr: z.boolean().optional(),
});

const work = common.extend({
  /** The commit that it starts from. */
  base: z.string(),
  /** The evidence of what a repair must mend. */
  trouble: z.string().optional(),
  /** How the test commands that fail on `base` do. */
  failingTests: z.array(z.string()).optional(),
  /** The checks that were found flaky on `base`. */
  flaky: z.array(flakeSchema).optional(),
  /** `base` is not on the branch yet: it is `tip` with the work of these sessions, whose replay was under way. */
  ahead: z.object({ tip: z.string(), sessions: z.array(z.string()) }).optional(),
  /** The branch on which the work is done already, and only has to land, and the commit of it that a person approved. */
  waiting: z.object({ branch: z.string(), approved: z.string().optional() }).optional(),
});

/** A picture that came with a request: its name among the project's, and the git object that holds it meanwhile. */
const pictureSchema = z.object({ name: z.string(), blob: z.string() });
export type Picture = z.infer<typeof pictureSchema>;

const planning = common.extend({
  /** A new project has none. */
  base: z.string().optional(),
  /** The user's words and pictures, and how many features they asked for. */
  request: z.object({ text: z.string(), features: z.number().optional(), images: z.array(pictureSchema).optional() }),
});

/** One piece of work for a session. It is saved in the trace, so that a resume does the same. */
export const jobSchema = z.discriminatedUnion("kind", [
  work.extend({ kind: z.literal("feature"), feature: assignmentSchema }),
  /** With `steadies`, the feature passes, but its check is flaky. */
  work.extend({ kind: z.literal("repair"), feature: assignmentSchema, steadies: z.boolean().optional() }),
  work.extend({ kind: z.literal("startup") }),
  /** With `atEnd`, it is due because the plan is complete. */
  work.extend({ kind: z.literal("specialist"), atEnd: z.boolean().optional() }),
  planning.extend({ kind: z.literal("init") }),
  planning.extend({ kind: z.literal("add") }),
]);

export type Job = z.infer<typeof jobSchema>;
export type PlanningJob = Extract<Job, { kind: "init" | "add" }>;
export type WorkJob = Exclude<Job, PlanningJob>;

/** How a session ended. `message` is one sentence for a person. */
export interface Outcome {
  kind: SessionRecord["outcome"];
  message: string;
  commit?: string;
  /** Of waiting work: the user's uncommitted files that it would overwrite. */
  edited?: string[];
  /** The address of its pull request. */
  url?: string;
}

export function isPlanning(job: Job): job is PlanningJob {
  return job.kind === "init" || job.kind === "add";
}

export function featureOf(job: Job): Assignment | undefined {
  return "feature" in job ? job.feature : undefined;
}

export function isSteadying(job: Job): boolean {
  return job.kind === "repair" && job.steadies === true;
}

/** Whether its work may land together with that of others. */
export function isStackable(job: Job): boolean {
  return job.kind === "feature" && !job.review && !job.waiting && job.demoted.length === 0;
}

export function waitingBranchOf(job: Job): string | undefined {
  return isPlanning(job) ? undefined : job.waiting?.branch;
}

/** Of waiting work that a person has approved: the commit that they saw. */
export function approvedCommitOf(job: Job): string | undefined {
  return isPlanning(job) ? undefined : job.waiting?.approved;
}
