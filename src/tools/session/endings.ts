// The tools that end a conversation: a result with a `value` is the agent's last.
import { z } from "zod";
import { defineTool, type Tool, type ToolCall, type ToolResult } from "../../agent/tool.ts";
import type { Step } from "../../checks/schema.ts";
import { stepsField } from "./proposals.ts";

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
    description:
      'Hand your work to the gate. lessons: what the code does not show, each as "When TASK, SYMPTOM or exact ERROR: advice".',
    schema: z.object({ summary: z.string(), lessons: z.array(z.string()).optional() }),
    repeatable: true,
    run: ({ summary, lessons = [] }, call) => judge({ summary, lessons }, call),
  });
}

const specSchema = z.object({ spec: z.string().trim().min(1) });

export const setupSchema = specSchema.extend({
  app: z
    .union([
      z.literal(false),
      z
        .strictObject({
          build: z.string().trim().min(1).optional(),
          start: z.string().trim().min(1).optional(),
          ready: z.string().startsWith("/").optional(),
          url: z.url({ protocol: /^https?$/ }).optional(),
          env: z.record(z.string(), z.string()).optional(),
        })
        .refine(({ build, start }) => build === undefined || start !== undefined, "build needs start too"),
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

const opinionSchema = z.object({ approve: z.boolean(), reason: z.string(), check: stepsField.max(100).optional() });

/** `readSteps` throws if the reviewer's own steps are no valid check. */
export function verdictTool(
  readSteps: (steps: unknown) => Step[],
): Tool<{ approve: boolean; reason: string; check?: Step[] }> {
  return defineTool({
    name: "verdict",
    description:
      "Give your verdict. In a veto, say what is wrong and what would mend it. check: steps of your own, for what the feature's check leaves out.",
    schema: opinionSchema,
    repeatable: true,
    run: async ({ check, ...opinion }) => ({
      text: "Recorded.",
      value: { ...opinion, check: check?.length ? readSteps(check) : undefined },
    }),
  });
}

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

export interface Asked {
  kind: "asked";
  question: string;
}

export function askHumanTool(hasFeature: boolean): Tool<Asked> {
  return defineTool({
    name: "ask_human",
    description: "Park this feature with a question that only a person can answer. Ends the session.",
    schema: z.object({ question: z.string().trim().min(1) }),
    repeatable: true,
    run: async ({ question }): Promise<ToolResult<Asked>> =>
      hasFeature
        ? { text: "The feature now waits for an answer.", value: { kind: "asked", question } }
        : { error: true, text: "This session has no feature to park. Call give_up, and put the question there." },
  });
}

export interface GaveUp {
  kind: "gave_up";
  reason: string;
}

export const giveUpTool: Tool<GaveUp> = defineTool({
  name: "give_up",
  description: "End this attempt as failed. Say what went wrong and what the next attempt should do.",
  schema: z.object({ reason: z.string() }),
  repeatable: true,
  run: async ({ reason }) => ({ text: "The attempt is over.", value: { kind: "gave_up" as const, reason } }),
});
