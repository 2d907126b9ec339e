import { randomBytes } from "node:crypto";
import { type Billed, type BilledUsage, costOf } from "../../model/prices.ts";
import { NO_USAGE } from "../../model/stream.ts";
import { LhaError } from "../../platform/errors.ts";
import type { EventOf, ReplyBlock } from "../../trace/events.ts";
import { addSpend, NO_SPEND, totalTokens } from "../../trace/spend.ts";
import type { Conversation } from "../conversation.ts";
import type { Call } from "../history.ts";
import type { Host } from "../host.ts";
import { BYTES_PER_TOKEN } from "../size.ts";
import type { OutsideAgent } from "./choice.ts";
import type { Report } from "./program.ts";

/** Codex reports a request only after its calls, so two can come between one step and the next. */
const REQUESTS_A_STEP = 2;

/**
 * Writes what an outside agent does into the trace, as the replies that lha's own loop would have got. A step is one call
 * of a tool, which lha sees for itself. It carries what the agent has said and used since the step before.
 */
export class Steps<Value> {
  readonly #conversation: Conversation<Value>;
  readonly #host: Host;
  readonly #agent: string;
  #billed: Billed;
  #said: string[] = [];
  #spend = NO_SPEND;
  #since = performance.now();
  /** Its steps by their size, until it reports a token. Behind a server that counts none, it never does. */
  #estimate: BilledUsage | undefined;

  constructor(conversation: Conversation<Value>, host: Host, { name }: OutsideAgent) {
    this.#conversation = conversation;
    this.#host = host;
    this.#agent = name;
    this.#billed = conversation.agent;
  }

  /** Refuses a model on which a limit in dollars could not hold. */
  useModel(billed: Billed): void {
    const { dollarLimit, config } = this.#host;
    this.#billed = billed;
    this.#estimate = { ...NO_USAGE };
    if (dollarLimit === undefined || costOf(billed, NO_USAGE, config.prices) !== null) return;
    const entry = JSON.stringify({ prices: { [billed.model]: { input: 1, output: 5 } } });
    throw new LhaError(
      `${dollarLimit} cannot hold, because lha knows no price for ${JSON.stringify(billed.model)}, the model of ${this.#agent}`,
      `Give its dollars for a million tokens under prices in the config, as in ${entry}`,
    );
  }

  /** Tells whether it made a step of requests that called none of lha's tools. */
  note(report: Extract<Report, { kind: "said" | "used" }>): boolean {
    if (report.kind === "said") {
      if (report.text.trim()) this.#said.push(report.text.toWellFormed());
      return false;
    }
    const isIdle = this.#spend.steps >= REQUESTS_A_STEP;
    this.add(report);
    if (isIdle) this.#write([], { stop_reason: "pause_turn" });
    return isIdle;
  }

  add({ model, usage }: Extract<Report, { kind: "used" }>): void {
    const { prices } = this.#host.config;
    if (totalTokens(usage) > 0) this.#estimate = undefined;
    // A gateway may answer under a name of its own.
    const cost = costOf({ ...this.#billed, model }, usage, prices) ?? costOf(this.#billed, usage, prices);
    const unpriced_tokens = cost === null ? totalTokens(usage) : 0;
    this.#spend = addSpend(this.#spend, { cost_usd: cost ?? 0, unpriced_tokens, usage, steps: 1 });
  }

  call(name: string, input: unknown): Call {
    const call: Call = { type: "tool_use", id: `toolu_${randomBytes(9).toString("hex")}`, name, input };
    this.#write([call], { stop_reason: "tool_use" });
    return call;
  }

  /** The agent has its turn again. */
  resume(): void {
    this.#since = performance.now();
  }

  endTurn(): void {
    this.#write([], { stop_reason: "end_turn" });
  }

  /** What it used after its last step is counted, and stays out of the history. */
  close(): void {
    if (this.#estimate?.input) this.add({ kind: "used", model: this.#billed.model, usage: this.#estimate });
    if (this.#spend.steps > 0) this.#write([], { stop_reason: "end_turn", aside: "usage" });
  }

  #write(calls: Call[], ending: Pick<EventOf<"reply">, "stop_reason" | "aside">): void {
    const conversation = this.#conversation;
    const { meter } = conversation.context;
    const { usage, cost_usd, unpriced_tokens } = this.#spend;
    // lha's own loop may take over, and no service accepts an empty reply.
    const text = this.#said.join("\n") || (calls.length > 0 || ending.aside ? "" : "(It said nothing.)");
    const content: ReplyBlock[] = [...(text ? [{ type: "text", text }] : []), ...calls];
    if (this.#estimate) {
      this.#estimate.input += Math.ceil(conversation.size.tokens);
      this.#estimate.output += Math.ceil(JSON.stringify(content).length / BYTES_PER_TOKEN);
    }
    [this.#said, this.#spend, conversation.unmasked] = [[], NO_SPEND, content];
    conversation.emit({
      type: "reply",
      step: meter.spend().steps + 1,
      provider: this.#agent,
      model: this.#billed.model,
      content,
      usage,
      cost_usd: unpriced_tokens > 0 ? null : cost_usd,
      ms: Math.round(performance.now() - this.#since),
      clock_ms: meter.clockMs(),
      ...ending,
    });
    this.resume();
  }
}
