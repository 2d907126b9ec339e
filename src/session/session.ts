import { z } from "zod";
import type { AgentContext } from "../agent/agent.ts";
import type { Browser } from "../checks/browser.ts";
import type { Check } from "../checks/schema.ts";
import type { Suite } from "../checks/suite.ts";
import { type Candidate, candidateSchema } from "../gate/candidate.ts";
import { asJudged, type RuleFinding, ruleResultSchema, type Verdict, verdictSchema } from "../gate/verdict.ts";
import type { Memory } from "../memory/memory.ts";
import type { ProjectRepo } from "../platform/git.ts";
import type { Config } from "../project/config.ts";
import type { ProjectFiles } from "../project/layout.ts";
import type { Checkout } from "../workspace/checkout.ts";
import type { Roles } from "./roles.ts";

/** What a conversation works with. */
export interface Session {
  /** The user's repository, to read commits from. */
  repository: ProjectRepo;
  /** The state files of its branch, and the config among them. */
  files: ProjectFiles;
  config: Config;
  roles: Roles;
  /** The clone that the model works in. */
  checkout: Checkout;
  context: AgentContext;
  memory: Memory;
  browser: Browser;
  gate: GateClient;
}

/** How a session reaches the gate. */
export interface GateClient {
  /** `call` is the id of the tool call that asks. With `advise`, findings come back in place of a review. */
  judge(candidate: Candidate, call: string, advise?: boolean): Promise<Verdict>;
  /** Rule 1 alone. */
  failsOn(base: string, check: Check, suite: Suite, signal: AbortSignal): Promise<RuleFinding>;
  /** Rule 2 alone. */
  passesOn(base: string, check: Check, suite: Suite, signal: AbortSignal): Promise<RuleFinding>;
}

/** Work that the gate has passed. Without a `verdict` it must be judged again, but for the rules in `earlier`. */
export const offerSchema = z.object({
  kind: z.literal("offered"),
  candidate: candidateSchema,
  verdict: verdictSchema.optional(),
  earlier: z.array(ruleResultSchema).optional(),
});
export type Offer = z.infer<typeof offerSchema>;

export const failedSchema = z.object({
  kind: z.literal("failed"),
  reason: z.string(),
  reflection: z.string().optional(),
});
export type Failed = z.infer<typeof failedSchema>;

/** For the trace, which has the screenshots already. */
export function offerOf(candidate: Candidate, verdict: Verdict): Offer {
  const rules = verdict.rules.map(({ screenshots: _saved, ...result }) => result);
  return { kind: "offered", candidate: asJudged(candidate, verdict), verdict: { ...verdict, rules } };
}
