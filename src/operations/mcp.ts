// `lha mcp`: a project's tools for someone who works in their own agent or editor.
import { readFileSync } from "node:fs";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import pLimit from "p-limit";
import { z } from "zod";
import { runTool } from "../agent/calls.ts";
import { type Answer, contentOf, serveTools } from "../agent/mcp/server.ts";
import { defineTool, type Tool, type ToolResult } from "../agent/tool.ts";
import { describeFailure } from "../checks/describe.ts";
import { lookUp } from "../checks/manual.ts";
import { formatCheck, readSuite } from "../checks/suite.ts";
import { Memory } from "../memory/memory.ts";
import { LhaError, messageOf } from "../platform/errors.ts";
import { readTemplate } from "../platform/paths.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { readSettings } from "../platform/settings.ts";
import { findProject, readProject } from "../project/project.ts";
import { statusOf } from "../project/state.ts";
import { nextJob } from "../scheduler/next-job.ts";
import { requestsSection } from "../session/brief/attempts.ts";
import { describeFeature, notesSection, section } from "../session/brief/sections.ts";
import { recallTool } from "../tools/recall.ts";
import { toCheck, toSteps } from "../tools/session/proposals.ts";
import type { Notify } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { checkSchema, flowsSchema, handIn, handInSchema } from "./hand-in.ts";
import type { SessionOptions, WithEnv } from "./options.ts";
import { type Runtime, withRuntime } from "./runtime.ts";
import { bearingsOf, readTip } from "./schedule.ts";
import { standingOf } from "./standing.ts";
import { readStatus, statusJson } from "./status.ts";
import { replayWorkingTree } from "./verify.ts";

type Options = WithEnv<SessionOptions>;

const INSTRUCTIONS = `lha keeps this project's plan, and decides which features pass. Call next_job, build the feature with \
your own tools, try a check of it with check, commit, and call submit. Leave feature_list.json, progress.md and .lha/ to lha.`;
const SECTION_BYTES = 8000;

/** Serves until the transport closes. The project is locked only during a call that needs it. */
export async function serveProject(options: Options, transport: Transport): Promise<void> {
  const dir = findProject(options.dir);
  const settings = readSettings(options.env, dir);
  const memory = new Memory(dir, settings, notifyOf(options));
  const tools = [...projectTools({ ...options, dir }), recallTool(memory)];
  const inTurn = pLimit(1);

  async function answer(name: string, input: unknown, signal: AbortSignal): Promise<Answer> {
    const tool = tools.find((one) => one.name === name);
    const run = async (): Promise<ToolResult> => {
      if (!tool) throw new Error(`There is no such tool, only ${tools.map((one) => one.name).join(", ")}.`);
      return runTool(tool, { type: "tool_use", id: name, name, input }, signal);
    };
    const { text, images = [], error } = await (name === "status" ? run() : inTurn(run)).catch(asResult);
    return {
      content: [{ type: "text", text: maskSecrets(text, settings.secrets) }, ...images.map(contentOf)],
      isError: error,
    };
  }

  const closed = new Promise<void>((resolve) => Object.assign(transport, { onclose: resolve }));
  await serveTools(transport, tools, answer, INSTRUCTIONS);
  await closed;
  // A call that the close has aborted still commits what it spent.
  await inTurn(() => memory.close());
}

function asResult(error: unknown): ToolResult {
  return { error: true, text: error instanceof LhaError ? `${error.message}\n${error.hint}` : messageOf(error) };
}

function notifyOf({ onEvent }: Options): Notify {
  return (event) => onEvent?.(outsideSession(event));
}

function projectTools(options: Options): Tool[] {
  const locked = <T>(signal: AbortSignal, work: (runtime: Runtime) => Promise<T>): Promise<T> =>
    withRuntime({ ...options, signal }, { dir: options.dir, role: undefined }, work);
  return [
    defineTool({
      name: "status",
      description: "The project's progress and spend, and what needs a person. With features, also the state of each.",
      schema: z.object({ features: z.boolean().optional() }),
      async run({ features }) {
        const status = statusJson(readStatus(options));
        return { text: JSON.stringify({ ...status, features: features ? status.features : undefined }) };
      },
    }),
    defineTool({
      name: "next_job",
      description:
        "What to work on next, or the feature that you name. It first replays the checks, if the code has changed.",
      schema: z.object({ feature: z.string().optional() }),
      run: async ({ feature }, { signal }) => ({
        text: await locked(signal, (runtime) => describeNext(runtime, feature)),
      }),
    }),
    defineTool({
      name: "check_language",
      description: "How to write a check. With a topic, more on the rarer steps.",
      schema: z.object({ topic: z.string().optional() }),
      run: async ({ topic }) => ({ text: topic ? lookUp(topic) : readTemplate("check-language.md") }),
    }),
    defineTool({
      name: "check",
      description:
        "Run a check on the files as they are, committed or not: this one, or the feature's stored one. Stores nothing.",
      schema: tryingSchema,
      run: (input, { signal }) => tryCheck(input, { ...options, signal }),
    }),
    defineTool({
      name: "submit",
      description:
        "Hand committed work to the gate. The check must fail on `since` and pass twice now, every stored check must " +
        "still pass, and a reviewer must agree. lha then commits the check and the pass. This can take minutes.",
      schema: handInSchema,
      run: (work, { signal }) => locked(signal, (runtime) => handIn(runtime, work)),
    }),
  ];
}

async function describeNext(runtime: Runtime, wanted: string | undefined): Promise<string> {
  const { repository } = runtime;
  const { tip = "", project } = await readTip(runtime);
  const status = statusOf(project);
  const bearings = await bearingsOf(runtime, project, tip, 1);
  const situation = { project, branch: repository.branch, tip, busy: [], canLand: async () => false };
  const choose = (feature?: string) => nextJob({ ...situation, getBearings: async () => bearings }, { feature });
  const first = await choose(wanted);
  // A specialist's round is for `lha run`.
  const job = first?.kind === "specialist" && status.queue[0] ? await choose(status.queue[0].id) : first;
  if (!job || job.kind === "specialist") return standingOf(status).message;
  const trouble = section("What lha saw", job.trouble, SECTION_BYTES);
  if (job.kind === "startup")
    return `The app does not start. Mend that, commit, and call next_job again.\n\n${trouble}`;

  const { feature, demoted } = job;
  const stored = readSuite(project.files).checks.get(feature.id);
  const then = demoted.some((demotion) => demotion.feature === feature.id)
    ? "Commit the repair, and call next_job again. Its pass has not been taken away, so there is nothing to submit."
    : `Commit your work, and call submit with feature "${feature.id}" and since "${tip}".`;
  return [
    section(
      job.kind === "repair" ? "Repair this feature" : "Build this feature",
      describeFeature(feature),
      SECTION_BYTES,
    ),
    requestsSection(job, project.records),
    trouble,
    section("Its stored check", stored ? formatCheck(stored) : "It has none. See check_language.", SECTION_BYTES),
    section("Steps that reviewers have added", JSON.stringify(feature.reviewerChecks), SECTION_BYTES),
    notesSection(project.files),
    section("Then", then, SECTION_BYTES),
  ]
    .join("")
    .trim();
}

const tryingSchema = z.object({ feature: z.string(), check: checkSchema.optional(), flows: flowsSchema.optional() });

async function tryCheck(
  { feature, check, flows = [] }: z.infer<typeof tryingSchema>,
  options: Options,
): Promise<ToolResult> {
  const { dir, env, signal } = options;
  const project = readProject(dir);
  const wording = project.plan.features.find(({ id }) => id === feature)?.steps;
  if (!wording) throw new Error(`no feature has the id "${feature}".`);
  const stored = readSuite(dir);
  const known = new Map(stored.flows);
  for (const flow of flows) known.set(flow.name, toSteps(flow.steps));
  const chosen = check ? toCheck(check, known, wording) : stored.checks.get(feature);
  if (!chosen) throw new Error(`${feature} has no stored check, so give one.`);

  const suite = { checks: new Map([[feature, chosen]]), flows: known };
  const context = { settings: readSettings(env, dir), notify: notifyOf(options), signal };
  const found = (await replayWorkingTree(project, suite, context)).get(feature);
  if (!found) throw new Error("the check did not run.");
  if (found.result === "pass") return { text: `The check of ${feature} passes.` };
  const { screenshot, ...failure } = found;
  return {
    error: true,
    text: describeFailure({ ...failure, looks: [] }),
    images: screenshot ? [readFileSync(screenshot)] : [],
  };
}
