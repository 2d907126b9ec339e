import { EventEmitter, once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { CallToolResult, Tool as Listed } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { packageVersion } from "../../platform/paths.ts";
import { withAbort } from "../../platform/tasks.ts";
import { clip, clipStart, oneLine, shellWord } from "../../platform/text.ts";
import type { McpServers } from "../../project/agents.ts";
import { FILES } from "../../project/layout.ts";
import type { SandboxProcess } from "../../workspace/process.ts";
import type { Sandbox } from "../../workspace/sandbox.ts";
import type { Tool, ToolResult } from "../tool.ts";
import { Socket } from "./socket.ts";

/** Long enough for `npx` to download a server. */
const START_MS = 120_000;
const CALL_MS = 300_000;
/** Of the 64 that providers allow, the rest is for the prefix that an outside agent adds. */
const LONGEST_NAME = 50;
const MOST_PAGES = 20;

/** One of the config's MCP servers, running in a role's sandbox. */
export class LentServer {
  readonly #name: string;
  readonly #entry: McpServers[string];
  readonly #client = new Client({ name: "lha", version: packageVersion() });
  #socket: Socket | undefined;
  #process: SandboxProcess | undefined;

  constructor(name: string, entry: McpServers[string]) {
    this.#name = name;
    this.#entry = entry;
  }

  /** Gives its tools, as `SERVER__TOOL`. Whether or not this fails, the caller must close it. */
  async start(sandbox: Sandbox, readOnly: boolean, signal?: AbortSignal): Promise<Tool[]> {
    const { command, args, env } = this.#entry;
    const arrivals = new EventEmitter();
    const socket = new Socket(sandbox.settings, (transport) => arrivals.emit("connection", transport));
    this.#socket = socket;
    await socket.listen();
    const words = [socket.relay, command, ...args].map(shellWord).join(" ");
    const child = await sandbox.start(words, { env, readOnly, readable: [socket.folder] });
    this.#process = child;
    try {
      return await withAbort(signal, async (over) => {
        void child.exited.then(() => over.abort(new Error("it ended")));
        const [transport] = (await once(arrivals, "connection", over)) as [Transport];
        await this.#client.connect(transport, { signal: over.signal, timeout: START_MS });
        return this.#choose(await this.#list());
      });
    } catch (error) {
      signal?.throwIfAborted();
      await child.stop(1000);
      throw new LhaError(
        `the MCP server ${this.#name} did not start: ${oneLine(`${messageOf(error)}. ${clipStart(child.output, 500)}`, 800)}`,
        `It runs in the sandbox, which sees the project and the programs on PATH. Correct mcp.${this.#name} in ${FILES.config}.`,
      );
    }
  }

  async close(): Promise<void> {
    await this.#process?.stop();
    this.#socket?.close();
  }

  async #list(): Promise<Listed[]> {
    const all: Listed[] = [];
    for (let page = 0, cursor: string | undefined; page === 0 || (cursor && page < MOST_PAGES); page++) {
      const { tools, nextCursor } = await this.#client.listTools({ cursor });
      all.push(...tools);
      cursor = nextCursor;
    }
    return all;
  }

  #choose(listed: Listed[]): Tool[] {
    const names = listed.map(({ name }) => name);
    const { tools: wanted = names } = this.#entry;
    const missing = wanted.find((name) => !names.includes(name));
    if (missing !== undefined) throw new Error(`it has no tool "${missing}", only ${names.join(", ")}`);
    const tools = listed.filter(({ name }) => wanted.includes(name)).map((tool) => this.#toolOf(tool));
    const twice = tools.find(({ name }, index) => tools.findIndex((other) => other.name === name) < index);
    if (twice) throw new Error(`two of its tools would be called ${twice.name}. Choose one under tools`);
    return tools;
  }

  #toolOf({ name, description = "", inputSchema: { properties = {}, required, $defs, definitions } }: Listed): Tool {
    return {
      name: `${this.#name}__${name.replace(/[^\w-]/g, "_")}`.slice(0, LONGEST_NAME),
      description: clip(description, 4000).toWellFormed(),
      // The server checks the input. Of its schema, only what every provider takes at the top is passed on.
      schema: z.looseObject({}).meta({ properties, required, $defs, definitions }),
      run: (input, { signal }) =>
        withAbort(signal, async (call) => {
          const params = { name, arguments: input as Record<string, unknown> };
          const result = await this.#client.callTool(params, undefined, { signal: call.signal, timeout: CALL_MS });
          return resultOf(result as CallToolResult);
        }),
    };
  }
}

function resultOf({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const texts = content.flatMap((part) => {
    if (part.type === "image") return [];
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `${part.name}: ${part.uri}`;
    return part.type === "resource" && "text" in part.resource ? part.resource.text : `[Binary ${part.type} left out.]`;
  });
  return {
    text: texts.join("\n") || (JSON.stringify(structuredContent) ?? ""),
    images: content.flatMap((part) => (part.type === "image" ? [Buffer.from(part.data, "base64")] : [])),
    error: isError,
  };
}
