import { join } from "node:path";
import { expect } from "vitest";
import { Browser } from "../../src/checks/browser.ts";
import { Memory } from "../../src/memory/memory.ts";
import { messageOf } from "../../src/platform/errors.ts";
import { TOOL_NAMES, Toolbox, type ToolContext } from "../../src/tools/toolbox.ts";
import { App } from "../../src/workspace/app.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { commitAll } from "../support/lha.ts";
import { scratch, scratchSettings, writeFiles } from "../support/scratch.ts";

const open: { close(): Promise<void> }[] = [];

export async function closeToolboxes() {
  for (const part of open.splice(0)) await part.close();
}

interface Options {
  /** The project's folder in its repository. */
  folder?: string;
  refuseWrite?: ToolContext["refuseWrite"];
}

/** A toolbox on a real workspace that holds `files`. */
export async function openToolbox(files: Record<string, string | Uint8Array> = {}, options: Options = {}) {
  const root = scratch({ [join(options.folder ?? "", ".gitignore")]: "dist\n" });
  const project = join(root, options.folder ?? "");
  const commit = commitAll(root);
  const settings = scratchSettings();
  const notify = () => {};
  const { work } = await openWorkspace({ settings, root, dir: project, slot: 0, copy: [], notify });
  await work.reset(commit, { dir: root, env: settings.env });
  writeFiles(work.dir, files);

  const app = new App(work.sandbox, { ready: "/", env: {}, start_seconds: 60 });
  const browser = new Browser(settings, notify);
  const memory = new Memory(project, settings, notify);
  const environment = () => ({ browser, app, flows: new Map(), timeoutMs: 5000 });
  const toolbox = new Toolbox({ ...options, sandbox: work.sandbox, root: work.repo.dir, memory, environment });
  open.push(toolbox, app, browser, memory);

  /** Calls a tool as the loop does: what it throws is an error result. */
  async function use(name: string, input: unknown, signal = new AbortController().signal) {
    const tool = toolbox.pick(TOOL_NAMES).find((each) => each.name === name);
    if (!tool) throw new Error(`no tool ${name}`);
    const result = await tool
      .run(tool.schema.parse(input), { id: "call", signal })
      .catch((error: unknown) => ({ text: messageOf(error), error: true, images: undefined }));
    return { text: result.text, error: Boolean(result.error), images: result.images ?? [] };
  }
  return { use, toolbox, app, memory, project, dir: work.dir, scratchDir: work.sandbox.scratch };
}

export type TestToolbox = Awaited<ReturnType<typeof openToolbox>>;

/** Matches an error result whose text holds `part`. */
export function refusal(part: string | RegExp) {
  return { error: true, text: typeof part === "string" ? expect.stringContaining(part) : expect.stringMatching(part) };
}

/** The file that a cut result names. */
export function savedFile(text: string) {
  return /\S+output-\w+\.txt/.exec(text)?.[0] ?? "no file was named";
}
