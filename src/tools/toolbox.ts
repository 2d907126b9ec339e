import type { Tool } from "../agent/tool.ts";
import { Explorer } from "../checks/explore.ts";
import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { Memory } from "../memory/memory.ts";
import { appTool, Preview } from "./app.ts";
import { bashTool } from "./bash.ts";
import { browserTool } from "./browser.ts";
import { editFileTool } from "./edit-file.ts";
import type { Bounds } from "./files.ts";
import { readFileTool } from "./read-file.ts";
import { recallTool } from "./recall.ts";
import { searchTool } from "./search.ts";
import { symbolsTool } from "./symbols.ts";
import { writeFileTool } from "./write-file.ts";

/** What the tools work on. */
export interface ToolContext extends Bounds {
  memory: Memory;
  environment: () => CheckEnvironment;
}

const GROUPS: Record<string, readonly string[]> = {
  reads: ["read_file", "search", "symbols", "recall"],
  writes: ["write_file", "edit_file", "bash"],
  uses_app: ["browser", "app"],
};

/** Every name and group that `pick` takes. */
export const TOOL_NAMES: readonly string[] = Object.entries(GROUPS).flat(2);

/** The tools that roles share. Agents that work in one checkout use one toolbox, so that each sees the others' writes. */
export class Toolbox {
  readonly #tools: Tool[];
  readonly #explorer: Explorer;

  constructor(context: ToolContext) {
    const preview = new Preview(() => context.environment().app);
    const onChange = (): void => preview.outdate();
    this.#explorer = new Explorer(context.environment);
    this.#tools = [
      readFileTool(context),
      searchTool(context),
      symbolsTool(context),
      recallTool(context.memory),
      writeFileTool(context, onChange),
      editFileTool(context, onChange),
      bashTool(context.sandbox, onChange),
      browserTool(this.#explorer, preview, context.sandbox),
      appTool(preview, context.sandbox),
    ];
  }

  /** The tools of these names and groups, each once. Their order is fixed, which keeps the prompt cache warm. */
  pick(names: readonly string[]): Tool[] {
    const unknown = names.find((name) => !TOOL_NAMES.includes(name));
    if (unknown !== undefined) throw new Error(`there is no tool "${unknown}"; there are: ${TOOL_NAMES.join(", ")}`);
    const wanted = names.flatMap((name) => GROUPS[name] ?? name);
    return this.#tools.filter((tool) => wanted.includes(tool.name));
  }

  close(): Promise<void> {
    return this.#explorer.close();
  }
}
