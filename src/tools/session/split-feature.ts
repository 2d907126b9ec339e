import { z } from "zod";
import { defineTool, type Tool, type ToolResult } from "../../agent/tool.ts";

export const partSchema = z.object({ description: z.string().trim().min(1), steps: z.array(z.string()).min(1) });

export interface Split {
  kind: "split";
  parts: z.infer<typeof partSchema>[];
}

/** `refusal` says why this session's work cannot be split, if it cannot. */
export function splitFeatureTool(refusal: string | undefined): Tool<Split> {
  return defineTool({
    name: "split_feature",
    description: "Split a feature too big for one session into smaller ones, built first, in order. Ends the session.",
    schema: z.object({ features: z.array(partSchema).min(2).max(8) }),
    repeatable: true,
    run: async ({ features }): Promise<ToolResult<Split>> =>
      refusal
        ? { error: true, text: refusal }
        : { text: "The parts will be built first.", value: { kind: "split", parts: features } },
  });
}
