import { extname } from "node:path";
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { type Bounds, readBytes, resolveForRead } from "./files.ts";
import { keepHead } from "./overflow.ts";

/** Parsing holds up lha's one thread, and only generated code is larger than this. */
const MAX_SOURCE_BYTES = 2e6;

export function symbolsTool(bounds: Bounds): Tool {
  return defineTool({
    name: "symbols",
    description: "Outline a JavaScript, TypeScript or Python file: its definitions, with their lines.",
    schema: z.object({ path: z.string() }),
    repeatable: true,
    async run({ path }) {
      const bytes = readBytes(resolveForRead(bounds, path), path);
      const { PARSERS, outline } = await import("./outline.ts");
      const parser = PARSERS.get(extname(path).toLowerCase());
      const instead = "Use search or read_file.";
      if (!parser) throw new Error(`symbols reads only ${[...PARSERS.keys()].join(" ")} files. ${instead}`);
      if (bytes.length > MAX_SOURCE_BYTES) throw new Error(`${path} is too large to outline. ${instead}`);
      const lines = outline(new TextDecoder().decode(bytes), parser);
      return { text: keepHead(lines.join("\n"), bounds.sandbox) || `${path} defines nothing. ${instead}` };
    },
  });
}
