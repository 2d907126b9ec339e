import { readProject } from "../project/project.ts";
import { assertBudget } from "../project/spending.ts";
import { statusOf } from "../project/state.ts";
import { withBranch } from "../repo/transaction.ts";
import { getBearings } from "./bearings.ts";
import { chooseTask, landingTask, type Wish } from "./choose-task.ts";
import type { Job } from "./job.ts";
import type { Services } from "./services.ts";
import { openSite } from "./site.ts";

/** What a new session should do beside the `busy` ones, or nothing if there is no such work now. */
export async function nextJob(services: Services, busy: readonly Job[], wish: Wish = {}): Promise<Job | undefined> {
  const { repository, spending } = services;
  const { base, project } = await withBranch(repository, async (base) => ({
    base,
    project: readProject(repository.dir),
  }));
  const status = statusOf(project);
  if (base === undefined || (status.stopped && !wish.specialist)) return undefined;
  const slot = freeSlot(busy);
  const isFree = ({ id }: { id: string }): boolean => !busy.some((job) => job.feature?.id === id);

  const landing = wish.specialist ? undefined : await landingTask(services, status);
  if (landing) return { ...landing, slot, base, demoted: [] };
  if (status.waiting.some(({ kind }) => kind === "startup")) return undefined;
  if (busy.length > 0 && !wish.specialist && !status.queue.some(isFree)) return undefined;

  spending.countRecords(project.records);
  const site = await openSite(services, slot);
  if (status.queue.length > 0) assertBudget(spending.total(), site.config.limits);
  const [bearings] = await Promise.all([getBearings(site, project, status, base), services.memory.syncBriefly()]);
  const task = chooseTask(project, status, bearings, wish, isFree);
  // Parallel sessions would each land the same demotions, or the same repair.
  if (!task || (busy.length > 0 && !wish.specialist && worksAlone({ ...task, ...bearings }))) return undefined;
  assertBudget(spending.total(), site.config.limits);
  if (site.config.app !== false) await services.browser.ready();
  return { ...task, slot, base, demoted: bearings.demoted, review: services.options.review };
}

/** Whether a job must have the project to itself. */
export function worksAlone({ kind, demoted }: Pick<Job, "kind" | "demoted">): boolean {
  return kind === "startup" || kind === "specialist" || demoted.length > 0;
}

/** Slot 0 is kept for `lha add`, which works beside a run. */
function freeSlot(busy: readonly Job[]): number {
  let slot = 1;
  while (busy.some((job) => job.slot === slot)) slot++;
  return slot;
}
