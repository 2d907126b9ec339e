import { writeFileSync } from "node:fs";
import { runAgent } from "../../agent/agent.ts";
import type { ToolResult } from "../../agent/tool.ts";
import { clip } from "../../platform/text.ts";
import type { Plan } from "../../project/plan/plan.ts";
import { readRole } from "../../session/roles.ts";
import { addFeaturesTool } from "../../tools/session/add-features.ts";
import { type Addition, Draft } from "../../tools/session/draft.ts";
import { finishSetupTool, type Setup } from "../../tools/session/finish-setup.ts";
import { type GaveUp, giveUpTool } from "../../tools/session/give-up.ts";
import { requestFile, writePlanningBrief } from "../brief/planning-brief.ts";
import { cast, equip } from "../equip.ts";
import type { Session } from "../session.ts";
import { openDesk } from "../work/desk.ts";

export interface Planned {
  kind: "planned";
  setup: Setup;
  /** The skeleton, as one commit on the session's base. */
  commit?: string;
}

export interface Planning {
  /** The plan to extend. A new project has none. */
  plan?: Plan;
  refuseWrite?(path: string): string | undefined;
  /** Has the last word on `finish_setup`, once the features are in. */
  accept(setup: Setup): Promise<ToolResult<Planned>>;
}

/** Lets the job's role turn the user's request into features and a specification. */
export async function makePlan(
  session: Session,
  { plan, refuseWrite, accept }: Planning,
): Promise<(Planned & { added: Addition[] }) | { kind: "failed"; reason: string }> {
  const { job, trace, services } = session;
  const role = readRole(services.repository.dir, job.role);
  const wanted = job.request?.features;
  const draft = new Draft(trace, { checks: new Map(), flows: new Map() });
  const desk = openDesk(session, undefined, refuseWrite);
  writeFileSync(requestFile(session), job.request?.text ?? "");

  const onAdded = (done: number): void =>
    trace.emit({ type: "progress", label: "Features planned", done, total: wanted });
  const finish = async (setup: Setup): Promise<ToolResult<Planned>> => {
    const count = draft.proposals.added.length;
    if (count < (wanted ?? 1))
      throw new Error(`The plan has ${count} of ${wanted ?? "its"} features. Call add_features.`);
    await desk.rest();
    return accept(setup);
  };
  const tools = equip<Planned | GaveUp>(role, desk.toolbox, {
    add_features: () => addFeaturesTool(draft, { plan, most: wanted, onAdded }),
    finish_setup: () => finishSetupTool(plan === undefined, finish),
    give_up: () => giveUpTool,
  });
  const outcome = await runAgent(
    {
      ...cast(session, role),
      id: "main",
      tools,
      brief: async () => [{ type: "text", text: await writePlanningBrief(session, plan) }],
      pinned: () => pin(session, draft.proposals.added),
      finishWith: "Call finish_setup once the features are in, or give_up.",
    },
    session.context,
  ).finally(desk.close);

  const end = outcome.kind === "done" ? outcome.value : outcome;
  if (end.kind === "planned") return { ...end, added: draft.proposals.added };
  return { kind: "failed", reason: "reason" in end ? end.reason : end.text };
}

function pin(session: Session, added: Addition[]): string {
  const { text = "", features } = session.job.request ?? {};
  const last = added.slice(-20).map(({ id, description }) => `${id} ${clip(description, 120)}`);
  return [
    `The user's request (all of it is in ${requestFile(session)}):\n${clip(text, 6000)}`,
    `You have added ${added.length}${features ? ` of ${features}` : ""} features. The last:\n${last.join("\n")}`,
  ].join("\n\n");
}
