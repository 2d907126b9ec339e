import { EventEmitter, once } from "node:events";
import { z } from "zod";
import type { Billed } from "../../model/prices.ts";
import { NO_USAGE } from "../../model/stream.ts";
import { messageOf } from "../../platform/errors.ts";
import { packageVersion } from "../../platform/paths.ts";
import type { Content } from "../mcp/server.ts";
import { Child } from "./child.ts";
import { findAgent } from "./choice.ts";
import { type AgentFault, type Launch, type Program, SERVER, unconfined } from "./program.ts";

const FEATURES_OFF = `apps browser_use computer_use fast_mode goals hooks image_generation memories multi_agent
  multi_agent_v2 plugins shell_snapshot shell_tool sleep_tool tool_suggest ultrafast_mode unbounded_connection_retries
  view_image`.split(/\s+/);
/** What it reports if it acts by itself after all. */
const OWN_ACTS = ["commandExecution", "fileChange", "imageView", "webSearch", "collabAgentToolCall"];
const ANY_ORDER = "The calls of one reply may run in any order, so give a call that needs another a reply of its own.";
const SET_UP = "Run `codex` yourself to set it up. The session is kept.";

const envelope = z.object({
  id: z.union([z.number(), z.string()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});
const ownServers = z.object({ config: z.object({ mcp_servers: z.record(z.string(), z.object({})).nullish() }) });
const started = z.object({
  model: z.string(),
  modelProvider: z.string(),
  thread: z.object({ id: z.string(), environments: z.array(z.unknown()).nullish() }),
});
const serverList = z.object({
  data: z.array(z.object({ name: z.string(), tools: z.record(z.string(), z.unknown()) })),
});
const turnStarted = z.object({ turn: z.object({ id: z.string() }) });
const itemNews = z.object({ item: z.object({ type: z.string(), text: z.string().optional() }) });
const tokens = z.number().nonnegative();
const totalsSchema = z.object({
  inputTokens: tokens,
  cachedInputTokens: tokens,
  cacheWriteInputTokens: tokens.default(0),
  outputTokens: tokens,
});
const tokenUsage = z.object({ tokenUsage: z.object({ total: totalsSchema }) });
const rateWindow = z.object({ usedPercent: z.number(), resetsAt: z.number().nullish() }).nullish();
const rateLimits = z.object({ rateLimits: z.object({ primary: rateWindow, secondary: rateWindow }) });
const turnError = z.object({ message: z.string(), codexErrorInfo: z.unknown() });
const turnCompleted = z.object({ turn: z.object({ error: turnError.nullish() }) });

/**
 * Codex through its app server. Only there can a thread have no environment, which leaves it no shell and no files:
 * `codex exec` would still read the user's machine to apply a patch.
 */
export class Codex implements Program {
  readonly ready: Promise<Billed | undefined>;
  readonly remembers = true;
  readonly #launch: Launch;
  readonly #child: Child;
  readonly #events = new EventEmitter();
  #requests = 0;
  #model = "";
  #threadId = "";
  #turn: Promise<string | undefined> | undefined;
  #totals = totalsSchema.parse({ inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 });
  #resetsAt: number | undefined;

  constructor(model: string | undefined, launch: Launch) {
    const { settings } = launch.host.sandbox;
    this.#launch = launch;
    this.#child = new Child([findAgent("codex", settings), "app-server"], {
      cwd: launch.socket.emptyFolder,
      env: settings.userEnv,
      onMessage: (message) => this.#hear(envelope.parse(message)),
      onFault: (fault) => this.#end(fault),
    });
    this.ready = this.#startThread(model).catch((error: unknown) => this.#fail(error));
  }

  tell(content: Content[]): void {
    const input = content.map((part) =>
      part.type === "text" ? part : { type: "image", url: `data:${part.mimeType};base64,${part.data}` },
    );
    this.#turn = this.#ask("turn/start", { threadId: this.#threadId, input, effort: this.#launch.effort })
      .then((answer) => turnStarted.parse(answer).turn.id)
      .catch((error: unknown) => this.#fail(error));
  }

  async interrupt(): Promise<void> {
    const turnId = await this.#turn;
    if (!turnId || !this.#turn) return;
    await Promise.all([once(this.#events, "ended"), this.#ask("turn/interrupt", { threadId: this.#threadId, turnId })]);
  }

  kill(): Promise<void> {
    return this.#child.kill();
  }

  async #startThread(model: string | undefined): Promise<Billed> {
    const { system, socket } = this.#launch;
    const clientInfo = { name: "lha", version: packageVersion() };
    await this.#ask("initialize", { clientInfo, capabilities: { experimentalApi: true } });
    this.#child.send({ method: "initialized" });
    const theirs = Object.keys(ownServers.parse(await this.#ask("config/read", {})).config.mcp_servers ?? {});
    const config = {
      web_search: "disabled",
      notify: [],
      agents: { enabled: false },
      skills: { include_instructions: false },
      // They would tell the model that it cannot write.
      include_permissions_instructions: false,
      tool_output_token_limit: 30_000,
      features: {
        ...Object.fromEntries(FEATURES_OFF.map((name) => [name, false])),
        // Else the model would have to search for lha's tools, and call them from scripts.
        code_mode: { direct_only_tool_namespaces: [`mcp__${SERVER}`] },
      },
      mcp_servers: {
        ...Object.fromEntries(theirs.map((name) => [name, { enabled: false }])),
        [SERVER]: {
          command: socket.relay,
          required: true,
          default_tools_approval_mode: "approve",
          tool_timeout_sec: 1e6,
        },
      },
    };
    const confined = { environments: [], sandbox: "read-only", approvalPolicy: "never", ephemeral: true, config };
    const answer = started.parse(
      await this.#ask("thread/start", { ...confined, model, baseInstructions: `${system} ${ANY_ORDER}` }),
    );
    [this.#threadId, this.#model] = [answer.thread.id, answer.model];
    if (answer.thread.environments?.length !== 0) this.#end(unconfined("it keeps its own shell and files"));
    const listed = await this.#ask("mcpServerStatus/list", { threadId: this.#threadId, detail: "toolsAndAuthOnly" });
    const other = serverList.parse(listed).data.find(({ name, tools }) => name !== SERVER && Object.keys(tools).length);
    if (other) this.#end(unconfined(`it still has the MCP server ${other.name}`));
    return { provider: answer.modelProvider === "openai" ? "openai" : "openai-compatible", model: answer.model };
  }

  async #ask(method: string, params: object): Promise<unknown> {
    const id = ++this.#requests;
    this.#child.send({ id, method, params });
    const [{ result, error }] = (await once(this.#events, `answer ${id}`)) as [z.infer<typeof envelope>];
    if (error) throw new Error(error.message);
    return result;
  }

  #hear(message: z.infer<typeof envelope>): void {
    const { id, method, params } = message;
    if (method === undefined) this.#events.emit(`answer ${id}`, message);
    else if (id !== undefined) this.#child.send({ id, error: { code: -32601, message: "Nobody is here to answer." } });
    else if (method === "item/started" || method === "item/completed") {
      const { type, text } = itemNews.parse(params).item;
      if (OWN_ACTS.includes(type)) this.#end(unconfined(`it has begun a ${type} of its own`));
      if (method === "item/completed" && type === "agentMessage" && text) this.#launch.report({ kind: "said", text });
    } else if (method === "thread/tokenUsage/updated") this.#use(tokenUsage.parse(params).tokenUsage.total);
    else if (method === "account/rateLimits/updated") {
      const spent = Object.values(rateLimits.parse(params).rateLimits).filter((one) => one && one.usedPercent >= 100);
      this.#resetsAt = Math.max(0, ...spent.map((one) => (one?.resetsAt ?? 0) * 1000)) || undefined;
    } else if (method === "turn/completed") {
      const { error } = turnCompleted.parse(params).turn;
      this.#end(error ? this.#faultOf(error) : undefined);
    }
  }

  /** By the totals, since it repeats its last figures with other news. They count cached tokens inside the input. */
  #use(totals: z.infer<typeof totalsSchema>): void {
    const more = (field: keyof typeof totals): number => Math.max(0, totals[field] - this.#totals[field]);
    const [cache_read, cache_write] = [more("cachedInputTokens"), more("cacheWriteInputTokens")];
    const input = Math.max(0, more("inputTokens") - cache_read - cache_write);
    const usage = { ...NO_USAGE, input, output: more("outputTokens"), cache_read, cache_write };
    if (more("inputTokens") + usage.output > 0) this.#launch.report({ kind: "used", model: this.#model, usage });
    this.#totals = totals;
  }

  #faultOf({ message: reason, codexErrorInfo }: z.infer<typeof turnError>): AgentFault {
    const info = JSON.stringify(codexErrorInfo) ?? "";
    if (/usageLimit|rateLimit|:429/.test(info)) return { kind: "usage_limit", reason, resetsAt: this.#resetsAt };
    if (/unauthorized|SpendLimit|modelNotFound|:40\d/.test(info)) return { kind: "fatal", reason, hint: SET_UP };
    if (/Policy(Violation)?"/.test(info)) return { kind: "refusal", reason };
    const isPassing = /Connection|Disconnected|FailedAttempts|Overloaded|Unavailable|internalServerError/.test(info);
    return { kind: isPassing ? "outage" : "crash", reason };
  }

  #fail(error: unknown): undefined {
    this.#end({ kind: "fatal", reason: messageOf(error), hint: SET_UP });
  }

  #end(fault: AgentFault | undefined): void {
    this.#turn = undefined;
    this.#launch.report({ kind: "ended", fault });
    this.#events.emit("ended");
  }
}
