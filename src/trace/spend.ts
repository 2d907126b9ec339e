import type { Spend, TraceEvent, Usage } from "./events.ts";

export type { Spend };

export const NO_SPEND: Spend = {
  cost_usd: 0,
  unpriced_tokens: 0,
  usage: { input: 0, output: 0, cache_read: 0, cache_write: 0 },
  steps: 0,
};

export function spendOf(events: readonly TraceEvent[]): Spend {
  return events.reduce((sum, event) => {
    if (event.type !== "reply") return sum;
    const unpriced_tokens = event.cost_usd === null ? totalTokens(event.usage) : 0;
    return addSpend(sum, { cost_usd: event.cost_usd ?? 0, unpriced_tokens, usage: event.usage, steps: 1 });
  }, NO_SPEND);
}

export function addSpend(a: Spend, b: Spend): Spend {
  return {
    cost_usd: a.cost_usd + b.cost_usd,
    unpriced_tokens: a.unpriced_tokens + b.unpriced_tokens,
    usage: {
      input: a.usage.input + b.usage.input,
      output: a.usage.output + b.usage.output,
      cache_read: a.usage.cache_read + b.usage.cache_read,
      cache_write: a.usage.cache_write + b.usage.cache_write,
    },
    steps: a.steps + b.steps,
  };
}

export function totalTokens(usage: Usage): number {
  return usage.input + usage.output + usage.cache_read + usage.cache_write;
}
