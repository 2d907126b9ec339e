import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { describeHits } from "../memory/entries.ts";
import type { Memory } from "../memory/memory.ts";

const HITS = 8;
const MAX_BYTES = 6000;

export function recallTool(memory: Memory): Tool {
  return defineTool({
    name: "recall",
    description: "Search the lessons, failures and commits of earlier sessions.",
    schema: z.object({ query: z.string() }),
    repeatable: true,
    async run({ query }) {
      if (query.trim() === "")
        throw new Error("The query is empty. Give a few words on the topic, or an error message.");
      const { hits } = await memory.recall(query, HITS);
      return { text: describeHits(hits, MAX_BYTES) || "No earlier session left anything on this." };
    },
  });
}
