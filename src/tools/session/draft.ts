import { z } from "zod";
import type { Check, Step } from "../../checks/schema.ts";
import { formatCheck, formatFlow, type Suite } from "../../checks/suite.ts";
import { checkPath, flowPath } from "../../project/layout.ts";
import type { Trace } from "../../trace/trace.ts";

const stepsSchema = z.array(z.custom<Step>((step) => typeof step === "object"));
const checkSchema = z.object({ steps: stepsSchema, fresh: z.boolean().optional(), setup: z.boolean().optional() });

/** A feature that a session wants to add. A tester's comes with the check that shows the fault. */
export const additionSchema = z.object({
  id: z.string(),
  category: z.string(),
  description: z.string(),
  steps: z.array(z.string()),
  depends_on: z.array(z.string()).optional(),
  check: checkSchema.optional(),
});
export type Addition = z.infer<typeof additionSchema>;

/** What a model has proposed besides code. None of it is in the workspace, and none counts until it has landed. */
const proposalsSchema = z.object({
  plan: z.array(z.string()).optional(),
  /** By feature id: the session's own check, and amended ones. */
  checks: z.record(z.string(), checkSchema),
  flows: z.record(z.string(), stepsSchema),
  /** Why a stored check (`F001`) or flow (`flow setup`) must change. */
  reasons: z.record(z.string(), z.string()),
  alreadyBuilt: z.boolean(),
  added: z.array(additionSchema),
  /** The tool call that added the last batch, so that a resume which repeats it adds nothing twice. */
  addedBy: z.string().optional(),
  /** The feature whose check lha times before and after the change. */
  timed: z.string().optional(),
});
type Proposals = z.infer<typeof proposalsSchema>;

const DRAFT = { key: "draft", schema: proposalsSchema };
const NOTHING: Proposals = { checks: {}, flows: {}, reasons: {}, alreadyBuilt: false, added: [] };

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
    const { checks, flows } = this.proposals;
    return {
      checks: new Map([...this.stored.checks, ...Object.entries(checks)]),
      flows: new Map([...this.stored.flows, ...Object.entries(flows)]),
    };
  }

  /** The check and flow files that differ from the stored ones. */
  get files(): Record<string, string> {
    const { checks, flows } = this.proposals;
    return Object.fromEntries([
      ...Object.entries(checks)
        .filter(([id, check]) => !this.isStored(id, check))
        .map(([id, check]) => [checkPath(id), formatCheck(check)]),
      ...Object.entries(flows)
        .filter(([name, steps]) => !this.#isStoredFlow(name, steps))
        .map(([name, steps]) => [flowPath(name), formatFlow(steps)]),
    ]);
  }

  isStored(id: string, check: Check): boolean {
    const stored = this.stored.checks.get(id);
    return stored !== undefined && formatCheck(stored) === formatCheck(check);
  }

  #isStoredFlow(name: string, steps: Step[]): boolean {
    const stored = this.stored.flows.get(name);
    return stored !== undefined && formatFlow(stored) === formatFlow(steps);
  }
}
