import { z } from "zod";
import { defineTool, type Tool, type ToolCall, type ToolResult } from "../../agent/tool.ts";

export interface Handover {
  summary: string;
  lessons: string[];
}

/** `judge` runs the gate. Its result ends the work with a value, or hands a rejection back to the model. */
export function submitTool<Value>(
  judge: (handover: Handover, call: ToolCall) => Promise<ToolResult<Value>>,
): Tool<Value> {
  return defineTool({
    name: "submit",
    description: "Hand your work to the gate. lessons: what later sessions should know that the code does not show.",
    schema: z.object({ summary: z.string(), lessons: z.array(z.string()).optional() }),
    repeatable: true,
    run: ({ summary, lessons = [] }, call) => judge({ summary, lessons }, call),
  });
}
