import type { Check, Step } from "../../checks/schema.ts";
import { formatCheck, formatFlow, type Suite } from "../../checks/suite.ts";
import { checkPath, type FileChanges, flowPath } from "../../project/layout.ts";
import type { NewFeature } from "../../project/plan/edit.ts";
import type { Trace } from "../../trace/trace.ts";

/** A feature that a session wants to add. A tester's comes with the check that shows the fault. */
export interface Addition extends NewFeature {
  check?: Check;
}

/** What a model has proposed besides code. None of it is in the workspace, and none counts until it has landed. */
export interface Proposals {
  plan?: string[];
  /** By feature id: the session's own check, and amended ones. */
  checks: Record<string, Check>;
  flows: Record<string, Step[]>;
  /** Why a stored check (`F001`) or flow (`flow setup`) must change. */
  reasons: Record<string, string>;
  alreadyBuilt: boolean;
  added: Addition[];
  /** The tool call that added the last batch, so that a resume which repeats it adds nothing twice. */
  addedBy?: string;
  /** The feature whose check lha times before and after the change. */
  timed?: string;
}

const NOTHING: Proposals = { checks: {}, flows: {}, reasons: {}, alreadyBuilt: false, added: [] };

/** A session's proposals, laid over the stored checks. They live in the trace, so a resume finds them. */
export class Draft {
  /** The checks and flows of the commit that the session works from. */
  stored: Suite;
  readonly #trace: Trace;

  constructor(trace: Trace, stored: Suite) {
    this.#trace = trace;
    this.stored = stored;
  }

  get proposals(): Proposals {
    return this.#trace.saved<Proposals>("draft") ?? NOTHING;
  }

  /** Entries of `checks`, `flows` and `reasons` join the earlier ones. Any other field is replaced. */
  propose(change: Partial<Proposals>): void {
    const old = this.proposals;
    this.#trace.save("draft", {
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
  get files(): FileChanges {
    const { checks, flows } = this.proposals;
    return Object.fromEntries([
      ...Object.entries(checks)
        .filter(([id, check]) => !this.isStored(id, check))
        .map(([id, check]) => [checkPath(id), formatCheck(check)]),
      ...Object.entries(flows)
        .filter(([name, steps]) => !this.isStoredFlow(name, steps))
        .map(([name, steps]) => [flowPath(name), formatFlow(steps)]),
    ]);
  }

  isStored(id: string, check: Check): boolean {
    const stored = this.stored.checks.get(id);
    return stored !== undefined && formatCheck(stored) === formatCheck(check);
  }

  isStoredFlow(name: string, steps: Step[]): boolean {
    const stored = this.stored.flows.get(name);
    return stored !== undefined && formatFlow(stored) === formatFlow(steps);
  }
}
