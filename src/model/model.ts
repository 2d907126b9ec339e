import type { Provider } from "../platform/access.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import type { Settings } from "../platform/settings.ts";
import type { Config, Effort, WebConfig } from "../project/config.ts";
import type { Extra, Request } from "./adapter.ts";
import type { Fault } from "./faults.ts";
import { type BilledUsage, costOf } from "./prices.ts";
import { PROVIDER_TABLE } from "./providers.ts";
import { Service } from "./service.ts";
import { type ModelReply, NO_USAGE } from "./stream.ts";

/** Which model plays a role, and how. */
export interface ModelChoice {
  provider: Provider;
  model: string;
  /** The same provider's model that takes over a conversation after a refusal. */
  fallback?: string;
  effort?: Effort;
  web?: WebConfig;
}

/** Output tokens of a first try. They double after a reply that ran out, up to what the model can give. */
const MAX_TOKENS = { long: 64_000, longest: 128_000, short: 8192 };
const PROBE_MS = 60_000;

/** The models of one process, each made on first need: a command with nothing to do needs no key. */
export class Models {
  readonly #settings: Settings;
  readonly #config: Pick<Config, "prices" | "limits">;
  readonly #services = new Map<Provider, Service>();
  readonly #models = new Map<string, Model>();

  constructor(settings: Settings, config: Pick<Config, "prices" | "limits">) {
    this.#settings = settings;
    this.#config = config;
  }

  /** Throws if the settings hold no way to reach it, or if it cannot do what is asked of it. */
  get({ provider, model: name, web }: Pick<ModelChoice, "provider" | "model" | "web">): Model {
    if (web && !PROVIDER_TABLE[provider].hasWeb) {
      throw new LhaError(
        `the config turns on web, but the provider ${provider} has no web search`,
        "Set web to false for the roles that use this provider.",
      );
    }
    const service =
      this.#services.get(provider) ?? new Service(provider, this.#settings, this.#config.limits.outage_minutes);
    const model = this.#models.get(`${provider} ${name}`) ?? new Model(service, name, this.#config.prices);
    this.#services.set(provider, service);
    this.#models.set(`${provider} ${name}`, model);
    return model;
  }
}

/** One model at one provider, and what this process has learnt of it. */
export class Model {
  readonly service: Service;
  readonly name: string;
  /** Its context size, once the service has named it. */
  window = Infinity;
  readonly #prices: Config["prices"];
  readonly #extras: Set<Extra>;
  #maxTokens = MAX_TOKENS.longest;
  #lookedUp: Promise<void> | undefined;

  constructor(service: Service, name: string, prices: Config["prices"]) {
    this.service = service;
    this.name = name;
    this.#prices = prices;
    this.#extras = new Set(PROVIDER_TABLE[service.provider].extras(name));
  }

  /** Asks the service for the model's limits, once. */
  lookUp(): Promise<void> {
    const asked = this.#extras.size > 0;
    this.#lookedUp ??= Promise.resolve(asked ? this.service.traitsOf(this.name) : undefined).then((traits) => {
      this.window = Math.min(this.window, traits?.window ?? Infinity);
      this.#maxTokens = traits?.maxTokens ?? this.#maxTokens;
      for (const extra of traits?.lacks ?? []) this.#extras.delete(extra);
    });
    return this.#lookedUp;
  }

  /** How long a reply may be, in a context of `window` tokens and after `cutOff` replies that ran out. */
  replyTokens(window: number, cutOff: number): number {
    const tokens = this.#extras.has("long_replies")
      ? MAX_TOKENS.long * 2 ** cutOff
      : Math.min(MAX_TOKENS.short, Math.floor(window / 4)) * 2 ** Math.min(cutOff, 1);
    return Math.min(tokens, this.#maxTokens);
  }

  async send(
    request: Omit<Request, "model" | "extras">,
    signal: AbortSignal,
  ): Promise<{ reply?: ModelReply; fault?: Fault }> {
    const extras = new Set(this.#extras);
    const { reply, fault } = await this.service.send({ ...request, model: this.name, extras }, signal);
    if (fault?.kind === "too_long" && fault.window) this.window = fault.window;
    if (fault?.kind !== "extra") return { reply, fault };
    // By this request's own extras, since another agent's may have been refused meanwhile.
    if (!extras.has(fault.extra)) return { reply, fault: { kind: "invalid", reason: fault.reason } };
    this.#extras.delete(fault.extra);
    return { reply, fault };
  }

  /** Makes the smallest request there is, and throws what a session would end with. */
  async probe(): Promise<void> {
    await this.lookUp();
    const messages: Request["messages"] = [{ role: "user", content: [{ type: "text", text: "Say OK." }] }];
    const request = { system: "", tools: [], messages, maxTokens: 16, cacheFor: "5m" as const };
    const { fault } = await this.send(request, AbortSignal.timeout(PROBE_MS));
    if (!fault) return;
    if (fault.kind === "extra") return this.probe();
    if ("error" in fault) throw fault.error;
    const hint = "Check the network, the provider's address and the model's name, or try again later.";
    throw new LhaError(`${this.name} did not answer (${fault.reason})`, hint, Exit.serviceUnavailable);
  }

  costOf(usage: BilledUsage): number | null {
    const { provider, address } = this.service;
    return costOf({ provider, model: this.name, address }, usage, this.#prices);
  }

  /** Refuses a model on which `limit`, which is in dollars, could not hold. */
  assertPriced(limit: string): void {
    if (this.costOf(NO_USAGE) !== null) return;
    const entry = JSON.stringify({ prices: { [this.name]: { input: 1, output: 5 } } });
    throw new LhaError(
      `${limit} cannot hold, because lha knows no price for the model ${JSON.stringify(this.name)}`,
      `Nothing was sent to it. Give its dollars for a million tokens under prices in the config, as in ${entry}`,
    );
  }
}
