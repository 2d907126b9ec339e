import { EventEmitter, once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Billed, BilledUsage } from "../../model/prices.ts";
import { NO_USAGE } from "../../model/stream.ts";
import type { Content } from "../mcp/server.ts";
import { Child } from "./child.ts";
import { findAgent } from "./choice.ts";
import { type AgentFault, type Launch, type Program, SERVER, unconfined } from "./program.ts";

const VARIABLES = {
  // Else an @path in a brief would have it read that file from the user's machine.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
  CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO: "1",
  // lha's prices would not hold for these.
  CLAUDE_CODE_DISABLE_FAST_MODE: "1",
  CLAUDE_CODE_DISABLE_ADVISOR_TOOL: "1",
  // Only a streamed reply tells its usage at once.
  CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: "1",
  // A call waits for the gate, however long that takes.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
  CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "0",
  MCP_TOOL_TIMEOUT: String(2 ** 31 - 1),
  MAX_MCP_OUTPUT_TOKENS: "100000",
  ENABLE_TOOL_SEARCH: "false",
};
/** It renews a login after the first rejection, but would then go on trying for minutes. */
const LOGIN_TRIES = 2;
const SET_UP = "Run `claude` yourself to set it up. The session is kept.";

const count = z.number().nonnegative().nullish();
const usageSchema = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: z.object({ ephemeral_1h_input_tokens: count }).nullish(),
});
const head = z.object({ type: z.string(), subtype: z.string().optional() });
const init = z.object({
  model: z.string(),
  tools: z.array(z.string()),
  mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })),
});
const retry = z.object({ attempt: z.number(), error: z.string() });
const rateLimit = z.object({ rate_limit_info: z.object({ status: z.string(), resetsAt: count }) });
const streamEvent = z.object({
  event: z.object({
    type: z.string(),
    message: z.object({ model: z.string(), usage: usageSchema }).optional(),
    usage: usageSchema.optional(),
  }),
});
const assistant = z.object({
  error: z.string().optional(),
  message: z.object({ content: z.array(z.object({ text: z.string().optional() })) }),
});
const tokens = z.number().nonnegative();
const conclusion = z.object({
  is_error: z.boolean(),
  result: z.string().optional(),
  errors: z.array(z.string()).optional(),
  stop_reason: z.string().nullish(),
  modelUsage: z.record(
    z.string(),
    z.object({
      inputTokens: tokens,
      outputTokens: tokens,
      cacheReadInputTokens: tokens,
      cacheCreationInputTokens: tokens,
    }),
  ),
});
const TOTALS = {
  input: "inputTokens",
  output: "outputTokens",
  cache_read: "cacheReadInputTokens",
  cache_write: "cacheCreationInputTokens",
} as const;

/** Claude Code in print mode, with none of its own tools. It starts in an empty folder, where no project sets it up. */
export class ClaudeCode implements Program {
  readonly ready: Promise<Billed>;
  readonly remembers = true;
  readonly #report: Launch["report"];
  readonly #child: Child;
  readonly #events = new EventEmitter();
  readonly #counted = { ...NO_USAGE };
  #model = "";
  #reply: { model: string; usage: BilledUsage } | undefined;
  #atWork = false;
  #error: string | undefined;
  #resetsAt: number | undefined;

  constructor(model: string | undefined, { host, system, effort, socket, report }: Launch) {
    const { settings } = host.sandbox;
    const systemFile = join(socket.folder, "system.md");
    writeFileSync(systemFile, system);
    const command = [
      ...[findAgent("claude-code", settings), "--print", "--verbose", "--no-session-persistence"],
      ...["--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages"],
      ...["--tools", "", "--disable-slash-commands", "--no-chrome", "--permission-mode=dontAsk"],
      ...["--strict-mcp-config", `--mcp-config=${socket.configFor(SERVER)}`, `--allowedTools=mcp__${SERVER}`],
      ...["--setting-sources=user", `--settings=${JSON.stringify({ disableAllHooks: true, env: VARIABLES })}`],
      ...[`--system-prompt-file=${systemFile}`, ...(model ? [`--model=${model}`] : [])],
      ...(effort ? [`--effort=${effort}`] : []),
    ];
    this.#report = report;
    this.#child = new Child(command, {
      cwd: socket.emptyFolder,
      env: { ...settings.userEnv, ...VARIABLES, CLAUDECODE: undefined },
      onMessage: (message) => this.#hear(message),
      onFault: (fault) => this.#end(fault),
    });
    // A message that goes to no model has it name its model and its tools.
    this.#send([{ type: "text", text: "Your brief follows." }], { shouldQuery: false });
    this.ready = once(this.#events, "ended").then(() => ({
      provider: /\banthropic\./.test(this.#model) ? "bedrock" : "anthropic",
      model: this.#model,
    }));
  }

  tell(content: Content[]): void {
    this.#atWork = true;
    this.#send(content);
  }

  async replied(): Promise<void> {
    if (this.#reply) await once(this.#events, "replied");
  }

  async interrupt(): Promise<void> {
    await this.replied();
    if (!this.#atWork) return;
    this.#child.send({ type: "control_request", request_id: "stop", request: { subtype: "interrupt" } });
    await once(this.#events, "ended");
  }

  kill(): Promise<void> {
    return this.#child.kill();
  }

  #send(parts: Content[], more = {}): void {
    const content = parts.map((part) =>
      part.type === "text"
        ? part
        : { type: "image", source: { type: "base64", media_type: part.mimeType, data: part.data } },
    );
    this.#child.send({ type: "user", client_composed: true, message: { role: "user", content }, ...more });
  }

  #hear(message: unknown): void {
    const { type, subtype } = head.parse(message);
    if (subtype === "init") this.#checkTools(init.parse(message));
    else if (subtype === "api_retry") this.#checkLogin(retry.parse(message));
    else if (type === "stream_event") this.#follow(streamEvent.parse(message));
    else if (type === "assistant") this.#note(assistant.parse(message));
    else if (type === "result") this.#conclude(conclusion.parse(message));
    else if (type === "rate_limit_event") {
      const { status, resetsAt } = rateLimit.parse(message).rate_limit_info;
      this.#resetsAt = status === "rejected" && resetsAt ? resetsAt * 1000 : undefined;
    }
  }

  #checkTools({ model, tools, mcp_servers }: z.infer<typeof init>): void {
    // As in "claude-opus-5-6[1m]", which chooses a context size.
    this.#model = model.replace(/\[.*\]$/, "");
    const own = tools.filter((name) => !name.startsWith(`mcp__${SERVER}__`));
    if (own.length > 0) this.#end(unconfined(`it still has ${own.join(", ")}`));
    else if (!mcp_servers.some(({ name, status }) => name === SERVER && status === "connected"))
      this.#end(unconfined("it has not connected to them"));
  }

  #checkLogin({ attempt, error }: z.infer<typeof retry>): void {
    if (error === "authentication_failed" && attempt >= LOGIN_TRIES)
      this.#end({ kind: "fatal", reason: "its login or key is rejected", hint: SET_UP });
  }

  #follow({ event: { type, message, usage = message?.usage } }: z.infer<typeof streamEvent>): void {
    if (type === "message_start" || type === "message_stop") this.#closeReply();
    if (message) this.#reply = { model: message.model, usage: NO_USAGE };
    if (!this.#reply || !usage) return;
    const known = this.#reply.usage;
    this.#reply.usage = {
      ...known,
      input: usage.input_tokens ?? known.input,
      output: usage.output_tokens ?? known.output,
      cache_read: usage.cache_read_input_tokens ?? known.cache_read,
      cache_write: usage.cache_creation_input_tokens ?? known.cache_write,
      cache_write_1h: usage.cache_creation?.ephemeral_1h_input_tokens ?? known.cache_write_1h,
    };
  }

  #closeReply(): void {
    if (this.#reply) this.#use(this.#reply.model, this.#reply.usage);
    this.#reply = undefined;
    this.#events.emit("replied");
  }

  #use(model: string, usage: BilledUsage): void {
    for (const field of Object.keys(TOTALS) as (keyof typeof TOTALS)[]) this.#counted[field] += usage[field];
    this.#report({ kind: "used", model, usage });
  }

  /** A failed request comes as a reply of its own making. */
  #note({ error, message }: z.infer<typeof assistant>): void {
    this.#error = error;
    for (const { text } of error ? [] : message.content) if (text) this.#report({ kind: "said", text });
  }

  #conclude({ is_error, result, errors = [], stop_reason, modelUsage }: z.infer<typeof conclusion>): void {
    this.#closeReply();
    // Some of its requests, such as those that compact its context, show only in the totals.
    const unseen = Object.entries(TOTALS).map(([field, total]): [string, number] => {
      const all = Object.values(modelUsage).reduce((sum, usage) => sum + usage[total], 0);
      return [field, Math.max(0, all - this.#counted[field as keyof typeof TOTALS])];
    });
    if (unseen.some(([, amount]) => amount > 0)) this.#use(this.#model, { ...NO_USAGE, ...Object.fromEntries(unseen) });
    const reason = result ?? errors.join("; ");
    if (stop_reason === "refusal") this.#end({ kind: "refusal", reason });
    else this.#end(is_error ? this.#faultOf(reason) : undefined);
  }

  #faultOf(reason: string): AgentFault {
    if (this.#error === "rate_limit") return { kind: "usage_limit", reason, resetsAt: this.#resetsAt };
    if (["server_error", "overloaded", "unknown"].includes(this.#error ?? "")) return { kind: "outage", reason };
    const needsPerson = /^(authentication|billing|oauth|model)_/.test(this.#error ?? "");
    return needsPerson ? { kind: "fatal", reason, hint: SET_UP } : { kind: "crash", reason };
  }

  #end(fault: AgentFault | undefined): void {
    this.#closeReply();
    if (this.#atWork || fault) this.#report({ kind: "ended", fault });
    this.#atWork = false;
    this.#events.emit("ended");
  }
}
