import { findSecret } from "../platform/secrets.ts";
import { isEnvFile } from "../platform/settings.ts";
import { plural } from "../platform/text.ts";
import { isStatePath, isSuitePath } from "../project/layout.ts";
import { inProject, MODES } from "../repo/trees.ts";
import { isDependencyPath } from "../workspace/dependencies.ts";
import { isAmong } from "../workspace/user-checkout.ts";
import type { CommitPair } from "./comparison.ts";
import { addedLines, type FileDiff, MOST_BYTES } from "./diff.ts";
import type { RuleFinding } from "./verdict.ts";

export interface Flaw {
  /** Relative to the repository's root. */
  path: string;
  problem: string;
}

const MOST_LISTED = 10;
const IGNORE_IT = "Add it to .gitignore.";
const PROTECTED = "is changed, but the user has protected it here. Put it back. If the task needs it, ask the user.";
const NESTED = "is a git repository, which hides its files. Delete its .git.";

/** Rule 4: the commit holds nothing that must not be committed, and changes only what its author may. */
export function isSound({ candidate, repo, after, diff, code }: CommitPair): RuleFinding {
  const { mayChange, nested, dependencies, refused, added, protectedPaths = [] } = candidate;
  const protectedFiles = diff.filter((file) => {
    const path = inProject(repo, file.path);
    return isStatePath(path) && !(isSuitePath(path) && (file.after || candidate.kind === "undo"));
  });
  const outOfScope = code.filter(
    ({ path }) => mayChange === "none" || (mayChange === "docs" && !isDocumentation(path)),
  );
  const offLimits = code.filter(({ path }) => isAmong(protectedPaths, path));
  const scope = mayChange === "docs" ? "only documentation" : "no file";
  const flaws = [
    ...refused,
    ...nested.map((path) => ({ path, problem: NESTED })),
    ...dependencies.map((path) => ({ path, problem: `is a dependency folder. ${IGNORE_IT}` })),
    ...findFlaws(diff, after.runner.workspace.secrets),
    ...protectedFiles.map(({ path }) => ({ path, problem: "is changed, but only lha and the user write it." })),
    ...offLimits.map(({ path }) => ({ path, problem: PROTECTED })),
    ...outOfScope.map(({ path }) => ({ path, problem: `is changed, but you may change ${scope}.` })),
  ];
  if (diff.length > 0 && added.some(({ passes }) => passes))
    return { ok: false, detail: "A session that stores journeys may change no file, check or flow." };
  if (flaws.length === 0) return { ok: true, detail: `${plural(code.length, "file")} changed.` };
  const lines = flaws.slice(0, MOST_LISTED).map(({ path, problem }) => `- ${path} ${problem}`);
  const more = flaws.length > MOST_LISTED ? [`and ${flaws.length - MOST_LISTED} more`] : [];
  return { ok: false, detail: [...lines, ...more].join("\n") };
}

/** What must never be committed, on any branch. */
export function findFlaws(diff: readonly FileDiff[], secrets: readonly string[]): Flaw[] {
  return diff.flatMap((file) => {
    const problem = file.after && (problemOfFile(file) ?? problemOfText(addedLines(file).join("\n"), secrets));
    return problem ? { path: file.path, problem } : [];
  });
}

/** What the `docs` specialist may change. */
export function isDocumentation(path: string): boolean {
  return /\.(md|mdx|rst|adoc)$|(^|\/)(readme|changelog|license)(\.txt)?$|(^|\/)docs?\/.*\.(txt|png|jpe?g|gif|svg)$/i.test(
    path,
  );
}

function problemOfFile({ path, before, after, bytes }: FileDiff): string | undefined {
  if (bytes > MOST_BYTES) return `is over ${MOST_BYTES / 1e6} MB. Have init.sh make it, or delete it.`;
  if (after?.mode === MODES.submodule && before?.mode !== MODES.submodule) return NESTED;
  if (before) return undefined;
  if (isDependencyPath(path)) return `is in a dependency folder. ${IGNORE_IT}`;
  return isEnvFile(path) ? `is a file for secrets. ${IGNORE_IT}` : undefined;
}

function problemOfText(added: string, secrets: readonly string[]): string | undefined {
  const secret = findSecret(added, secrets);
  if (secret) return `holds ${secret}. Remove it, and read such values from the environment.`;
  return /^<{7} /m.test(added) && /^>{7} /m.test(added) ? "still holds the markers of a merge conflict." : undefined;
}
