import { listPaths, PLAIN_DIFF, type Repo, tryGit } from "../../platform/git.ts";
import { readLog } from "../../platform/git-log.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { isStatePath, type ProjectFiles, STATE_PATHS } from "../../project/layout.ts";
import { readNotes } from "../../project/notes.ts";
import type { Feature } from "../../project/plan/plan.ts";
import { readGuidance } from "../../project/spec.ts";
import { featureOf, type Job } from "../job.ts";

/** A headed part of a brief, cut to `maxBytes`. One with nothing to say is left out. */
export function section(title: string, body: string | undefined | false, maxBytes: number): string {
  return body ? `## ${title}\n${clip(body.trim(), maxBytes)}\n\n` : "";
}

/** As many whole lines as fit, and then how many more there are. */
export function fitLines(lines: readonly string[], maxBytes: number): string {
  let room = maxBytes - 40;
  const end = lines.findIndex((line) => {
    room -= Buffer.byteLength(line) + 1;
    return room < 0;
  });
  return end < 0 ? lines.join("\n") : [...lines.slice(0, end), `… and ${lines.length - end} more`].join("\n");
}

export function describeFeature({ id, title, category, description, steps }: Feature): string {
  const text = title && title !== description ? `${title}. ${description}` : description;
  return [`${id} (${category}): ${text}`, ...steps.map((step, index) => `${index + 1}. ${step}`)].join("\n");
}

/** The newest first, so that those are the ones kept. */
export function notesSection(files: ProjectFiles): string {
  const notes = readNotes(files).map(({ text }) => `- ${clip(text, 2000)}`);
  const body = fitLines(notes.reverse(), 4000);
  return section("Notes from the user, newest first. Follow them (all are in .lha/notes.json)", body, 4000);
}

export function guidanceSection(dir: string): string {
  const guidance = readGuidance(dir);
  return section(`The project's ${guidance?.file}`, guidance?.text, 3500);
}

/** Every file if they fit, and else the folders with their sizes, as deep as fits. */
export async function treeSection(repository: Repo, base: string | undefined, maxBytes: number): Promise<string> {
  const paths = (await listPaths(repository, base)).filter((path) => !isStatePath(path));
  const outlines = [Number.POSITIVE_INFINITY, 3, 2, 1].map((depth) => outline(paths, depth));
  const lines = outlines.find((lines) => Buffer.byteLength(lines.join("\n")) <= maxBytes - 40) ?? outlines[3] ?? [];
  return section("Files", fitLines(lines, maxBytes), maxBytes);
}

export async function commitsSection(repository: Repo, base: string | undefined): Promise<string> {
  const log = base ? await readLog(repository, base, 8) : [];
  const lines = log.map(({ hash, subject }) => `${hash.slice(0, 8)} ${oneLine(subject, 100)}`);
  return section("Recent commits", lines.join("\n"), 1000);
}

/** Of a repair: what people have changed since the feature last passed, newest first. */
export async function culpritsSection(repository: Repo, job: Job, hide: string[], maxBytes: number): Promise<string> {
  const hashes = featureOf(job)?.brokenBy.flatMap((line) => /^[0-9a-f]{40,64}\b/.exec(line)?.[0] ?? []) ?? [];
  if (hashes.length === 0) return "";
  const plain = [...PLAIN_DIFF, "--no-show-signature", "--unified=1", "--format=%h %s"];
  const code = [".", ...[...STATE_PATHS, ...hide].map((path) => `:(exclude,literal)${path}`)];
  const { stdout } = await tryGit(repository, ["show", ...plain, ...hashes.slice(0, 3), "--", ...code]);
  return section("What the newest of those commits changed", stdout, maxBytes);
}

function outline(paths: readonly string[], depth: number): string[] {
  const counts = new Map<string, number>();
  for (const path of paths) {
    const parts = path.split("/");
    const entry = parts.length > depth ? `${parts.slice(0, depth).join("/")}/` : path;
    counts.set(entry, (counts.get(entry) ?? 0) + 1);
  }
  return [...counts].map(([entry, count]) => (entry.endsWith("/") ? `${entry} (${count} files)` : entry));
}
