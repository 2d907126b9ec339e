import { shellWord } from "../platform/shell.ts";
import { oneLine, plural } from "../platform/text.ts";
import type { Config } from "./config.ts";
import type { Ledger } from "./ledger.ts";
import type { Feature } from "./plan/plan.ts";
import type { SessionRecord } from "./records.ts";

type FeatureStanding = Feature & { state: string; failures: number; wait?: SessionRecord };

export function describeStop({ blockedInARow, failedStarts }: Ledger, limits: Config["limits"]): string | undefined {
  if (blockedInARow.size >= limits.blocked_in_a_row) {
    const ids = oneLine([...blockedInARow].join(", "));
    return `${plural(blockedInARow.size, "feature")} in a row became blocked (${ids})`;
  }
  if (failedStarts < limits.attempts) return undefined;
  return `the app does not start, and ${plural(failedStarts, "repair")} in a row failed`;
}

/** What only a person can do, most urgent first. Each sentence ends in its command. */
export function describeNeeds(
  features: readonly FeatureStanding[],
  stopped: string | undefined,
  otherWaits: readonly SessionRecord[] = [],
): string[] {
  const open = features.filter(({ state }) => state === "failing" || state === "claimed");
  const wanted = new Set(open.flatMap(({ depends_on }) => depends_on));
  return [
    ...(stopped ? [`The project is stopped: ${stopped}. Mend the cause, then run: lha feature retry`] : []),
    ...[...features.flatMap(({ wait }) => wait ?? []), ...otherWaits].map(describeWait),
    ...features.filter(({ state }) => state === "blocked").map(describeBlock),
    ...features.filter(({ id, state }) => state === "skipped" && wanted.has(id)).map(describeSkip),
  ];
}

function describeWait(wait: SessionRecord): string {
  const id = wait.feature ?? `The ${wait.role ?? wait.kind} session's work`;
  if (wait.outcome === "asked") {
    const question = oneLine(wait.question ?? wait.summary, 1000);
    return `${id} asks: "${question}" Answer with: lha feature answer ${argument(id)} "your answer"`;
  }
  const branch = oneLine(wait.branch ?? "its branch");
  return wait.waits_for === "edits"
    ? `${id} is verified, and waits on ${branch} because it would overwrite your edits. Commit or stash them, then run: lha code`
    : `${id} is verified, and waits for your review. Land it with: git merge ${argument(branch)}`;
}

function describeBlock({ id, failures }: FeatureStanding): string {
  const why = `${id} is blocked after ${plural(failures, "failed attempt")}`;
  return `${why} (see lha feature show ${argument(id)}). Reword it, skip it, or run: lha feature retry ${argument(id)}`;
}

function describeSkip({ id }: FeatureStanding): string {
  return `${id} is skipped, but other features depend on it. Take it out of their depends_on, or run: lha feature retry ${argument(id)}`;
}

/** People paste these commands, so a name from a file must reach lha or git as one plain argument. */
function argument(name: string): string {
  return name.startsWith("-") ? `-- ${shellWord(name)}` : shellWord(name);
}
