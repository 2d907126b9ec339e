import type { Provider } from "../platform/access.ts";

export const DEFAULT_MODEL = "claude-opus-5-6";
const DEFAULT_OPENAI_MODEL = "gpt-5.6-sol";

/** Where a refused request goes: the models that Anthropic names as fallbacks, whose classifiers differ. */
const FALLBACKS: [models: RegExp, fallback: string][] = [
  [/^claude-(opus-5-\d|(fable|mythos)-5(-\d)?)$/, "claude-opus-5"],
  [/^claude-opus-5$/, "claude-opus-4-8"],
  [/^claude-(sonnet|haiku)-5-\d$/, "claude-sonnet-5"],
];

/** The model of a role for which the user has named none. `suggested` is that of the role's file. */
export function defaultModel(provider: Provider, suggested: string | undefined): string | undefined {
  if (!provider.startsWith("openai")) return suggested ?? DEFAULT_MODEL;
  if (suggested && !claudeName(suggested)) return suggested;
  return provider === "openai" ? DEFAULT_OPENAI_MODEL : undefined;
}

/** Bedrock knows a model only with a prefix. */
export function nameAt(provider: Provider, model: string): string {
  return provider === "bedrock" && model.startsWith("claude-") ? `global.anthropic.${model}` : model;
}

/** Anthropic's own name for a model, without a cloud's prefix, date or version. */
export function claudeName(model: string): string | undefined {
  return /^(?:.*[./])?(claude-[a-z]+-\d(?:-\d)?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?$/.exec(model)?.[1];
}

/** It keeps the prefix, which on Bedrock says where the data may go. */
export function defaultFallback(model: string): string | undefined {
  const name = claudeName(model);
  const fallback = name && FALLBACKS.find(([models]) => models.test(name))?.[1];
  return fallback && model.slice(0, model.indexOf(name)) + fallback;
}
