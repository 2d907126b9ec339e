import { existsSync } from "node:fs";
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { plural } from "../platform/text.ts";
import { type Bounds, resolveForWrite, writeText } from "./files.ts";
import { splitLines } from "./overflow.ts";

export function writeFileTool(bounds: Bounds, onChange: () => void): Tool {
  return defineTool({
    name: "write_file",
    description: "Create a file and its folders, or replace a whole file.",
    schema: z.object({ path: z.string(), content: z.string() }),
    async run({ path, content }) {
      if (path.endsWith("/")) throw new Error(`${path} names a folder. Give the path of a file: its folders are made.`);
      const real = resolveForWrite(bounds, path);
      const verb = existsSync(real) ? "Replaced" : "Created";
      writeText(real, path, content);
      onChange();
      return { text: `${verb} ${path} (${plural(splitLines(content).length, "line")}).` };
    },
  });
}
