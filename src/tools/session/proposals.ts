// The tools with which a coder proposes a plan, checks and flows. They write only to the draft.
import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tool.ts";
import { coverageOf } from "../../checks/coverage.ts";
import { type Check, parseSteps, type Step } from "../../checks/schema.ts";
import { checkProblem, type Suite, withReviewerChecks } from "../../checks/suite.ts";
import { plural } from "../../platform/text.ts";
import type { Draft } from "./draft.ts";

/** Steps are plain objects on the wire: the prompt explains their language once, for all the tools that take them. */
export const stepsField = z.array(z.looseObject({}));

const checkFields = { steps: stepsField, fresh: z.boolean().optional(), setup: z.boolean().optional() };

export function planTool(draft: Draft): Tool {
  return defineTool({
    name: "plan",
    description: "State your plan in a few steps. Comes first.",
    schema: z.object({ steps: z.array(z.string()).min(1) }),
    repeatable: true,
    async run({ steps }) {
      draft.propose({ plan: steps });
      return { text: "Plan noted." };
    },
  });
}

/** `locked`: the feature's stored check may change only by an amendment with a reason. */
export function setCheckTool(
  draft: Draft,
  feature: { id: string; steps: string[]; locked: boolean } | undefined,
): Tool {
  return defineTool({
    name: "set_check",
    description: "Set or replace this feature's check. already_built: the feature worked before you began.",
    schema: z.object({ ...checkFields, already_built: z.boolean().optional() }),
    repeatable: true,
    async run(input) {
      if (!feature) return { error: true, text: "This session has no feature, so it needs no check." };
      const { id, locked } = feature;
      const { flows } = draft.suite;
      // A person who has reworded or reopened the feature has set its old reviewers' steps aside.
      const old = draft.proposals.checks[id] ?? (locked ? draft.stored.checks.get(id) : undefined);
      const check = withReviewerChecks(toCheck(input, flows, feature.steps), old?.reviewer_checks ?? []);
      const replaces = draft.stored.checks.has(id) && !draft.isStored(id, check);
      if (replaces && locked) {
        return {
          error: true,
          text: `${id} has a stored check, which is locked. Make it pass. If it is wrong, use amend_check and say why.`,
        };
      }
      draft.propose({
        checks: { [id]: check },
        alreadyBuilt: input.already_built ?? false,
        reasons: replaces ? { [id]: "A person reworded or reopened the feature." } : {},
      });
      const coverage = coverageOf(feature.steps, draft.suite.checks.get(id) ?? check, flows) ?? [];
      const open = coverage.flatMap(({ proofs }, index) => (proofs.length > 0 ? [] : index + 1));
      const gap = open.length > 0 ? ` No expect covers the feature's step ${open.join(", ")}.` : "";
      return { text: `The check of ${id} is set: ${plural(check.steps.length, "step")}.${gap}` };
    },
  });
}

export function setFlowTool(draft: Draft): Tool {
  return defineTool({
    name: "set_flow",
    description: 'Store steps that checks share. "setup" runs before every check. Changing a flow needs a reason.',
    schema: z.object({ name: z.string(), steps: stepsField, reason: z.string().optional() }),
    repeatable: true,
    async run({ name, steps, reason }) {
      if (!/^[a-z0-9][\w-]{0,59}$/i.test(name)) {
        return { error: true, text: "A flow's name holds only letters, digits, - and _." };
      }
      // A first setup flow changes what every stored check does, so it is an amendment too.
      const amends = draft.stored.flows.has(name) || name === "setup";
      draft.propose({
        flows: { [name]: toSteps(steps) },
        reasons: amends ? { [`flow ${name}`]: reason?.trim() || "No reason was given." } : {},
      });
      return { text: `Flow "${name}" is set.${amends ? " It is an amendment, which the reviewer will judge." : ""}` };
    },
  });
}

export function amendCheckTool(draft: Draft): Tool {
  return defineTool({
    name: "amend_check",
    description:
      "Propose a whole new check for a locked one, with any reviewer_checks that stay. The reviewer judges it.",
    schema: z.object({
      feature: z.string(),
      ...checkFields,
      reviewer_checks: z.array(stepsField).optional(),
      reason: z.string().trim().min(1),
    }),
    repeatable: true,
    async run({ feature, reason, reviewer_checks = [], ...input }) {
      const { suite, proposals } = draft;
      const reviewed = proposals.reviewed?.feature === feature ? proposals.reviewed : undefined;
      const old = (reviewed ? suite : draft.stored).checks.get(feature);
      if (!old) {
        return { error: true, text: `${feature} has no stored check. For this session's feature, use set_check.` };
      }
      const kept = reviewer_checks.map((steps) => toCheck({ steps }, suite.flows).steps);
      const check = withReviewerChecks(toCheck({ fresh: old.fresh, setup: old.setup, ...input }, suite.flows), kept);
      draft.propose({ checks: { [feature]: check }, reasons: { [feature]: reason } });
      if (reviewed) draft.propose({ reviewed: { ...reviewed, waived: reviewed.lists } });
      const fewer = (old.reviewer_checks?.length ?? 0) - kept.length;
      const loss =
        fewer > 0 ? ` It drops ${plural(fewer, "list")} of a reviewer's steps, which reviewer_checks would keep.` : "";
      return {
        text: `Proposed. The amended check of ${feature} must pass, and the reviewer must accept the reason.${loss}`,
      };
    },
  });
}

/** `measure` times a feature's stored check on the workspace's app, in milliseconds. */
export function timeCheckTool(draft: Draft, measure: (feature: string, check: Check) => Promise<number>): Tool {
  return defineTool({
    name: "time_check",
    description: "Time a feature's check on your code. The gate times the last one you name, before and after.",
    schema: z.object({ feature: z.string() }),
    async run({ feature }) {
      const check = draft.stored.checks.get(feature);
      if (!check) return { error: true, text: `${feature} has no stored check.` };
      const ms = await measure(feature, check);
      draft.propose({ timed: feature });
      return { text: `The check of ${feature} takes ${ms} ms (a median).` };
    },
  });
}

export function toSteps(steps: unknown): Step[] {
  const parsed = parseSteps(steps);
  if ("problem" in parsed) throw new Error(parsed.problem);
  return parsed.steps;
}

/** A valid check, or an error that tells the model what to mend. `wording` is the steps of its feature, if known. */
export function toCheck(
  input: { steps: unknown; fresh?: boolean; setup?: boolean },
  flows: Suite["flows"],
  wording?: readonly string[],
): Check {
  const check: Check = {
    ...(input.fresh && { fresh: true }),
    ...(input.setup === false && { setup: false }),
    steps: toSteps(input.steps),
  };
  const problem = checkProblem(check, flows);
  if (problem) throw new Error(problem);
  const covered = check.steps.flatMap((step) => ("expect" in step && step.covers) || []);
  const beyond = wording && covered.find((number) => number > wording.length);
  if (beyond) throw new Error(`"covers" names step ${beyond}, but the feature has ${plural(wording.length, "step")}.`);
  return check;
}
