import { readSuite, type Suite } from "../../checks/suite.ts";
import { factsOf, type StatusFacts } from "../../operations/status-facts.ts";
import { LhaError } from "../../platform/errors.ts";
import type { ProjectRepo } from "../../platform/git.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { Settings } from "../../platform/settings.ts";
import { type Note, readNotes } from "../../project/notes.ts";
import { readProject } from "../../project/project.ts";
import type { SessionRecord, Strength } from "../../project/records.ts";
import { type FeatureStatus, type Status, statusOf } from "../../project/state.ts";
import { commitsOfRecords, landingsOf, type NamedCommit } from "../../repo/history.ts";
import { type DatedDemotion, demotionsOf } from "../explain.ts";
import { strengthsOf } from "../strength.ts";
import { readWaiting, type WorkOnBranch } from "../waiting.ts";
import { Diffs } from "./diffs.ts";

/** Older sessions still count in the totals and charts, and show among their feature's attempts. */
const MAX_SESSIONS = 1000;
const MAX_WAITING = 100;
const MAX_LANDINGS = 5;

/** What the page tells of a project from its committed files, with secrets masked. */
export interface Report {
  /** What `lha status` tells. Only its `name` is masked. */
  facts: StatusFacts;
  status: Omit<Status, "queue">;
  /** Oldest first. */
  records: SessionRecord[];
  /** The records that get a row, newest first. */
  listed: Map<string, SessionRecord>;
  suite: Suite;
  notes: Note[];
  /** A sentence on each file that cannot be read. */
  problems: string[];
  /** By feature. */
  strengths: Map<string, Strength>;
  demotions: Map<string, DatedDemotion>;
  /** By record. Empty without git. */
  commits: Map<string, NamedCommit>;
  waiting: Map<string, WorkOnBranch>;
  diffs: Diffs;
  /** Only then can a person act on the page. */
  isServed: boolean;
}

export async function readReport(
  dir: string,
  repo: ProjectRepo | undefined,
  settings: Settings,
  isServed: boolean,
): Promise<Report> {
  const { secrets } = settings;
  const project = readProject(dir);
  const status = statusOf(project);
  const facts = factsOf(project, status, settings);
  const records = maskSecrets(project.records, secrets);
  const masked = new Map(records.map((record) => [record.id, record]));
  const features = status.features.map(({ history, ...feature }) => ({
    ...maskSecrets(feature, secrets),
    history: history.flatMap((record) => masked.get(record.id) ?? []),
  }));
  const problems: string[] = [];
  const suite = readOr({ checks: new Map(), flows: new Map() }, "checks", () => readSuite(dir), problems);
  const notes = readOr([], "notes", () => readNotes(dir), problems);

  // A repository with no commit has no log.
  const log = repo && (await commitsOfRecords(repo, "HEAD", records).catch(() => undefined));
  const commits = new Map(maskSecrets([...(log ?? [])], secrets));
  const waiting = new Map<string, WorkOnBranch>();
  for (const wait of status.waiting.slice(0, MAX_WAITING)) {
    const work = await readWaiting(repo, wait);
    if (work) waiting.set(wait.id, { ...work, suite: work.suite && maskSuite(work.suite, secrets) });
  }
  const latestFirst = features.toSorted((a, b) => (b.history.at(-1)?.seq ?? 0) - (a.history.at(-1)?.seq ?? 0));
  const landed = latestFirst.flatMap((feature) => landedCommits(feature, commits)).map(({ hash }) => ({ head: hash }));
  const diffs = new Diffs(repo, [...waiting.values(), ...landed], secrets);
  if (!isServed) await diffs.embed();
  return {
    facts: { ...facts, name: maskSecrets(facts.name, secrets) },
    status: { ...status, features, ...maskSecrets({ needs: status.needs, waiting: status.waiting }, secrets) },
    records,
    listed: new Map([...masked].slice(-MAX_SESSIONS).reverse()),
    suite: maskSuite(suite, secrets),
    ...maskSecrets({ notes, problems }, secrets),
    strengths: strengthsOf(records),
    demotions: demotionsOf(records),
    ...{ commits, waiting, diffs, isServed },
  };
}

/** The suite that holds the feature's newest check. That of waiting work is on its branch. */
export function suiteOf({ wait }: FeatureStatus, { waiting, suite }: Report): Suite {
  return waiting.get(wait?.id ?? "")?.suite ?? suite;
}

/** Newest first. */
export function landedCommits({ history }: FeatureStatus, commits: Report["commits"]): NamedCommit[] {
  return landingsOf(history)
    .flatMap(({ id }) => commits.get(id) ?? [])
    .slice(-MAX_LANDINGS)
    .reverse();
}

/** How long the session took, or 0 if its times make no sense. */
export function lengthOf(record: SessionRecord): number {
  return Math.max(0, Date.parse(record.ended) - Date.parse(record.started)) || 0;
}

function maskSuite({ checks, flows }: Suite, secrets: readonly string[]): Suite {
  return { checks: new Map(maskSecrets([...checks], secrets)), flows: new Map(maskSecrets([...flows], secrets)) };
}

/** A broken file is news for the page, not a reason to have none. */
function readOr<T>(nothing: T, what: string, read: () => T, problems: string[]): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof LhaError)) throw error;
    problems.push(`The ${what} cannot be read: ${error.message}. ${error.hint}`);
    return nothing;
  }
}
