import { createHash } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { type Agent, runAgent } from "../agent/agent.ts";
import { Meter } from "../agent/meter.ts";
import { defineTool } from "../agent/tool.ts";
import { chooseModel } from "../model/choice.ts";
import { type ModelChoice, Models } from "../model/model.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { readTemplate } from "../platform/paths.ts";
import { clip, clipStart, plural } from "../platform/text.ts";
import type { TraceEvent } from "../trace/events.ts";
import { readTrace } from "../trace/read.ts";
import { NO_SPEND, spendOf } from "../trace/spend.ts";
import { Trace } from "../trace/trace.ts";
import { textOf, wordsOf } from "../views/calls.ts";
import { type EvalRun, readRun, saveRun, tracesFolder, withRunLock } from "./results.ts";
import type { EvalContext } from "./trial.ts";
import { configOf } from "./variant.ts";

export interface JudgeOptions {
  /** Not the run's own model by default: two runs can be compared only under one judge. */
  model?: string;
  rubric: string;
  /** Dollars that this call may spend. */
  budget: number;
}

const MAX_STEPS = 4;
/** About 20,000 tokens, which keeps a judgement far cheaper than the session. */
const TRANSCRIPT_BYTES = 80_000;
const BRIEF_BYTES = 8000;
const ITEM_BYTES = [4000, 2000, 1000, 500, 250];

// The reason comes first, so that the score follows from it.
const scoreSchema = z.object({ reason: z.string().min(1), score: z.int().min(1).max(5) });
type JudgeScore = z.infer<typeof scoreSchema>;

/** Has a model score each session that this model has not yet scored by this rubric. It never sees a hidden check. */
export function judgeRun(
  found: EvalRun,
  options: JudgeOptions,
  { settings, notify, stop }: EvalContext,
): Promise<EvalRun> {
  return withRunLock(found.dir, async () => {
    const run = readRun(found.dir) ?? found;
    const { results } = run;
    const system = `${readTemplate("evals/judge.md")}\n${options.rubric}`;
    const config = configOf(results.setup);
    // The judge is not the thing under test, so the run's model is not its own.
    const choice = chooseModel(
      { name: "judge" },
      { provider: config.provider, roles: {} },
      { ...settings, model: options.model },
    );
    const judge = { model: choice.model, rubric: digest(system) };
    const limits = { ...config.limits, project_usd: results.judge_usd + options.budget, session_steps: MAX_STEPS };
    const shared = { models: new Models(settings, config), stop, contextTokens: 200_000 };
    shared.models.get(choice).assertPriced("the judge's budget");
    const judgeDir = join(run.dir, "judge");
    const warn = (message: string): void => notify({ type: "warning", message });

    const due = results.trials
      .flatMap((trial) => trial.sessions.map((session) => ({ session, traces: tracesFolder(run, trial) })))
      .filter(({ session }) => session.judge?.model !== judge.model || session.judge.rubric !== judge.rubric);
    // No average may mix two judges, even if the budget ends half way.
    for (const { session } of due) session.judge = undefined;

    for (const [index, { session, traces }] of due.entries()) {
      notify({ type: "progress", label: "Judging", done: index, total: due.length });
      const events = readTrace(traces, session.id);
      const name = `${session.id}-${digest(judge.model + judge.rubric)}`;
      const trace = new Trace(judgeDir, name, { secrets: settings.secrets, listener: () => {} });
      const elsewhere = { ...NO_SPEND, cost_usd: results.judge_usd - spendOf(trace.events).cost_usd };
      const context = { ...shared, trace, meter: new Meter(trace, limits, () => elsewhere) };
      try {
        const outcome = events.length > 0 && (await runAgent(judgeOf(condense(events), system, choice), context));
        if (outcome && outcome.kind === "done") session.judge = { ...outcome.value, ...judge };
        else warn(`the judge ${outcome ? "gave no score to" : "found no trace of"} ${session.id}`);
      } catch (error) {
        if (!(error instanceof LhaError && error.exitCode === Exit.budgetSpent)) throw error;
        warn(`The budget left ${plural(due.length - index, "session")} unjudged. Go on: lha eval judge ${run.name}`);
        break;
      } finally {
        results.judge_usd = elsewhere.cost_usd + spendOf(trace.events).cost_usd;
        saveRun(run);
      }
    }
    return run;
  });
}

function judgeOf(transcript: string, system: string, { provider, model }: ModelChoice): Agent<JudgeScore> {
  const score = defineTool({
    name: "score",
    description: "Give the session its score by the rubric. This ends your work.",
    schema: scoreSchema,
    repeatable: true,
    run: async (value) => ({ text: "Noted.", value }),
  });
  return {
    id: "judge",
    role: "judge",
    provider,
    model,
    system,
    tools: [score],
    brief: async () => [{ type: "text", text: transcript }],
    finishWith: "Call score.",
  };
}

/** The rubric at `path`, else the suite's, else lha's own. */
export function readRubric(suiteDir: string, path: string | undefined): string {
  const rubric = readUserText(path ?? join(suiteDir, "rubric.md"), 100_000)?.trim();
  if (path && !rubric) throw new LhaError(`${path} is missing or empty`, "Give --rubric a text file.");
  return rubric || readTemplate("evals/rubric.md");
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 8);
}

/** A session as the judge reads it. A long one keeps every step and shortens each, and only then loses its middle. */
export function condense(events: readonly TraceEvent[]): string {
  let text = "";
  for (const itemBytes of ITEM_BYTES) {
    text = events.flatMap((event) => describe(event, itemBytes) ?? []).join("\n");
    if (Buffer.byteLength(text) <= TRANSCRIPT_BYTES) return text;
  }
  return shorten(text, TRANSCRIPT_BYTES);
}

/** The model's name and the cost are left out: a judge should not favour its own kind. */
function describe(event: TraceEvent, itemBytes: number): string | undefined {
  const item = (heading: string, body: string, maxBytes = itemBytes): string =>
    // Indented, so that what an agent or a command wrote cannot pass for a heading.
    `${heading}\n${shorten(body, maxBytes).replace(/^/gm, "  ")}`;
  switch (event.type) {
    case "session_started":
      return item(`Session of kind ${event.kind}`, event.title);
    case "message":
      return item(`lha tells ${event.agent}`, textOf(event.content), event.agent === "main" ? BRIEF_BYTES : itemBytes);
    case "reply": {
      const words = wordsOf(event.content, "text");
      return words ? item(`${event.agent} says`, words) : undefined;
    }
    case "tool_started":
      return item(`${event.agent} calls a tool`, `${event.name} ${JSON.stringify(event.input)}`);
    case "tool_result":
      return item(`${event.agent} gets ${event.is_error ? "an error" : "a result"}`, textOf(event.content));
    case "gate_rule":
      return item(`Gate rule ${event.rule} (${event.name}) ${event.ok ? "holds" : "fails"}`, event.detail);
    case "session_finished":
      return item(`Outcome: ${event.outcome}`, event.message);
    default:
      return undefined;
  }
}

function shorten(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  return `${clip(text, maxBytes / 2)} [cut] ${clipStart(text, maxBytes / 2)}`;
}
