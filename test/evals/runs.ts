import type { EvalRun, Results, Trial } from "../../src/evals/results.ts";
import { scratch } from "../support/scratch.ts";

/** A trial whose checks are letters: p passed, f failed, and a capital where lha vouched for it. */
export function trial(task: string, number: number, checks: string, fields: Partial<Trial> = {}): Trial {
  return {
    ...{
      task,
      number,
      exit_code: 0,
      seconds: 60,
      cost_usd: 1,
      unpriced_tokens: 0,
      steps: 10,
      features: 2,
      verified: 2,
    },
    models: ["a-model"],
    sessions: [],
    checks: [...checks].map((letter, index) => ({
      id: `check-${index}`,
      result: /p/i.test(letter) ? "pass" : "fail",
      message: "",
      vouched: /[PF]/.test(letter),
    })),
    ...fields,
  };
}

export function runOf(name: string, trials: Trial[], setup: Partial<Results["setup"]> = {}): EvalRun {
  const tasks = Object.fromEntries(trials.map(({ task }) => [task, { digest: task, budget_usd: 10 }]));
  const results: Results = {
    format: 1,
    suite: { name: "suite", dir: "" },
    started: "2030-01-01T00:00:00.000Z",
    setup: { lha: "0.1.0", sandbox: "auto", jobs: 1, tasks, ...setup },
    trials_each: Math.max(1, ...trials.map(({ number }) => number)),
    trials,
    unfinished: [],
    judge_usd: 0,
  };
  return { name, dir: scratch(), results };
}
