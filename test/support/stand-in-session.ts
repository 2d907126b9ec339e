// An agent with a few small tools, for tests and benchmarks of the loop.
import { encode } from "fast-png";
import { z } from "zod";
import { type Agent, type AgentContext, runAgent } from "../../src/agent/agent.ts";
import { Meter } from "../../src/agent/meter.ts";
import { defineTool, type ToolCall, type ToolResult } from "../../src/agent/tool.ts";
import { Models } from "../../src/model/model.ts";
import { DEFAULT_MODEL } from "../../src/model/names.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { type Config, readConfig } from "../../src/project/config.ts";
import type { EventOf, TraceEvent } from "../../src/trace/events.ts";
import { NO_SPEND, type Spend } from "../../src/trace/spend.ts";
import { Trace } from "../../src/trace/trace.ts";
import { scratch } from "./scratch.ts";
import { call, type StandInOptions } from "./stand-in.ts";

export const echo = defineTool({
  name: "echo",
  description: "Says it back.",
  schema: z.object({ text: z.string() }),
  run: async ({ text }) => ({ text }),
});

export const submit = defineTool({
  name: "submit",
  description: "Ends the work.",
  schema: z.object({ summary: z.string() }),
  repeatable: true,
  run: async ({ summary }) => ({ text: "Accepted.", value: summary }),
});

export const SUBMIT = call("submit", { summary: "built" });
export const DONE = { kind: "done", value: "built" };

export function tool(name: string, run: (call: ToolCall) => ToolResult<string> | Promise<ToolResult<string>>) {
  return defineTool({ name, description: name, schema: z.looseObject({}), run: async (_, call) => run(call) });
}

export function png(width = 4, height = 4, shade = 0) {
  return encode({ width, height, channels: 1, data: new Uint8Array(width * height).fill(shade) });
}

export interface Options extends StandInOptions {
  config?: object;
  agent?: Partial<Agent<string>>;
  tools?: Agent<string>["tools"];
  elsewhere?: Spend;
  secrets?: string[];
  env?: Record<string, string>;
}

/** Each `open` and `run` starts from the disk alone, as a new process would. */
export function sessionAt(url: string, options: Options = {}) {
  const dir = scratch({ ".lha/config.json": JSON.stringify(options.config ?? {}) });
  const config: Config = readConfig(dir);
  const agent: Agent<string> = {
    id: "main",
    role: "coder",
    provider: options.provider ?? "anthropic",
    model: DEFAULT_MODEL,
    system: "You build things.",
    tools: [echo, submit, ...(options.tools ?? [])],
    brief: async () => [{ type: "text", text: "Build the thing." }],
    finishWith: "Call submit.",
    ...options.agent,
  };
  const open = (listener: (event: TraceEvent) => void = () => {}) => {
    const trace = new Trace(dir, "s", { secrets: options.secrets ?? [], listener });
    const [soon, now] = [new AbortController(), new AbortController()];
    const context: AgentContext = {
      trace,
      models: new Models(
        readSettings({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "dummy", ...options.env }, dir),
        config,
      ),
      meter: new Meter(trace, config.limits, () => options.elsewhere ?? NO_SPEND),
      stop: { soon: soon.signal, now: now.signal },
      contextTokens: config.context_tokens,
    };
    return { ...context, soon, now };
  };
  const events = <Type extends TraceEvent["type"]>(type: Type) =>
    open().trace.events.filter((event) => event.type === type) as EventOf<Type>[];
  return { dir, config, agent, open, events, run: () => runAgent(agent, open()) };
}
