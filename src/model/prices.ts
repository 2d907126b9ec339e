import type { Config } from "../project/config.ts";
import type { Usage } from "../trace/events.ts";

export const DEFAULT_MODEL = "claude-opus-5-6";

/** Dollars for a million tokens. */
type Price = Config["prices"][string];

/** `long_prompt` multiplies every price of a request whose prompt is over its size. */
const PRICES: Record<string, Price & { long_prompt?: { over: number; times: number } }> = {
  "claude-opus-5-6": { input: 4, output: 20, cache_read: 0.2 },
  "claude-sonnet-5-6": { input: 2, output: 10, cache_read: 0.1 },
  "claude-fable-5-2": { input: 8, output: 40, cache_read: 0.2 },
  "claude-haiku-5-5": { input: 0.1, output: 0.5, cache_read: 0.01, long_prompt: { over: 100_000, times: 5 } },
};

/** `cache_write_1h` is the part of `cache_write` that is kept for an hour. */
export type BilledUsage = Usage & { cache_write_1h: number };

/** What a reply cost, or `null` for a model that neither the config nor lha has a price for. */
export function costOf(model: string, usage: BilledUsage, configured: Config["prices"]): number | null {
  const prices: typeof PRICES = Object.hasOwn(configured, model) ? configured : PRICES;
  const price = Object.hasOwn(prices, model) ? prices[model] : undefined;
  if (!price) return null;
  const perMillion =
    usage.input * price.input +
    usage.output * price.output +
    usage.cache_read * (price.cache_read ?? price.input * 0.1) +
    (usage.cache_write - usage.cache_write_1h) * (price.cache_write ?? price.input * 1.25) +
    usage.cache_write_1h * (price.cache_write_1h ?? price.input * 2);
  const prompt = usage.input + usage.cache_read + usage.cache_write;
  const times = price.long_prompt && prompt > price.long_prompt.over ? price.long_prompt.times : 1;
  return (perMillion * times) / 1e6;
}
