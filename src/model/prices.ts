import { createRequire } from "node:module";
import type * as PricePackage from "@pydantic/genai-prices";
import type { Provider } from "../platform/access.ts";
import type { Config } from "../project/config.ts";
import type { Usage } from "../trace/events.ts";
import { claudeName } from "./names.ts";

const require = createRequire(import.meta.url);

/** Dollars for a million tokens. `long_prompt` multiplies every price of a request whose prompt is over its size. */
type Price = Config["prices"][string] & { long_prompt?: { over: number; times: number } };

/** The models that the package does not have yet, and those of lha's own roles. */
const PRICES: Record<string, Price> = {
  "claude-opus-5-6": { input: 4, output: 20, cache_read: 0.2 },
  "claude-sonnet-5-6": { input: 2, output: 10, cache_read: 0.1 },
  "claude-fable-5-2": { input: 8, output: 40, cache_read: 0.2 },
  "claude-haiku-5-5": { input: 0.1, output: 0.5, cache_read: 0.01, long_prompt: { over: 100_000, times: 5 } },
  "claude-mythos-5-1": { input: 10, output: 50, cache_read: 0.25 },
  "claude-mythos-5": { input: 10, output: 50 },
};
/** For a thousand. */
const WEB_SEARCH_USD = 10;
/** Bedrock's surcharge on a model that is kept to a region. */
const REGIONAL = 1.1;
const PACKAGE_IDS: Partial<Record<Provider, string>> = { bedrock: "aws", vertex: "google", openai: "openai" };

/** `cache_write_1h` is the part of `cache_write` that is kept for an hour. */
export type BilledUsage = Usage & { cache_write_1h: number; web_searches: number };

export interface Billed {
  provider: Provider;
  model: string;
  /** Tells the vendors behind `openai-compatible` apart. */
  address?: string;
}

/** What a reply cost, by the config, lha's table or the package, or `null` if none has a price. */
export function costOf(billed: Billed, usage: BilledUsage, configured: Config["prices"]): number | null {
  const { provider, model } = billed;
  const listed = (prices: Record<string, Price>): Price | undefined =>
    [model, claudeName(model) ?? model].flatMap((name) => (Object.hasOwn(prices, name) && prices[name]) || [])[0];
  const [own, known] = [listed(configured), listed(PRICES)];
  const searches = (usage.web_searches * (own?.web_search ?? WEB_SEARCH_USD)) / 1000;
  if (own) return tokenCost(own, usage) + searches;
  if (known)
    return tokenCost(known, usage) * (provider === "bedrock" && !/\bglobal\./.test(model) ? REGIONAL : 1) + searches;
  const cost = packageCost(billed, usage);
  return cost === null ? null : cost + searches;
}

function tokenCost(price: Price, usage: BilledUsage): number {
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

/** From the table that the package brings along. It is never asked to fetch a newer one. */
function packageCost({ provider, model, address }: Billed, usage: BilledUsage): number | null {
  const { calcPrice }: typeof PricePackage = require("@pydantic/genai-prices");
  const tokens = {
    input_tokens: usage.input + usage.cache_read + usage.cache_write,
    output_tokens: usage.output,
    cache_read_tokens: usage.cache_read,
    cache_write_tokens: usage.cache_write,
    cache_write_1h_tokens: Math.min(usage.cache_write_1h, usage.cache_write),
  };
  const found =
    calcPrice(tokens, model, { providerId: PACKAGE_IDS[provider], providerApiUrl: address }) ??
    calcPrice(tokens, claudeName(model) ?? model);
  // The package lists some models with no price at all, which is not the same as free.
  return found?.model_price.output_mtok === undefined ? null : found.total_price;
}
