import { readSuite, type Suite } from "../../checks/suite.ts";
import { LhaError } from "../../platform/errors.ts";
import { type Commit, readLog } from "../../platform/git-log.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { Settings } from "../../platform/settings.ts";
import { type Project, readProject } from "../../project/project.ts";
import type { SessionRecord, Strength } from "../../project/records.ts";
import { type Status, statusOf } from "../../project/state.ts";
import { estimateRemaining } from "../../project/summary.ts";
import { strengthsOf } from "../strength.ts";

const MAX_COMMITS = 20_000;
/** Older sessions still count in the totals and charts, and show among their feature's attempts. */
const MAX_SESSIONS = 1000;

/** What the page tells of a project from its committed files, with secrets masked. */
export interface Report {
  /** Not masked: for the sums that need it, never for showing. */
  project: Project;
  name: string;
  status: Status;
  /** Oldest first. */
  records: SessionRecord[];
  /** The records that get a row, newest first. */
  listed: Map<string, SessionRecord>;
  estimate: ReturnType<typeof estimateRemaining>;
  suite: Suite;
  /** By feature. */
  strengths: Map<string, Strength>;
  /** By session. Empty without git. */
  commits: Map<string, Pick<Commit, "hash" | "subject">>;
}

export async function readReport(dir: string, { env, secrets }: Settings): Promise<Report> {
  const log = readLog({ dir, env }, "HEAD", MAX_COMMITS).catch((): Commit[] => []);
  const project = readProject(dir);
  const status = statusOf(project);
  const records = maskSecrets(project.records, secrets);
  const masked = new Map(records.map((record) => [record.id, record]));
  const features = status.features.map(({ history, ...feature }) => ({
    ...maskSecrets(feature, secrets),
    history: history.flatMap((record) => masked.get(record.id) ?? []),
  }));
  const { suite, problems } = readChecks(dir);
  const needsPerson = maskSecrets([...problems, ...status.needsPerson], secrets);
  return {
    project,
    name: maskSecrets(project.name, secrets),
    status: { ...status, features, queue: maskSecrets(status.queue.slice(0, 1), secrets), needsPerson },
    records,
    listed: new Map([...masked].slice(-MAX_SESSIONS).reverse()),
    estimate: estimateRemaining(project, status),
    suite: {
      checks: new Map(maskSecrets([...suite.checks], secrets)),
      flows: new Map(maskSecrets([...suite.flows], secrets)),
    },
    strengths: strengthsOf(records),
    commits: bySession(await log, secrets),
  };
}

function bySession(log: Commit[], secrets: readonly string[]): Report["commits"] {
  const commits: Report["commits"] = new Map();
  for (const { session, hash, subject } of log) {
    // A session that paused has several commits, and the newest holds its work.
    if (session && !commits.has(session)) commits.set(session, { hash, subject: maskSecrets(subject, secrets) });
  }
  return commits;
}

/** A broken check is news for the page, not a reason to have none. */
function readChecks(dir: string): { suite: Suite; problems: string[] } {
  try {
    return { suite: readSuite(dir), problems: [] };
  } catch (error) {
    if (!(error instanceof LhaError)) throw error;
    const problem = `The checks cannot be read: ${error.message}. ${error.hint}`;
    return { suite: { checks: new Map(), flows: new Map() }, problems: [problem] };
  }
}

/** How long the session took, or 0 if its times make no sense. */
export function lengthOf(record: SessionRecord): number {
  return Math.max(0, Date.parse(record.ended) - Date.parse(record.started)) || 0;
}
