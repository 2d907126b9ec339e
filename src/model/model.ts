import Anthropic from "@anthropic-ai/sdk";
import { Exit, LhaError } from "../platform/errors.ts";
import { proxiedFetch } from "../platform/network.ts";
import type { ApiAccess, Settings } from "../platform/settings.ts";
import { awakeMs } from "../platform/time.ts";
import type { Config } from "../project/config.ts";
import { NO_SPEND } from "../trace/spend.ts";
import { type Extra, type Fault, faultOf, notTheApi, outageError } from "./faults.ts";
import { type BilledUsage, costOf } from "./prices.ts";
import { type ModelReply, ReplyBuilder, wholeMessage } from "./stream.ts";

export type Request = Anthropic.MessageCreateParamsStreaming;

const HOSTED = "https://api.anthropic.com";
const WAIT_MS = { first: 500, longest: 60_000 };
/** An address that has never answered is more likely wrong than down. */
const UNREACHABLE_MS = 8000;
/** How long a server may say nothing. The least outlasts the relay's pings; the most is the limit of Node's fetch. */
const SILENCE_MS = { least: 20_000, most: 300_000 };
const PROBE_MS = 60_000;

/** A run of failed requests. */
export interface Outage {
  since: number;
  failures: number;
  waitMs: number;
}

/** The model service. A process has one, so that all its agents back off together. */
export class Model {
  readonly #client: Anthropic;
  readonly #address: string;
  readonly #config: Pick<Config, "prices" | "limits">;
  readonly #windows = new Map<string, number>();
  readonly #refused = new Set<string>();
  #notBefore = 0;
  #answered = false;

  constructor(settings: Settings, config: Pick<Config, "prices" | "limits">) {
    const baseURL = settings.api.baseUrl ?? HOSTED;
    this.#address = originOf(baseURL);
    this.#config = config;
    const silence = Math.round(
      Math.min(Math.max(config.limits.outage_minutes * 60_000, SILENCE_MS.least), SILENCE_MS.most),
    );
    const connection = { baseURL, fetch: proxiedFetch(settings.env), timeout: silence, streamIdleTimeout: silence };
    this.#client = new Client({ ...credential(settings.api), ...connection });
  }

  /** Makes the smallest request there is, and throws what a session would end with. */
  async probe(model: string): Promise<void> {
    const request: Request = { model, max_tokens: 16, stream: true, messages: [{ role: "user", content: "Say OK." }] };
    const { fault } = await this.send(request, AbortSignal.timeout(PROBE_MS));
    if (fault?.kind === "fatal") throw fault.error;
    if (!fault) return;
    const hint = "Check the network, ANTHROPIC_BASE_URL and the model's name, or try again later.";
    throw new LhaError(`${model} did not answer (${fault.reason})`, hint, Exit.serviceUnavailable);
  }

  /** One try. A stream that breaks gives a fault, and also the reply as far as it came, since that is paid for. */
  async send(request: Request, signal: AbortSignal): Promise<{ reply?: ModelReply; fault?: Fault }> {
    const builder = new ReplyBuilder();
    const fault = await this.#receive(request, signal, builder).catch((error: unknown) =>
      faultOf(error, request.model, this.#address),
    );
    if (builder.started) this.#answered = true;
    if (fault?.kind === "too_long" && fault.window) this.#windows.set(request.model, fault.window);
    return { reply: builder.started ? builder.build(() => JSON.stringify(request).length) : undefined, fault };
  }

  /** Sets the wait after one more failure, for every agent. Throws if the outage would outlast its limit. */
  backOff(fault: Fault, outage: Outage | undefined): Outage {
    const now = awakeMs();
    const { since = now, failures = 0 } = outage ?? {};
    const { retryAfterMs = 0, unreachable = false } = fault.kind === "passing" ? fault : {};
    const minutes = this.#config.limits.outage_minutes;
    const patience = Math.min(minutes * 60_000, unreachable && !this.#answered ? UNREACHABLE_MS : Infinity);
    const left = since + patience - now;
    if (left <= 0 || retryAfterMs > left) throw outageError(fault, minutes);
    const doubled = Math.min(WAIT_MS.first * 2 ** failures, WAIT_MS.longest) * (1 - Math.random() / 4);
    const waitMs = Math.ceil(Math.max(retryAfterMs, Math.min(doubled, left)));
    this.#notBefore = Math.max(this.#notBefore, performance.now() + waitMs);
    return { since, failures: failures + 1, waitMs };
  }

  /** How long any request must wait for the back-off that another began. */
  holdOffMs(): number {
    return this.#notBefore - performance.now();
  }

  costOf(model: string, usage: BilledUsage): number | null {
    return costOf(model, usage, this.#config.prices);
  }

  /** Refuses a model on which `limit`, which is in dollars, could not hold. */
  assertPriced(model: string, limit: string): void {
    if (this.costOf(model, { ...NO_SPEND.usage, cache_write_1h: 0 }) !== null) return;
    const entry = JSON.stringify({ prices: { [model]: { input: 1, output: 5 } } });
    throw new LhaError(
      `${limit} cannot hold, because lha knows no price for the model ${JSON.stringify(model)}`,
      `Nothing was sent to it. Give its dollars for a million tokens under prices in the config, as in ${entry}`,
    );
  }

  windowOf(model: string): number {
    return this.#windows.get(model) ?? Infinity;
  }

  /** Only Claude models are offered the extras, each until the service refuses it. */
  takes(model: string, extra: Extra): boolean {
    return model.includes("claude") && !this.#refused.has(`${extra} ${model}`);
  }

  /** Leaves an extra out of this model's requests from now on. False if it was not in them. */
  forgo(model: string, extra: Extra): boolean {
    const offered = this.takes(model, extra);
    this.#refused.add(`${extra} ${model}`);
    return offered;
  }

  async #receive(request: Request, signal: AbortSignal, builder: ReplyBuilder): Promise<Fault | undefined> {
    const { data, response } = await this.#client.messages.create(request, { signal }).withResponse();
    if (/json|html/.test(response.headers.get("content-type") ?? "")) {
      const message = wholeMessage(await response.text());
      if (!message) return notTheApi(this.#address);
      builder.addWhole(message);
    } else for await (const event of data) builder.add(event);
    return builder.whole ? undefined : { kind: "passing", reason: "the reply broke off before its end" };
  }
}

/** The SDK's client, with nothing taken from the environment and with retries left to lha. */
class Client extends Anthropic {
  declare private _options: { defaultHeaders?: unknown };

  constructor(options: ConstructorParameters<typeof Anthropic>[0]) {
    super({ ...options, maxRetries: 0, logLevel: "off", openTelemetry: false, webhookKey: null });
    // ANTHROPIC_CUSTOM_HEADERS may hold a credential, which must not go to an address from a project's file.
    this._options.defaultHeaders = undefined;
  }
}

function credential({ apiKey, authToken, keyWithheld }: ApiAccess): { apiKey: string } | { authToken: string } {
  const key = (apiKey ?? authToken)?.trim();
  if (key && /^[ -~]+$/.test(key)) return apiKey ? { apiKey: key } : { authToken: key };
  if (key) throw new LhaError("the API key holds a character that no key has", "Copy it again into ANTHROPIC_API_KEY.");
  if (keyWithheld) {
    throw new LhaError(
      "the project's .env sets ANTHROPIC_BASE_URL, and lha does not send your environment's key to an address from a file",
      "Put a key for that address in .env, or, if you trust it, set ANTHROPIC_BASE_URL in the environment too.",
    );
  }
  throw new LhaError(
    "there is no API key",
    "Set ANTHROPIC_API_KEY in the environment or in the project's .env. To see lha work without one: lha demo",
  );
}

/** The address for messages: a URL's other parts may hold a password. */
function originOf(url: string): string {
  if (URL.canParse(url) && /^https?:/i.test(url)) return new URL(url).origin;
  throw new LhaError("ANTHROPIC_BASE_URL is not an http or https address", "Write it like http://127.0.0.1:8080");
}
