import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tool.ts";

export interface Opinion {
  approve: boolean;
  reason: string;
}

export const verdictTool: Tool<Opinion> = defineTool({
  name: "verdict",
  description: "Give your verdict. In a veto, say what is wrong and what would mend it.",
  schema: z.object({ approve: z.boolean(), reason: z.string() }),
  repeatable: true,
  run: async (verdict: Opinion) => ({ text: "Recorded.", value: verdict }),
});
