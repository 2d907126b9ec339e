import { join } from "node:path";
import { isFile, readUserText } from "../platform/files.ts";
import { FILES } from "./layout.ts";

export const MAX_SPEC_BYTES = 2e6;

export interface Document {
  file: string;
  text: string;
}

export function readSpec(dir: string): Document | undefined {
  return readFirst(dir, [FILES.spec, "app_spec.txt"]);
}

/** The project's own instructions to agents. */
export function readGuidance(dir: string): Document | undefined {
  return readFirst(dir, ["AGENTS.md", "CLAUDE.md"]);
}

function readFirst(dir: string, files: string[]): Document | undefined {
  const file = files.find((name) => isFile(join(dir, name)));
  const text = file && readUserText(join(dir, file), MAX_SPEC_BYTES);
  return file && text !== undefined ? { file, text: text.replace(/\r\n?/g, "\n") } : undefined;
}
