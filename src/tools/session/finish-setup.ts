import { z } from "zod";
import { defineTool, type Tool, type ToolResult } from "../../agent/tool.ts";

const specSchema = z.object({ spec: z.string().trim().min(1) });

export const setupSchema = specSchema.extend({
  app: z
    .union([
      z.literal(false),
      z.strictObject({
        ready: z.string().startsWith("/").optional(),
        url: z.url({ protocol: /^https?$/ }).optional(),
        env: z.record(z.string(), z.string()).optional(),
      }),
    ])
    .optional(),
  test: z.array(z.string()).optional(),
});

/** The specification, and for a new project the settings that the initializer found out. */
export type Setup = z.infer<typeof setupSchema>;

/** `configures`: whether the role may also give settings. `judge` accepts the work, or says what is missing. */
export function finishSetupTool<Value>(
  configures: boolean,
  judge: (setup: Setup) => Promise<ToolResult<Value>>,
): Tool<Value> {
  return defineTool<Setup, Value>({
    name: "finish_setup",
    description: "Finish, giving the specification in Markdown.",
    schema: configures ? setupSchema : specSchema,
    repeatable: true,
    run: judge,
  });
}
