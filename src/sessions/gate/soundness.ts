import { isEnvFile } from "../../platform/dot-env.ts";
import type { Change } from "../../platform/git.ts";
import { git } from "../../platform/git.ts";
import { findSecret } from "../../platform/secrets.ts";
import { plural } from "../../platform/text.ts";
import type { Role } from "../../session/roles.ts";
import { isDependencyPath } from "../../workspace/dependencies.ts";
import type { Session } from "../session.ts";
import { diffOf, type Snapshot } from "./candidate.ts";
import type { Ruling } from "./ruling.ts";

export interface Flaw {
  /** Relative to the repository's root. */
  path: string;
  problem: string;
}

const MOST_BYTES = 5_000_000;
const IGNORE_IT = "Add it to .gitignore.";

/** Rule 4, and that a specialist has kept to what it may change. */
export async function isSound(session: Session, snapshot: Snapshot, changes: Role["changes"]): Promise<Ruling> {
  const flaws = await findFlaws(snapshot, session.secrets);
  for (const { path } of snapshot.changes) {
    if (changes === "code" || (changes === "docs" && isDocumentation(path))) continue;
    flaws.push({
      path,
      problem: `is changed, but you may change ${changes === "docs" ? "only documentation" : "no file"}.`,
    });
  }
  const detail = flaws.length > 0 ? describeFlaws(flaws) : `${plural(snapshot.changes.length, "file")} changed.`;
  return { ok: flaws.length === 0, detail };
}

/** What must never be committed. */
export async function findFlaws(snapshot: Snapshot, secrets: readonly string[]): Promise<Flaw[]> {
  const written = snapshot.changes.filter(({ after }) => after);
  const flaws = [
    ...snapshot.nested.map((path) => ({
      path,
      problem: "is a git repository, which hides its files. Delete its .git.",
    })),
    ...snapshot.dependencies.map((path) => ({ path, problem: `is a dependency folder. ${IGNORE_IT}` })),
  ];
  const input = written.map(({ after }) => `${after?.id}\n`).join("");
  const sizes = (await git(snapshot.checkout.repo, ["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n");
  const readable: typeof written = [];
  for (const [index, change] of written.entries()) {
    const problem = problemOfFile(change, Number(sizes[index]));
    if (problem) flaws.push({ path: change.path, problem });
    else readable.push(change);
  }
  const skipped = flaws.map(({ path }) => `:(exclude,literal)${path}`).slice(0, 500);
  const patch = readable.length > 0 ? await diffOf(snapshot, ["--patch", "--text", "--unified=0"], skipped) : "";
  for (const section of patch.split(/^diff --git /m).slice(1)) {
    const path = readable.find((change) => section.startsWith(`a/${change.path} b/`))?.path ?? section.split("\n")[0];
    const problem = problemOfLines(section.match(/^\+.*/gm)?.map((line) => line.slice(1)) ?? [], secrets);
    if (problem) flaws.push({ path: path ?? "", problem });
  }
  return flaws;
}

function describeFlaws(flaws: readonly Flaw[]): string {
  const lines = flaws.slice(0, 10).map(({ path, problem }) => `- ${path} ${problem}`);
  return [...lines, ...(flaws.length > 10 ? [`and ${flaws.length - 10} more`] : [])].join("\n");
}

/** What the `docs` specialist may change. */
export function isDocumentation(path: string): boolean {
  return /\.(md|mdx|rst|adoc)$|(^|\/)(readme|changelog|license)(\.txt)?$|(^|\/)docs?\/.*\.(txt|png|jpe?g|gif|svg)$/i.test(
    path,
  );
}

function problemOfFile({ path, before }: Change, bytes: number): string | undefined {
  if (bytes > MOST_BYTES) return `is over ${MOST_BYTES / 1e6} MB. Have init.sh make it, or delete it.`;
  if (before) return undefined;
  if (isDependencyPath(path)) return `is in a dependency folder. ${IGNORE_IT}`;
  return isEnvFile(path) ? `is a file for secrets. ${IGNORE_IT}` : undefined;
}

function problemOfLines(added: string[], secrets: readonly string[]): string | undefined {
  const text = added.join("\n");
  const secret = findSecret(text, secrets);
  if (secret) return `holds ${secret}. Remove it, and read such values from the environment.`;
  return /^<{7} /m.test(text) && /^>{7} /m.test(text) ? "still holds the markers of a merge conflict." : undefined;
}
