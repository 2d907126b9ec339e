import type { Agent } from "../../agent/agent.ts";
import { Subagents } from "../../agent/subagents.ts";
import { formatCheck } from "../../checks/suite.ts";
import { clip } from "../../platform/text.ts";
import { readPlan } from "../../project/plan/plan.ts";
import { type Role, readRole } from "../../session/roles.ts";
import { addFeaturesTool } from "../../tools/session/add-features.ts";
import { amendCheckTool } from "../../tools/session/amend-check.ts";
import { type Asked, askHumanTool } from "../../tools/session/ask-human.ts";
import type { Draft } from "../../tools/session/draft.ts";
import { type GaveUp, giveUpTool } from "../../tools/session/give-up.ts";
import { planTool } from "../../tools/session/plan.ts";
import { setCheckTool } from "../../tools/session/set-check.ts";
import { setFlowTool } from "../../tools/session/set-flow.ts";
import { type Split, splitFeatureTool } from "../../tools/session/split-feature.ts";
import { submitTool } from "../../tools/session/submit.ts";
import { timeCheckTool } from "../../tools/session/time-check.ts";
import { subagentTools } from "../../tools/subagents.ts";
import type { Toolbox } from "../../tools/toolbox.ts";
import { describeTask, writeWorkBrief } from "../brief/work-brief.ts";
import { cast, equip, writes } from "../equip.ts";
import { failsOnBase } from "../gate/own-check.ts";
import { isDocumentation } from "../gate/soundness.ts";
import { timeCheck } from "../gate/timing.ts";
import type { Job } from "../job.ts";
import type { Session } from "../session.ts";
import { openDesk } from "./desk.ts";
import { type Failed, judgeSubmission, missingSteps, type Passed } from "./submission.ts";

export type Ending = Passed | Failed | GaveUp | Split | Asked;

/** The name by which the coder asks for a subagent, and the role that answers. */
const SUBAGENT_ROLES = { explorer: "explorer", planner: "planner", reviewer: "second-reader", executor: "executor" };
const DEEPEST_SPLIT = 2;

/** Equips the session's main agent for `work`. Its app, pages and subagents do not outlive that. */
export async function withWorker<T>(
  session: Session,
  draft: Draft,
  base: string,
  work: (agent: Agent<Ending>) => Promise<T>,
): Promise<T> {
  const { job, services, config, context } = session;
  const { dir } = services.repository;
  const role = readRole(dir, job.role);
  const desk = openDesk(session, draft, (path) => refuseWrite(job, role, draft, path));
  const subagents = new Subagents("main", context, config.limits, subagentRoles(session, desk.toolbox));
  const offGate = <Result>(trial: () => Promise<Result>): Promise<Result> =>
    desk.rest().then(() => context.meter.offTheClock(trial));

  const tools = equip<Ending>(role, desk.toolbox, {
    plan: () => planTool(draft),
    set_check: () => setCheckTool(draft, job.feature),
    amend_check: () => amendCheckTool(draft),
    set_flow: () => setFlowTool(draft),
    submit: () =>
      submitTool(async (submission, { id }) => {
        if (subagents.writing) throw new Error("An executor is still at work. Wait for it, or cancel it.");
        await desk.rest();
        return judgeSubmission(session, { id, base, role, draft, ...submission });
      }),
    give_up: () => giveUpTool,
    split_feature: () => splitFeatureTool(refuseSplit(job)),
    ask_human: () => askHumanTool(job.feature !== undefined),
    subagents: () => subagentTools(subagents),
    add_features: () => addFeaturesTool(draft, { plan: readPlan(dir) }),
    add_faults: () =>
      addFeaturesTool(draft, {
        plan: readPlan(dir),
        async assertFails(check) {
          const { ok, detail } = await offGate(() => failsOnBase(session, base, check, draft.stored.flows));
          if (!ok) throw new Error(`Nothing was added: a check must be seen to fail. ${detail}`);
        },
      }),
    time_check: () =>
      timeCheckTool(draft, async (id, check) => {
        const start = await desk.stage().app.start({ signal: services.stop.now });
        const time = start.ok ? await timeCheck(id, check, desk.stage()) : start.reason;
        if (typeof time === "string") throw new Error(time);
        return time;
      }),
  });
  try {
    return await work({
      ...cast(session, role),
      id: "main",
      tools,
      brief: async () => [{ type: "text", text: await writeWorkBrief(session, draft.stored) }],
      pinned: () => pin(job, draft),
      finishWith: "Call submit if the work is done, or give_up.",
    });
  } finally {
    await subagents.close();
    await desk.close();
  }
}

function subagentRoles(session: Session, toolbox: Toolbox): ConstructorParameters<typeof Subagents>[3] {
  const entries = Object.entries(SUBAGENT_ROLES).map(([name, file]) => {
    const make = () => {
      const role = readRole(session.services.repository.dir, file);
      return { ...cast(session, role), tools: equip<never>(role, toolbox, {}), writes: writes(role) };
    };
    return [name, make] as const;
  });
  return Object.fromEntries(entries);
}

function refuseWrite(job: Job, role: Role, draft: Draft, path: string): string | undefined {
  if (role.changes === "none") return "Your role changes no file.";
  if (role.changes === "docs" && !isDocumentation(path)) return "Your role may change only documentation.";
  return missingSteps(job, role, draft);
}

function refuseSplit({ kind, feature }: Job): string | undefined {
  if (kind !== "feature" || !feature) return "Only a feature that is yet to be built can be split.";
  return feature.depth < DEEPEST_SPLIT ? undefined : "This is a part of a part already. Build it, or give_up.";
}

/** What a compaction must not lose. */
function pin(job: Job, draft: Draft): string {
  const check = job.feature && draft.suite.checks.get(job.feature.id);
  const { plan } = draft.proposals;
  return [
    clip(describeTask(job), 5000),
    plan && `Your plan:\n${clip(plan.join("\n"), 3000)}`,
    check && `The check:\n${clip(formatCheck(check), 6000)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
