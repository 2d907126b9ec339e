import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import type { Explorer } from "../checks/explore.ts";
import { lookUp } from "../checks/manual.ts";
import { parseSteps } from "../checks/schema.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import type { Preview } from "./app.ts";
import { keepHead, keepTail } from "./overflow.ts";

export function browserTool(explorer: Explorer, preview: Preview, sandbox: Sandbox): Tool {
  return defineTool({
    name: "browser",
    description:
      "Try check steps on the app, started or rebuilt as needed. Gives the page's outline and errors. Pages stay open. Runs no setup flow unasked.",
    // The prompt explains the language. Its JSON Schema would be paid for in every request.
    schema: z.object({
      steps: z.array(z.looseObject({})),
      screenshot: z.boolean().optional(),
      help: z.string().optional(),
    }),
    async run({ steps, screenshot, help }, { signal }) {
      const manual = help ? lookUp(help) : "";
      if (manual && steps.length === 0) return { text: manual };
      const parsed = steps.length === 0 ? { steps: [] } : parseSteps(steps);
      if ("problem" in parsed) return { text: `No step was run. ${parsed.problem}\n${manual}`.trim(), error: true };
      const start = await preview.refresh(signal);
      if (!start.ok) return { text: keepTail(start.text, sandbox), error: true };
      const { ok, text, images } = await explorer.run(parsed.steps, { screenshot, signal });
      return { text: keepHead([manual, start.text, text].filter(Boolean).join("\n"), sandbox), images, error: !ok };
    },
  });
}
