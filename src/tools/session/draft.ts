import { z } from "zod";
import { type Check, type Step, savedCheckSchema, savedStepsSchema } from "../../checks/schema.ts";
import { formatCheck, formatFlow, type Suite, withoutLists, withReviewerChecks } from "../../checks/suite.ts";
import { checkPath, flowPath } from "../../project/layout.ts";
import type { Trace } from "../../trace/trace.ts";

/** A feature that a session wants to add. A tester's comes with its check. */
export const additionSchema = z.object({
  id: z.string(),
  category: z.string(),
  description: z.string(),
  steps: z.array(z.string()),
  depends_on: z.array(z.string()).optional(),
  /** The names of the request's pictures that show it. */
  images: z.array(z.string()).optional(),
  check: savedCheckSchema.optional(),
  /** It is a journey, whose check passes as the app is. */
  passes: z.boolean().optional(),
});
export type Addition = z.infer<typeof additionSchema>;

/** What a model has proposed besides code. None of it is in the workspace, and none counts until it has landed. */
const proposalsSchema = z.object({
  plan: z.array(z.string()).optional(),
  /** By feature id: the session's own check, and amended ones. */
  checks: z.record(z.string(), savedCheckSchema),
  flows: z.record(z.string(), savedStepsSchema),
  /** Why a stored check (`F001`) or flow (`flow setup`) must change. */
  reasons: z.record(z.string(), z.string()),
  alreadyBuilt: z.boolean(),
  /** The steps that reviewers have written for the session's feature, and those that an amendment would take away. */
  reviewed: z
    .object({ feature: z.string(), lists: z.array(savedStepsSchema), waived: z.array(savedStepsSchema) })
    .optional(),
  added: z.array(additionSchema),
  /** The tool call that added the last batch, so that a resume which repeats it adds nothing twice. */
  addedBy: z.string().optional(),
  /** The feature whose check lha times before and after the change. */
  timed: z.string().optional(),
});
type Proposals = z.infer<typeof proposalsSchema>;

const DRAFT = { key: "draft", schema: proposalsSchema };
const NOTHING: Proposals = { checks: {}, flows: {}, reasons: {}, alreadyBuilt: false, added: [] };

/** What reviewers have locked with a session's feature. */
export function reviewerChecksOf(trace: Trace): Step[][] {
  return trace.saved(DRAFT)?.reviewed?.lists ?? [];
}

/** The check that a session has written for a feature, if it has. */
export function proposedCheckOf(trace: Trace, feature: string): Check | undefined {
  return trace.saved(DRAFT)?.checks[feature];
}

/** Makes reviewers' steps part of the feature's check, whatever the coder sets it to. Only an amendment takes them out. */
export function lockReviewerChecks(trace: Trace, feature: string, added: Step[][]): void {
  const old = trace.saved(DRAFT) ?? NOTHING;
  const { lists = [], waived = [] } = old.reviewed ?? {};
  const reviewed = { feature, lists: [...lists, ...withoutLists(added, lists)], waived: withoutLists(waived, added) };
  trace.save(DRAFT, { ...old, reviewed });
}

/** A session's proposals, laid over the stored checks. They live in the trace, so a resume finds them. */
export class Draft {
  /** The checks and flows of the commit that the session works from. */
  readonly stored: Suite;
  readonly #trace: Trace;

  constructor(trace: Trace, stored: Suite) {
    this.#trace = trace;
    this.stored = stored;
  }

  get proposals(): Proposals {
    return this.#trace.saved(DRAFT) ?? NOTHING;
  }

  /** Entries of `checks`, `flows` and `reasons` join the earlier ones. Any other field is replaced. */
  propose(change: Partial<Proposals>): void {
    const old = this.proposals;
    this.#trace.save(DRAFT, {
      ...old,
      ...change,
      checks: { ...old.checks, ...change.checks },
      flows: { ...old.flows, ...change.flows },
      reasons: { ...old.reasons, ...change.reasons },
    });
  }

  /** The suite as it would be after landing. */
  get suite(): Suite {
    return {
      checks: new Map([...this.stored.checks, ...Object.entries(this.#checks())]),
      flows: new Map([...this.stored.flows, ...Object.entries(this.proposals.flows)]),
    };
  }

  /** The check and flow files that differ from the stored ones. */
  get files(): Record<string, string> {
    return Object.fromEntries([
      ...Object.entries(this.#checks())
        .filter(([id, check]) => !this.isStored(id, check))
        .map(([id, check]) => [checkPath(id), formatCheck(check)]),
      ...Object.entries(this.proposals.flows)
        .filter(([name, steps]) => !this.#isStoredFlow(name, steps))
        .map(([name, steps]) => [flowPath(name), formatFlow(steps)]),
    ]);
  }

  isStored(id: string, check: Check): boolean {
    const stored = this.stored.checks.get(id);
    return stored !== undefined && formatCheck(stored) === formatCheck(check);
  }

  #checks(): Record<string, Check> {
    const { checks, reviewed } = this.proposals;
    const own = reviewed && (checks[reviewed.feature] ?? this.stored.checks.get(reviewed.feature));
    if (!own) return checks;
    return { ...checks, [reviewed.feature]: withReviewerChecks(own, withoutLists(reviewed.lists, reviewed.waived)) };
  }

  #isStoredFlow(name: string, steps: Step[]): boolean {
    const stored = this.stored.flows.get(name);
    return stored !== undefined && formatFlow(stored) === formatFlow(steps);
  }
}
