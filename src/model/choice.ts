import { credentialsIn, type Provider } from "../platform/access.ts";
import { LhaError } from "../platform/errors.ts";
import type { Settings } from "../platform/settings.ts";
import type { Config } from "../project/config.ts";
import type { ModelChoice } from "./model.ts";
import { defaultFallback, defaultModel, nameAt } from "./names.ts";

export type ModelConfig = Pick<Config, "provider" | "model" | "fallback" | "web" | "roles">;
export type ModelSettings = Pick<Settings, "provider" | "model" | "usualProvider">;

interface Player {
  name: string;
  /** The model that the role's file suggests. */
  model?: string;
  /** The role whose provider a subagent follows, unless it has its own. */
  follows?: string;
}

/** The environment decides first, then the role's entry in the config, then the config's top level. */
export function chooseModel(role: Player, config: ModelConfig, settings: ModelSettings): ModelChoice {
  const own = config.roles[role.name] ?? {};
  const leader = config.roles[role.follows ?? ""];
  const general = { ...config, provider: config.provider ?? settings.usualProvider };
  const above = leader?.provider ? [leader, general] : [general];
  const configured = own.provider ?? leader?.provider ?? general.provider;
  const provider = settings.provider ?? configured;
  // One provider's names mean nothing to another.
  const layers = [own, ...above.filter((layer) => layer.provider === configured)];
  const name = settings.model ?? layers.find(({ model }) => model)?.model ?? defaultModel(provider, role.model);
  if (name === undefined) {
    throw new LhaError(
      `no model is named for the ${role.name}, and the provider ${provider} has no default`,
      "Set LHA_MODEL, or model in .lha/config.json.",
    );
  }
  const model = nameAt(provider, name);
  const fallback = layers.find((layer) => layer.fallback !== undefined)?.fallback ?? defaultFallback(model);
  return {
    provider,
    model,
    fallback: fallback ? nameAt(provider, fallback) : undefined,
    effort: own.effort,
    web: (own.web ?? config.web) || undefined,
  };
}

export function providersIn(config: ModelConfig, settings: ModelSettings): Provider[] {
  const general = config.provider ?? settings.usualProvider;
  const all = [general, ...Object.values(config.roles).flatMap(({ provider }) => provider ?? [])];
  return settings.provider ? [settings.provider] : [...new Set(all)];
}

/** An app may have an OpenAI or AWS key of its own. It becomes one of lha's when the config makes lha use it. */
export function withModelKeys(settings: Settings, config: ModelConfig): Settings {
  const keys = providersIn(config, settings).flatMap((provider) =>
    credentialsIn(provider, settings.api[provider].variables),
  );
  return { ...settings, ownKeys: [...settings.ownKeys, ...keys] };
}
