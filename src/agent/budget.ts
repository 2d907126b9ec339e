import { Exit, LhaError } from "../platform/errors.ts";
import { dollars } from "../platform/text.ts";
import type { Config } from "../project/config.ts";
import type { Spend } from "../trace/spend.ts";

/** Throws once the project has cost all that it may. */
export function assertBudget(spend: Spend, limits: Config["limits"]): void {
  if (spend.cost_usd >= limits.project_usd) {
    const more = Math.ceil(spend.cost_usd + Math.max(limits.project_usd / 2, 1));
    throw new LhaError(
      `the project's budget of ${dollars(limits.project_usd)} is spent (${dollars(spend.cost_usd)} so far)`,
      `Nothing is lost. To go on, raise the total: lha run --budget ${more}`,
      Exit.budgetSpent,
    );
  }
  if (spend.unpriced_tokens >= limits.project_tokens) {
    throw new LhaError(
      `the project's budget of ${describeTokens(limits.project_tokens)} for models with no known price is spent`,
      "Nothing is lost. To go on, raise limits.project_tokens in .lha/config.json, then: lha run",
      Exit.budgetSpent,
    );
  }
}

export function describeTokens(count: number): string {
  return `${count.toLocaleString("en-US")} tokens`;
}
