import type { Agent } from "../agent/agent.ts";
import { Subagents } from "../agent/subagents.ts";
import type { Check } from "../checks/schema.ts";
import { formatCheck } from "../checks/suite.ts";
import { type Candidate, makeCandidate } from "../gate/candidate.ts";
import { timeCheck } from "../gate/own-check.ts";
import { isDocumentation } from "../gate/soundness.ts";
import type { RuleFinding } from "../gate/verdict.ts";
import { clip } from "../platform/text.ts";
import { STATE_PATHS } from "../project/layout.ts";
import { readPlan } from "../project/plan/plan.ts";
import { Reminders } from "../tools/reminders.ts";
import { addFeaturesTool, addJourneyTool } from "../tools/session/add-features.ts";
import type { Draft } from "../tools/session/draft.ts";
import {
  type Asked,
  askHumanTool,
  type GaveUp,
  giveUpTool,
  type Handover,
  type Split,
  splitFeatureTool,
  submitTool,
} from "../tools/session/endings.ts";
import { amendCheckTool, planTool, setCheckTool, setFlowTool, timeCheckTool } from "../tools/session/proposals.ts";
import { subagentTools } from "../tools/subagents.ts";
import { runsAlone } from "../workspace/pool.ts";
import { pictureParts } from "./brief/pictures.ts";
import { describeTask, writeWorkBrief } from "./brief/work-brief.ts";
import { EarlyCheck } from "./early-check.ts";
import { featureOf, isSteadying, type WorkJob } from "./job.ts";
import { type Role, subagentsOf, toolsOf } from "./roles.ts";
import type { Failed, Offer, Session } from "./session.ts";
import { submit } from "./submit.ts";
import { openTools } from "./workspace.ts";

export type Ending = Offer | Failed | GaveUp | Split | Asked;

const DEEPEST_SPLIT = 2;

/** Gives `work` the session's main agent, with its tools. Its app, pages and subagents do not outlive that. */
export async function withCoder<T>(
  job: WorkJob,
  session: Session,
  { base, draft }: { base: string; draft: Draft },
  work: (agent: Agent<Ending>) => Promise<T>,
): Promise<T> {
  const { repository, files, config, roles, checkout, context, memory, gate } = session;
  const role = roles.read(job.role);
  const feature = featureOf(job);
  const { toolbox, app, environment, close } = openTools(session, draft, (path) => refuseWrite(job, role, draft, path));
  const reminders = new Reminders(memory);
  const subagents = new Subagents("main", context, config.limits, subagentsOf(roles, toolbox));
  const early =
    job.kind === "feature" && !job.feature.claimed && !runsAlone(config, checkout.sandbox.settings)
      ? new EarlyCheck(job.feature.id, base, draft, gate, context.stop.now)
      : undefined;

  async function snapshot(handover: Handover): Promise<Candidate> {
    const { alreadyBuilt, reasons, added, timed, reviewed } = draft.proposals;
    const firstPassing = () =>
      readPlan(files).features.find(({ id, passes }) => passes && draft.stored.checks.has(id))?.id;
    return makeCandidate({
      ...(await checkout.snapshot(base, STATE_PATHS, draft.files)),
      ...{ ...handover, base, reasons, added, kind: job.kind, feature: feature?.id, mayChange: role.changes },
      steadies: isSteadying(job),
      reviewerChecks: reviewed?.lists,
      alreadyBuilt: alreadyBuilt || feature?.claimed,
      timed: role.tools.includes("time_check") ? (timed ?? firstPassing()) : undefined,
    });
  }

  async function tryOnBase(rule: "failsOn" | "passesOn", check: Check): Promise<RuleFinding> {
    await app.close();
    return context.meter.offTheClock(() => gate[rule](base, check, draft.stored, context.stop.now));
  }

  const tools = toolsOf<Ending>(role, toolbox, {
    plan: () => planTool(draft),
    set_check: () => setCheckTool(draft, feature),
    amend_check: () => amendCheckTool(draft),
    set_flow: () => setFlowTool(draft),
    submit: () =>
      submitTool<Ending>(async (handover, { id }) => {
        if (subagents.writing) throw new Error("An executor is still at work. Wait for it, or cancel it.");
        const missing = missingSteps(job, role, draft);
        if (missing) return { error: true, text: missing };
        // The gate's app may need its port, and the machine. The tools start it again when they need it.
        await app.close();
        return submit(await snapshot(handover), id, session);
      }),
    give_up: () => giveUpTool,
    split_feature: () => splitFeatureTool(refuseSplit(job)),
    ask_human: () => askHumanTool(feature !== undefined),
    subagents: () => subagentTools(subagents),
    add_features: () => addFeaturesTool(draft, { plan: readPlan(files) }),
    add_faults: () =>
      addFeaturesTool(draft, {
        plan: readPlan(files),
        async assertFails(check) {
          const { ok, detail } = await tryOnBase("failsOn", check);
          if (!ok) throw new Error(`Nothing was added: a check must be seen to fail. ${detail}`);
        },
      }),
    add_journey: () => addJourneyTool(draft, readPlan(files), tryOnBase),
    time_check: () =>
      timeCheckTool(draft, async (id, check) => {
        const start = await app.start({ signal: context.stop.now });
        const time = start.ok ? await timeCheck(id, check, environment()) : start.reason;
        if (typeof time === "string") throw new Error(time);
        return time;
      }),
  });
  const brief = () => writeWorkBrief(job, draft.stored, { repository, files, memory, checkout });
  try {
    return await work({
      ...roles.agentOf(role),
      id: "main",
      tools: tools.map((tool) => reminders.wrap(early?.wrap(tool) ?? tool)),
      brief: async () => [
        { type: "text", text: await brief() },
        ...(await pictureParts(job, repository, context.trace)),
      ],
      pinned: () => pin(job, draft),
      finishWith: "Call submit if the work is done, or give_up.",
    });
  } finally {
    await early?.close();
    await subagents.close();
    await close();
  }
}

/** Plan, then the check, then the code: says which of the first two is still to come. */
function missingSteps(job: WorkJob, role: Role, draft: Draft): string | undefined {
  const missing = [
    ...(role.tools.includes("plan") && !draft.proposals.plan ? ["plan"] : []),
    ...("feature" in job && !draft.suite.checks.has(job.feature.id) ? ["set_check"] : []),
  ];
  return missing.length > 0 ? `Not yet: call ${missing.join(" and ")} first.` : undefined;
}

function refuseWrite(job: WorkJob, role: Role, draft: Draft, path: string): string | undefined {
  if (role.changes === "none") return "Your role changes no file.";
  if (role.changes === "docs" && !isDocumentation(path)) return "Your role may change only documentation.";
  return missingSteps(job, role, draft);
}

function refuseSplit(job: WorkJob): string | undefined {
  if (job.kind !== "feature") return "Only a feature that is yet to be built can be split.";
  return job.feature.depth < DEEPEST_SPLIT ? undefined : "This is a part of a part already. Build it, or give_up.";
}

/** What a compaction must not lose. */
function pin(job: WorkJob, draft: Draft): string {
  const check = "feature" in job && draft.suite.checks.get(job.feature.id);
  const { plan } = draft.proposals;
  return [
    clip(describeTask(job), 5000),
    plan && `Your plan:\n${clip(plan.join("\n"), 3000)}`,
    check && `The check:\n${clip(formatCheck(check), 6000)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
