import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import type { App } from "../workspace/app.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import { asOnScreen } from "./bash.ts";
import { keepTail } from "./overflow.ts";

const LOG_BYTES = 500_000;

export function appTool(preview: Preview, sandbox: Sandbox): Tool {
  return defineTool({
    name: "app",
    description: "restart: run init.sh again, with empty data unless keep_data. logs: the app's output.",
    schema: z.object({ action: z.enum(["restart", "logs"]), keep_data: z.boolean().optional() }),
    async run({ action, keep_data = false }, { signal }) {
      const app = preview.app();
      if (action === "logs") {
        const log = keepTail(asOnScreen(app.logs(LOG_BYTES)), sandbox) || "[The log is empty.]";
        return { text: app.running ? log : `${log}\n[The app is not running. restart starts it.]` };
      }
      const { ok, text } = await preview.restart(keep_data, signal);
      if (!ok) return { text: keepTail(text, sandbox), error: true };
      return { text: app.url ? `${text} It answers at ${app.url}` : text };
    },
  });
}

/** `text` is for the model: what was done to the app, or why it does not start. */
interface PreviewResult {
  ok: boolean;
  text: string;
}

/** The app as the model tries it. It serves what init.sh built, so it falls behind whenever files may have changed. */
export class Preview {
  readonly app: () => App;
  #outdated = false;

  constructor(app: () => App) {
    this.app = app;
  }

  outdate(): void {
    this.#outdated = true;
  }

  /** Makes sure that the app runs the code as it is now. The text is empty if it already did. */
  async refresh(signal: AbortSignal): Promise<PreviewResult> {
    if (!this.app().running) return this.#start("Started the app, with empty data.", false, signal);
    if (!this.#outdated) return { ok: true, text: "" };
    const text =
      "Restarted the app, as files may have changed. Its data was kept (`app` restart empties it). A page that was open runs the old code until goto or reload.";
    return this.#start(text, true, signal);
  }

  restart(keepData: boolean, signal: AbortSignal): Promise<PreviewResult> {
    return this.#start(`init.sh ran and the app is ready, with ${keepData ? "its" : "empty"} data.`, keepData, signal);
  }

  async #start(text: string, keepData: boolean, signal: AbortSignal): Promise<PreviewResult> {
    // Cleared first: what an executor writes during the build must count as a change.
    this.#outdated = false;
    const started = await this.app().start({ keepData, signal });
    if (started.ok) return { ok: true, text };
    this.outdate();
    return { ok: false, text: `The app does not start: ${started.reason}\nMend the cause, then call this again.` };
  }
}
