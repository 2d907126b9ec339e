import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { packageVersion } from "../../platform/paths.ts";
import { definitionOf, type Tool } from "../tool.ts";

export type Content = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export type Answer = { content: Content[]; isError?: boolean };

/** A client gives up on a call that stays silent, and the gate can take long. */
const HEARTBEAT_MS = 10_000;
/** Claude Code would put a longer result than its default into a file, which the agent cannot read. */
const TOOL_META = { "anthropic/maxResultSizeChars": 200_000 };

/** Lists the tools as lha's own loop does, and leaves each call to `answer`, which also checks its input. */
export function serveTools(
  transport: Transport,
  tools: readonly Tool<unknown>[],
  answer: (name: string, input: unknown, signal: AbortSignal) => Promise<Answer>,
  instructions?: string,
): Promise<void> {
  const { server } = new McpServer(
    { name: "lha", version: packageVersion() },
    { capabilities: { tools: {} }, instructions },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map(definitionOf).map(({ input_schema, ...tool }) => ({
      ...tool,
      inputSchema: { ...input_schema, type: "object" as const },
      _meta: TOOL_META,
    })),
  }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const heartbeat = setInterval(() => {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress };
      sendNotification({ method: "notifications/progress", params }).catch(() => {});
    }, HEARTBEAT_MS).unref();
    signal.addEventListener("abort", () => clearInterval(heartbeat));
    return answer(params.name, params.arguments ?? {}, signal).finally(() => clearInterval(heartbeat));
  });
  return server.connect(transport);
}

/** A PNG or a JPEG. */
export function contentOf(image: Uint8Array): Content {
  const mimeType = image[0] === 0xff ? "image/jpeg" : "image/png";
  return { type: "image", data: Buffer.from(image).toString("base64"), mimeType };
}
