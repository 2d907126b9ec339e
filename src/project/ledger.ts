import type { Config } from "./config.ts";
import type { Flake, SessionRecord } from "./records.ts";

/** The record that left something waiting, with its pull request, and the commit of it that a person has approved. */
export type Wait = SessionRecord & { approved?: string };

/** What the records say of one feature, whatever the plan now says. */
export interface Account {
  history: SessionRecord[];
  attempts: number;
  /** The failed attempts in a row that were made on the same task. */
  failures: SessionRecord[];
  /** The last word on whether it works: the record that passed it, or why it is not taken to. */
  verdict?: SessionRecord | "failed" | "demoted" | "withdrawn";
  /** Found broken since it last passed. */
  demoted: boolean;
  /** Found flaky since it last passed. */
  flaky?: Flake;
  /** The sessions that set out to steady its check, since the last retry. */
  steadyings: number;
  /** The record that left it waiting for a merge or an answer. */
  wait?: Wait;
  skipped: boolean;
  depth: number;
}

export interface Ledger {
  accounts: Map<string, Account>;
  /** The features that were blocked since the last success or retry. */
  blockedInARow: Set<string>;
  /** The failed repairs of the app's start since the last success or retry. */
  failedStarts: number;
  /** By branch: verified work that belongs to no feature, such as a specialist's, and has not landed. */
  otherWaiting: Map<string | undefined, Wait>;
}

/** Replays the project's history. */
export function ledgerOf(records: readonly SessionRecord[], limits: Config["limits"]): Ledger {
  const ledger: Ledger = { accounts: new Map(), blockedInARow: new Set(), failedStarts: 0, otherWaiting: new Map() };
  for (const record of records) {
    if (record.outcome === "opened" || record.outcome === "approved") {
      annotateWait(record, ledger);
      continue;
    }
    for (const { feature } of record.demoted ?? []) {
      Object.assign(accountIn(ledger, feature), { demoted: true, verdict: "demoted" });
    }
    for (const flake of record.flaky ?? []) accountIn(ledger, flake.feature).flaky = flake;
    ledger.otherWaiting.delete(record.branch);
    if (record.feature !== undefined) enter(record, accountIn(ledger, record.feature), ledger);
    else if (record.outcome === "waiting") ledger.otherWaiting.set(record.branch, record);
    else if (record.outcome === "retried") retryAll(ledger);
    countStreaks(record, ledger, limits);
  }
  return ledger;
}

export function accountIn({ accounts }: Ledger, id: string): Account {
  const account = accounts.get(id) ?? {
    history: [],
    attempts: 0,
    failures: [],
    demoted: false,
    steadyings: 0,
    skipped: false,
    depth: 0,
  };
  accounts.set(id, account);
  return account;
}

/** A person who rewords a feature, or ticks it off by hand, sets a new task, and the old failures do not count. */
export function isSameTask(failure: SessionRecord, now: Pick<SessionRecord, "wording" | "claimed">): boolean {
  const reworded = failure.wording !== undefined && now.wording !== undefined && failure.wording !== now.wording;
  return !reworded && !(failure.claimed === false && now.claimed === true);
}

function annotateWait(record: SessionRecord, ledger: Ledger): void {
  const { feature, branch, pull, commit } = record;
  const account = feature === undefined ? undefined : accountIn(ledger, feature);
  account?.history.push(record);
  const wait = account ? account.wait : ledger.otherWaiting.get(branch);
  if (!wait || wait.branch !== branch) return;
  const annotated = { ...wait, ...(pull ? { pull } : { approved: commit }) };
  if (account) account.wait = annotated;
  else ledger.otherWaiting.set(branch, annotated);
}

function enter(record: SessionRecord, account: Account, ledger: Ledger): void {
  account.history.push(record);
  if (record.outcome === "interrupted" || record.kind === "specialist" || record.kind === "startup") return;
  // Only a question ends with an answer: verified work on a branch goes on waiting.
  if (record.outcome === "answered" && account.wait?.outcome !== "asked") return;
  // A merge is recorded on the branch, and so comes before whatever was decided about that branch in the meantime.
  const isMerged = typeof account.verdict === "object" && record.branch && account.verdict.branch === record.branch;
  if (isMerged && record.kind === "decision" && record.outcome !== "passed") return;
  // The landing of waiting work is a decision, and ends the job that left it waiting.
  const steadies = record.kind === "decision" ? (record.steadies ?? account.wait?.steadies) : record.steadies;
  // Every ending counts, a pass too, so that a check that stays flaky cannot use up the budget. A question waits.
  if (steadies && record.kind !== "decision" && record.outcome !== "asked") account.steadyings++;
  account.wait = record.outcome === "waiting" || record.outcome === "asked" ? record : undefined;
  switch (record.outcome) {
    case "passed":
      account.attempts++;
      Object.assign(account, { verdict: record, failures: [], demoted: false, flaky: undefined, skipped: false });
      break;
    case "failed":
      account.attempts++;
      if (steadies) break;
      account.failures = [...account.failures.filter((failure) => isSameTask(failure, record)), record];
      // Of a repair, only the demotion says that the feature is broken: a person may have mended it meanwhile.
      if (record.kind !== "repair") account.verdict = "failed";
      break;
    case "split":
      account.demoted = false;
      for (const id of record.added ?? []) accountIn(ledger, id).depth = account.depth + 1;
      break;
    case "undone":
    case "changed":
      Object.assign(account, { verdict: "withdrawn", failures: [], demoted: false, flaky: undefined, skipped: false });
      break;
    case "retried":
    case "rejected":
      Object.assign(account, { failures: [], steadyings: 0, skipped: false });
      break;
    case "skipped":
      account.skipped = true;
      break;
  }
}

function retryAll({ accounts, otherWaiting }: Ledger): void {
  for (const account of accounts.values()) Object.assign(account, { failures: [], steadyings: 0 });
  otherWaiting.clear();
}

function countStreaks(record: SessionRecord, ledger: Ledger, limits: Config["limits"]): void {
  const { kind, outcome, feature, steadies } = record;
  const verified = outcome === "passed" || outcome === "waiting";
  if (outcome === "retried" || (verified && feature !== undefined)) ledger.blockedInARow.clear();
  if (outcome === "retried" || verified || (kind === "startup" && outcome === "done")) ledger.failedStarts = 0;
  if (outcome !== "failed" || steadies) return;
  if (kind === "startup") ledger.failedStarts++;
  else if (kind !== "specialist" && feature !== undefined) {
    if (accountIn(ledger, feature).failures.length >= limits.attempts) ledger.blockedInARow.add(feature);
  }
}
