import type { requestAt } from "../../agent/history.ts";
import { printable } from "../../platform/text.ts";
import type { Colors } from "../colors.ts";

type Request = NonNullable<ReturnType<typeof requestAt>>;

/** All that a model was sent, uncut, in the order in which it reads it. */
export function requestText(request: Request, imagePath: (file: string) => string, c: Colors): string {
  const section = (title: string, body: string): string => `${c.bold(`── ${title} ──`)}\n${printable(body)}\n`;
  const tools = request.tools.map(
    (tool) => `${tool.name}: ${tool.description}\n  ${JSON.stringify(tool.input_schema)}`,
  );
  return [
    section("model", request.model),
    section("tools", tools.join("\n")),
    section("system", request.system),
    ...request.messages.map(({ role, content }) => section(role, blocksText(content, imagePath))),
  ].join("\n");
}

function blocksText(blocks: unknown, imagePath: (file: string) => string): string {
  if (!Array.isArray(blocks)) return String(blocks ?? "");
  return blocks
    .map((block: Record<string, unknown>) => {
      switch (block.type) {
        case "text":
          return block.text;
        case "thinking":
          return `[thinking]\n${block.thinking}`;
        case "image":
          return `[image ${imagePath(String(block.file))}]`;
        case "tool_use":
          return `[call ${block.id}] ${block.name} ${JSON.stringify(block.input)}`;
        case "tool_result":
          return `[${block.is_error ? "error" : "result"} ${block.tool_use_id}]\n${blocksText(block.content, imagePath)}`;
        default:
          return JSON.stringify(block);
      }
    })
    .join("\n");
}
