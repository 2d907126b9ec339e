import { Exit, LhaError } from "../platform/errors.ts";
import { oneLine, plural } from "../platform/text.ts";
import { readProject } from "../project/project.ts";
import { readRecords } from "../project/records.ts";
import { statusOf } from "../project/state.ts";
import { uncommittedPaths } from "../repo/repository.ts";
import { withBranch } from "../repo/transaction.ts";
import type { Wish } from "./choose-task.ts";
import type { Job, Outcome } from "./job.ts";
import { landWaiting } from "./landing/waiting.ts";
import { nextJob } from "./next-job.ts";
import { findOpenSessions, type OpenSession } from "./open-sessions.ts";
import type { Services } from "./services.ts";
import { runSession } from "./session.ts";
import { workSession } from "./work/work-session.ts";

/** One session: the interrupted one if there is one, else the next. Nothing if no work is left. */
export async function codeOnce(services: Services, wish: Wish): Promise<Outcome | undefined> {
  const open = await interruptedSessions(services);
  const resumed = open.find(({ job }) => !wish.specialist || job.role === wish.specialist);
  if (resumed) {
    if (wish.feature && wish.feature !== resumed.job.feature?.id) {
      services.notify({ type: "warning", message: `An interrupted session comes before ${wish.feature}.` });
    }
    return runJob(services, resumed);
  }
  if (wish.feature) assertWorkable(services, wish.feature);
  const job = await nextJob(
    services,
    open.map(({ job }) => job),
    wish,
  );
  if (!job) return undefined;
  await warnOfUncommitted(services);
  return runJob(services, { job });
}

export function runJob(services: Services, start: { job: Job; id?: string }): Promise<Outcome> {
  return runSession(services, start, start.job.waiting ? landWaiting : workSession);
}

/** Read under the branch's lock, which first completes a landing that was killed halfway. */
export function interruptedSessions(services: Services): Promise<OpenSession[]> {
  const { repository } = services;
  const isOurs = ({ kind }: Job): boolean => kind !== "init" && kind !== "add";
  return withBranch(repository, async () => findOpenSessions(services, readRecords(repository.dir), isOurs));
}

export async function warnOfUncommitted({ repository, notify }: Services): Promise<void> {
  const paths = await uncommittedPaths(repository);
  if (paths.length === 0) return;
  const message = `Sessions do not see your ${plural(paths.length, "uncommitted change")}: ${oneLine(paths.join(", "))}`;
  notify({ type: "warning", message });
}

function assertWorkable({ repository }: Services, id: string): void {
  const { features, queue } = statusOf(readProject(repository.dir));
  const feature = features.find((one) => one.id === id);
  if (!feature) throw new LhaError(`no feature has the id "${id}"`, "`lha status --json` lists them.");
  if (feature.state === "passing" || feature.state === "waiting" || queue.includes(feature)) return;
  if (feature.state === "blocked" || feature.state === "skipped") {
    throw new LhaError(`${id} is ${feature.state}`, `To open it again: lha feature retry ${id}`, Exit.needsPerson);
  }
  const unmet = feature.depends_on.filter((other) => !features.some((one) => one.id === other && one.passes));
  throw new LhaError(`${id} depends on ${unmet.join(", ")}`, "Build that first: lha code", Exit.needsPerson);
}
