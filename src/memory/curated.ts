import { join } from "node:path";
import { z } from "zod";
import { readUserText } from "../platform/files.ts";
import { parseVersioned } from "../platform/json.ts";
import type { SessionRecord } from "../project/records.ts";
import { digest, isDigest } from "./digest.ts";

export const CURATED_FILE = ".lha/memory.json";
/** The subjects of the commits that change that file. They are no memories themselves. */
export const CURATING = { add: "Add a note to memory", forget: "Forget an entry of memory" } as const;

const FORMAT = 1;
const id = z.string().refine(isDigest, "expected 12 hexadecimal digits");

const curatedSchema = z.looseObject({
  format: z.literal(FORMAT).default(FORMAT),
  /** The project's identity, which must not change once it has notes to share. */
  project: id.optional(),
  notes: z.array(z.looseObject({ text: z.string(), feature: z.string().optional() })).default([]),
  /** Ids of entries that are never recalled here, nor shared from here. */
  forgotten: z.array(id).default([]),
});

/** What a person added to memory or took out of it. It is committed, so it outlives any index. */
export type Curated = z.infer<typeof curatedSchema>;

export function readCurated(projectDir: string): Curated {
  const source = { name: CURATED_FILE, text: readUserText(join(projectDir, CURATED_FILE), 20e6, CURATED_FILE) ?? "{}" };
  return parseVersioned(source, curatedSchema, FORMAT);
}

/**
 * What makes a project the same one in every clone, shallow or not, whatever its folder is called: its first session.
 * Undefined until it has a session or a note, and so anything to share.
 */
export function projectIdentity(curated: Curated, [first]: SessionRecord[]): string | undefined {
  return curated.project ?? (first && digest("project", first.id, first.started));
}
