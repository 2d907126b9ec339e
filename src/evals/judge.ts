import { createHash } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { type Agent, runAgent } from "../agent/agent.ts";
import { Meter } from "../agent/meter.ts";
import { defineTool } from "../agent/tool.ts";
import { Model } from "../model/model.ts";
import { DEFAULT_MODEL } from "../model/prices.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { formatJson } from "../platform/json.ts";
import { readTemplate } from "../platform/paths.ts";
import { plural } from "../platform/text.ts";
import { parseConfig } from "../project/config.ts";
import { readTrace } from "../trace/read.ts";
import { NO_SPEND, spendOf } from "../trace/spend.ts";
import { Trace } from "../trace/trace.ts";
import { condense } from "./condense.ts";
import { type Run, readRun, saveRun, tracesFolder, withRunLock } from "./results.ts";
import type { Services } from "./run.ts";

export interface JudgeOptions {
  /** Not the run's own model by default: two runs can be compared only under one judge. */
  model?: string;
  rubric: string;
  /** Dollars that this call may spend. */
  budget: number;
}

const MAX_STEPS = 4;

// The reason comes first, so that the score follows from it.
const scoreSchema = z.object({ reason: z.string().min(1), score: z.int().min(1).max(5) });
type Score = z.infer<typeof scoreSchema>;

/** Has a model score each session that this model has not yet scored by this rubric. It never sees a hidden check. */
export function judgeRun(found: Run, options: JudgeOptions, { settings, notify, stop }: Services): Promise<Run> {
  return withRunLock(found.dir, async () => {
    const run = readRun(found.dir) ?? found;
    const { results } = run;
    const system = `${readTemplate("evals/judge.md")}\n${options.rubric}`;
    const judge = { model: options.model ?? DEFAULT_MODEL, rubric: digest(system) };
    const config = parseConfig({ name: "the run's config", text: formatJson(results.setup.config ?? {}) });
    const limits = { ...config.limits, project_usd: results.judge_usd + options.budget, session_steps: MAX_STEPS };
    const shared = { model: new Model(settings, config), stop, contextTokens: 200_000 };
    const judgeDir = join(run.dir, "judge");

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
        const outcome = events.length > 0 && (await runAgent(judgeOf(condense(events), system, judge.model), context));
        if (outcome && outcome.kind === "done") session.judge = { ...outcome.value, ...judge };
        else
          notify({
            type: "warning",
            message: `the judge ${outcome ? "gave no score to" : "found no trace of"} ${session.id}`,
          });
      } catch (error) {
        if (!(error instanceof LhaError && error.exitCode === Exit.budgetSpent)) throw error;
        const left = plural(due.length - index, "session");
        notify({ type: "warning", message: `The budget left ${left} unjudged. Go on: lha eval judge ${run.name}` });
        break;
      } finally {
        results.judge_usd = elsewhere.cost_usd + spendOf(trace.events).cost_usd;
        saveRun(run);
      }
    }
    return run;
  });
}

function judgeOf(transcript: string, system: string, model: string): Agent<Score> {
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
