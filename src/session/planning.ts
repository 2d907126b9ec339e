import { lstatSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { runAgent } from "../agent/agent.ts";
import type { ToolResult } from "../agent/tool.ts";
import { makeCandidate } from "../gate/candidate.ts";
import { addedLines, type FileDiff, readDiff, removedLines } from "../gate/diff.ts";
import { describeRejection } from "../gate/verdict.ts";
import { listPaths } from "../platform/git.ts";
import { readTemplate } from "../platform/paths.ts";
import { clip } from "../platform/text.ts";
import { readPlan } from "../project/plan/plan.ts";
import { addFeaturesTool } from "../tools/session/add-features.ts";
import { type Addition, Draft } from "../tools/session/draft.ts";
import { finishSetupTool, type GaveUp, giveUpTool, type Setup } from "../tools/session/endings.ts";
import { parseSaved } from "../trace/read.ts";
import { pictureParts } from "./brief/pictures.ts";
import { writePlanningBrief } from "./brief/planning-brief.ts";
import { plannedInFormat1, skeletonFromFormat1 } from "./format-1.ts";
import type { PlanningJob } from "./job.ts";
import { toolsOf } from "./roles.ts";
import { type Failed, type Offer, offerOf, offerSchema, type Session } from "./session.ts";
import { baseOf, openTools, prepareWorkspace, snapshotWithout } from "./workspace.ts";

/** What `add` gives: more of the specification and of the plan, and no code. */
export interface Extension {
  kind: "extended";
  spec: string;
  added: Addition[];
}

const ENDING = {
  key: "result",
  schema: z.discriminatedUnion("kind", [
    offerSchema,
    z.object({ kind: z.literal("extended"), spec: z.string() }),
    z.object({ kind: z.literal("gave_up"), reason: z.string() }),
    plannedInFormat1,
  ]),
};

type Planned = Offer | Omit<Extension, "added">;

/** Turns the user's request into features and a specification; for a new project also into a skeleton that starts. */
export async function plan(job: PlanningJob, session: Session): Promise<Offer | Extension | Failed> {
  const { repository, files, roles, checkout, context, memory } = session;
  const { trace } = context;
  const { text, features: wanted } = job.request;
  const extended = job.kind === "add" ? readPlan(files) : undefined;
  await prepareWorkspace(job, session);
  const ignore = join(checkout.dir, ".gitignore");
  if (!extended && !lstatSync(ignore, { throwIfNoEntry: false }))
    writeFileSync(ignore, readTemplate("gitignore"), { flag: "wx" });
  const requestFile = join(checkout.sandbox.scratch, "request.md");
  writeFileSync(requestFile, text);

  const role = roles.read(job.role);
  const draft = new Draft(trace, { checks: new Map(), flows: new Map() });
  const theirs = new Set(extended ? [] : await listPaths(repository, baseOf(job, trace)));
  const { toolbox, app, close } = openTools(session, undefined, (path) =>
    theirs.has(path) && !isIgnoreFile(path)
      ? `${path} is the user's. Leave it as it is, or plan a feature for it.`
      : undefined,
  );
  const onAdded = (done: number): void =>
    trace.emit({ type: "progress", label: "Features planned", done, total: wanted });
  const tools = toolsOf<Planned | GaveUp>(role, toolbox, {
    add_features: () => addFeaturesTool(draft, { plan: extended, most: wanted, images: job.request.images, onAdded }),
    finish_setup: () =>
      finishSetupTool<Planned>(!extended, async (setup) => {
        const { added } = draft.proposals;
        if (added.length < (wanted ?? 1))
          throw new Error(`The plan has ${added.length} of ${wanted ?? "its"} features. Call add_features.`);
        await app.close();
        if (extended) return { text: "Accepted.", value: { kind: "extended", spec: setup.spec } };
        return submitSkeleton(baseOf(job, trace), setup, added, session);
      }),
    give_up: () => giveUpTool,
  });
  const brief = () => writePlanningBrief(job, extended, { repository, files, memory, requestFile });
  const outcome = await runAgent(
    {
      ...roles.agentOf(role),
      id: "main",
      tools,
      brief: async () => [{ type: "text", text: await brief() }, ...(await pictureParts(job, repository, trace))],
      pinned: () => pin(job, requestFile, draft.proposals.added),
      finishWith: "Call finish_setup once the features are in, or give_up.",
    },
    context,
  ).finally(close);

  if (outcome.kind !== "done")
    return { kind: "failed", reason: outcome.kind === "said" ? outcome.text : outcome.reason };
  const ending = parseSaved(trace.session, ENDING, outcome.value);
  if (ending.kind === "gave_up") return { kind: "failed", reason: ending.reason };
  if (ending.kind === "offered") return ending;
  if (ending.kind === "planned" && !extended) return skeletonFromFormat1(ending, job, draft);
  return {
    kind: "extended",
    spec: ending.kind === "planned" ? ending.setup.spec : ending.spec,
    added: draft.proposals.added,
  };
}

async function submitSkeleton(
  base: string | undefined,
  setup: Setup,
  added: Addition[],
  { checkout, gate }: Pick<Session, "checkout" | "gate">,
): Promise<ToolResult<Offer>> {
  // A command can change what the file tools refuse to. Of such changes, only lines added to a .gitignore are kept.
  const all = await snapshotWithout(checkout, base, []);
  const changed = base ? await readDiff(checkout.repo, base, all.commit) : [];
  const undone = changed.filter((file) => file.before && !onlyIgnoresMore(file)).map(({ path }) => path);
  const snapshot = undone.length > 0 ? await snapshotWithout(checkout, base, undone) : all;
  const candidate = makeCandidate({ ...snapshot, kind: "init", base, summary: "", setup, added });
  const verdict = await gate.judge(candidate, "");
  if (!verdict.passed) {
    const note = undone.length > 0 ? `\nYour changes to the user's files were left out: ${undone.join(", ")}` : "";
    return { error: true, text: `Not accepted. ${describeRejection(verdict)}${note}` };
  }
  return { text: "Accepted: init.sh starts the app.", value: offerOf(candidate, verdict) };
}

function onlyIgnoresMore(file: FileDiff): boolean {
  const added = new Set(addedLines(file).map((line) => line.trimEnd()));
  return (
    isIgnoreFile(file.path) && file.after !== undefined && removedLines(file).every((line) => added.has(line.trimEnd()))
  );
}

function isIgnoreFile(path: string): boolean {
  return basename(path) === ".gitignore";
}

function pin({ request: { text, features } }: PlanningJob, requestFile: string, added: Addition[]): string {
  const last = added.slice(-20).map(({ id, description }) => `${id} ${clip(description, 120)}`);
  return [
    `The user's request (all of it is in ${requestFile}):\n${clip(text, 6000)}`,
    `You have added ${added.length}${features ? ` of ${features}` : ""} features. The last:\n${last.join("\n")}`,
  ].join("\n\n");
}
