import { join } from "node:path";
import { isFile } from "../platform/files.ts";
import { FILES, type ProjectFiles, readProjectText } from "./layout.ts";

export const MAX_SPEC_BYTES = 2e6;

export interface Document {
  file: string;
  text: string;
}

/** `files` gives spec.md. Another harness's specification is no state file, so only the folder has it. */
export function readSpec(dir: string, files: ProjectFiles = dir): Document | undefined {
  return readFirst(files, [FILES.spec]) ?? readFirst(dir, ["app_spec.txt"]);
}

/** The project's own instructions to agents. */
export function readGuidance(dir: string): Document | undefined {
  return readFirst(dir, ["AGENTS.md", "CLAUDE.md"]);
}

function readFirst(files: ProjectFiles, names: string[]): Document | undefined {
  const file = names.find((name) => (typeof files === "string" ? isFile(join(files, name)) : files.has(name)));
  const text = file && readProjectText(files, file, MAX_SPEC_BYTES);
  return file && text !== undefined ? { file, text: text.replace(/\r\n?/g, "\n") } : undefined;
}
