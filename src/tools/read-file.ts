import { z } from "zod";
import { imageProblem } from "../agent/images.ts";
import { defineTool, type Tool, type ToolResult } from "../agent/tool.ts";
import { clip, decodeText, plural } from "../platform/text.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import { type Bounds, inspect, listEntries, readBytes, resolveForRead } from "./files.ts";
import { RESULT_BYTES, saveOverflow, splitLines } from "./overflow.ts";

/** The first bytes of a PNG and of a JPEG. */
const IMAGE_MARK = /^(89504e47|ffd8ff)/;

const schema = z.object({ path: z.string(), offset: z.number().optional(), limit: z.number().optional() });

export function readFileTool(bounds: Bounds): Tool {
  return defineTool({
    name: "read_file",
    description: "Read a text file (limit lines from line offset), see a PNG or JPEG, or list a folder.",
    schema,
    repeatable: true,
    async run(input) {
      const real = resolveForRead(bounds, input.path);
      if (inspect(real, input.path).isDirectory()) return { text: page(listEntries(real), input, bounds.sandbox) };
      const bytes = readBytes(real, input.path);
      if (IMAGE_MARK.test(bytes.toString("hex", 0, 4))) return showImage(bytes, input.path);
      return { text: page(splitLines(textOf(bytes, input.path)), input, bounds.sandbox) };
    },
  });
}

function showImage(bytes: Buffer, name: string): ToolResult {
  const problem = imageProblem(bytes);
  if (problem) throw new Error(`${name} cannot be shown: ${problem}.`);
  return { text: `The image ${name}:`, images: [bytes] };
}

function page(lines: string[], { path, offset = 1, limit }: z.infer<typeof schema>, sandbox: Sandbox): string {
  if (lines.length === 0) return `[${path} is empty.]`;
  const first = Math.max(1, Math.floor(offset));
  if (first > lines.length) throw new Error(`${path} has only ${plural(lines.length, "line")}. Give a lower offset.`);
  const wanted = lines.slice(first - 1, limit && limit >= 1 ? first - 1 + limit : undefined);
  const count = linesThatFit(wanted);
  const text = count > 0 ? wanted.slice(0, count).join("\n") : longLine(wanted[0] ?? "", sandbox);
  const last = first + Math.max(count, 1) - 1;
  if (first === 1 && last === lines.length) return text;
  const next = last < lines.length ? ` Go on with offset ${last + 1}.` : "";
  return `${text}\n[Lines ${first}-${last} of ${lines.length}.${next}]`;
}

function linesThatFit(lines: string[]): number {
  let bytes = 0;
  for (const [index, line] of lines.entries()) {
    bytes += Buffer.byteLength(line) + 1;
    if (bytes > RESULT_BYTES) return index;
  }
  return lines.length;
}

/** No offset reaches the middle of a line, so a folded copy is made. */
function longLine(line: string, sandbox: Sandbox): string {
  const copy = saveOverflow(line.replace(/.{1,1000}/gsu, "$&\n"), sandbox);
  return `${clip(line, RESULT_BYTES)}\n[This line has ${line.length} characters. All of it, folded, is in ${copy}]`;
}

function textOf(bytes: Buffer, name: string): string {
  const text = decodeText(bytes);
  if (!text.includes("\0")) return text;
  throw new Error(`${name} is a binary file of ${bytes.length} bytes. read_file shows only text, PNG and JPEG.`);
}
