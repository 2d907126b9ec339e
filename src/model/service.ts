import type { Provider } from "../platform/access.ts";
import { proxiedFetch } from "../platform/network.ts";
import type { Settings } from "../platform/settings.ts";
import { awakeMs } from "../platform/time.ts";
import type { Adapter, Connection, Request, Traits } from "./adapter.ts";
import { type Fault, faultOf, outageError } from "./faults.ts";
import { addressOf, PROVIDER_TABLE } from "./providers.ts";
import { type ModelReply, ReplyBuilder } from "./stream.ts";

const WAIT_MS = { first: 500, longest: 60_000 };
/** An address that has never answered is more likely wrong than down. */
const UNREACHABLE_MS = 8000;
/** How long a server may say nothing. The least outlasts the relay's pings; the most is the limit of Node's fetch. */
const SILENCE_MS = { least: 20_000, most: 300_000 };
const TRAITS_MS = 3000;
/** What an image adds to a request, in bytes of text with as many tokens. */
const IMAGE_BYTES = 6400;

/** A run of failed requests. */
export interface Outage {
  since: number;
  failures: number;
  waitMs: number;
}

/** One provider. A process has one of each, so that all its agents back off together. */
export class Service {
  readonly provider: Provider;
  readonly #connection: Connection;
  readonly #secrets: string[];
  readonly #outageMinutes: number;
  #adapter: Promise<Adapter> | undefined;
  #notBefore = 0;
  #answered = false;

  /** Throws if the settings hold no way to reach it. */
  constructor(provider: Provider, { api, env, secrets }: Settings, outageMinutes: number) {
    const access = api[provider];
    const silenceMs = Math.round(Math.min(Math.max(outageMinutes * 60_000, SILENCE_MS.least), SILENCE_MS.most));
    const address = addressOf(provider, access);
    this.provider = provider;
    this.#connection = { address, variables: access.variables, fetch: proxiedFetch(env), silenceMs };
    this.#secrets = secrets;
    this.#outageMinutes = outageMinutes;
  }

  get address(): string {
    return this.#connection.address;
  }

  /** One try. A stream that breaks gives a fault, and also the reply as far as it came, since that is paid for. */
  async send(request: Request, signal: AbortSignal): Promise<{ reply?: ModelReply; fault?: Fault }> {
    const builder = new ReplyBuilder();
    let fault: Fault | undefined;
    try {
      await (await this.#connect()).receive(request, signal, builder);
      if (!builder.whole) fault = { kind: "passing", reason: "the reply broke off before its end" };
    } catch (error) {
      const origin = new URL(this.address).origin;
      fault = faultOf(error, { provider: this.provider, model: request.model, origin, secrets: this.#secrets });
    }
    this.#answered ||= builder.started;
    return { reply: builder.started ? builder.build(() => sizeOf(request)) : undefined, fault };
  }

  /** Gateways and clouds do not say. Whatever else is wrong, the first request will show it. */
  async traitsOf(model: string): Promise<Traits | undefined> {
    return this.#connect()
      .then((adapter) => adapter.traitsOf?.(model, AbortSignal.timeout(TRAITS_MS)))
      .catch(() => undefined);
  }

  /** Sets the wait after one more failure, for every agent. Throws if the outage would outlast its limit. */
  backOff(fault: Fault, outage: Outage | undefined): Outage {
    const now = awakeMs();
    const { since = now, failures = 0 } = outage ?? {};
    const { retryAfterMs = 0, unreachable = false } = fault.kind === "passing" ? fault : {};
    const minutes = this.#outageMinutes;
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

  #connect(): Promise<Adapter> {
    this.#adapter ??= PROVIDER_TABLE[this.provider].connect(this.#connection);
    return this.#adapter;
  }
}

function sizeOf({ system, tools, messages }: Request): number {
  const json = JSON.stringify([tools, messages], (key, value) => (key === "source" ? " ".repeat(IMAGE_BYTES) : value));
  return system.length + json.length;
}
