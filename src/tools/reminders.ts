import type { Tool } from "../agent/tool.ts";
import { describeHits } from "../memory/entries.ts";
import type { Memory } from "../memory/memory.ts";

/** The errors of any other tool are slips in its use. */
const CAN_FAIL = ["bash", "app", "browser", "submit"];
const MAX_BYTES = 1000;

/** Puts a lesson under a failure that an earlier session overcame, since a model seldom thinks of asking. Each comes once. */
export class Reminders {
  readonly #memory: Memory;
  readonly #told = new Set<string>();

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  async addTo(failure: string): Promise<string> {
    const lesson = await this.#memory.lessonFor(failure);
    if (!lesson || this.#told.has(lesson.id)) return failure;
    this.#told.add(lesson.id);
    return `${failure}\n\nFrom memory, on a failure like this:\n${describeHits([lesson], MAX_BYTES)}`;
  }

  wrap<Value>(tool: Tool<Value>): Tool<Value> {
    if (!CAN_FAIL.includes(tool.name)) return tool;
    return {
      ...tool,
      run: async (input, call) => {
        const result = await tool.run(input, call);
        return result.error && !result.value ? { ...result, text: await this.addTo(result.text) } : result;
      },
    };
  }
}
