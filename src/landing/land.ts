import type { Submission } from "../gate/gate.ts";
import {
  type Criteria,
  criteriaOf,
  describeRejection,
  isComplete,
  type RuleResult,
  type Screenshot,
  type Verdict,
} from "../gate/verdict.ts";
import { allEnded } from "../platform/tasks.ts";
import type { Demotion } from "../project/records.ts";
import type { Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { withBranch } from "../repo/transaction.ts";
import type { Outcome } from "../session/job.ts";
import { commitProject } from "./plans.ts";
import { demotedOn } from "./records.ts";
import { type Entry, isAbout, type Preview, type Stacked, stackOn } from "./stack.ts";
import { buildLandings, commitWork, type Ground, type JudgedWork } from "./work.ts";

/** Work that does not fit on `tip`. Its session must answer. */
export interface Conflict {
  kind: "moved";
  tip: string | undefined;
  commit: string;
  reason: string;
  /** It failed the rule that its own verdict had left to the queue, so this is a rejection like any other. */
  rejected?: boolean;
  screenshots?: Screenshot[];
}

/** Applies rule 3 to a stack. */
export type Replay = (submission: Submission) => Promise<RuleResult>;

/** Candidates on top of each other, and the verdict on the first one's base and the last one's tree. */
interface Batch {
  stack: Stacked[];
  verdict: Verdict;
}

interface Tip extends Ground {
  criteria: Criteria;
  demoted: Demotion[];
}

/**
 * Lands work, one commit for each entry and one move of the branch for all, and only with a verdict on these very trees
 * under the tip's own criteria. Whatever has changed since, the work is rebased and judged again.
 *
 * The first entry always gets a result. One that gets none did not fit beside the others, and must come again.
 */
export async function land(
  repository: Repository,
  entries: readonly [Entry, ...Entry[]],
  replay: Replay,
): Promise<Map<Entry, Outcome | Conflict>> {
  const [first] = entries;
  const { candidate, verdict } = first.offer;
  let chosen: readonly Entry[] = entries;
  let batch = verdict && entries.length === 1 ? { stack: [{ entry: first, candidate, verdict }], verdict } : undefined;
  for (;;) {
    const step = await withBranch(repository, async (tip): Promise<Tip | Awaited<ReturnType<typeof commit>>> => {
      const [files, demoted] = [
        await readFilesAt(repository, tip),
        await demotedOn(repository, tip, first.report().job),
      ];
      const at = { tip, files, demoted, criteria: criteriaOf(files, candidate, demoted) };
      return batch && (await covers(repository, batch, at)) ? commit(repository, batch, at) : at;
    });
    if (Array.isArray(step)) return new Map(batch?.stack.map(({ entry }, index) => [entry, step[index] as Outcome]));
    // Only alone can work be left waiting for the user's edits.
    if (step === "overwrites") [chosen, batch] = [[first], undefined];
    // With no answer, the user committed at the same moment.
    if (step === undefined || step === "overwrites") continue;

    const conflict = (reason: string, more: Partial<Conflict> = {}): Map<Entry, Conflict> =>
      new Map([[first, { kind: "moved", tip: step.tip, commit: candidate.commit, reason, ...more }]]);
    let stack = await stackUp(repository, chosen, step);
    if (typeof stack === "string") return conflict(stack);
    // A failing stack is halved until it passes, or only the culprit is left.
    for (batch = undefined; !batch; stack = stack.slice(0, Math.ceil(stack.length / 2))) {
      const judged = await judgeAll(repository, stack, step, replay);
      if (judged.verdict.passed) [batch, chosen] = [judged, stack.map(({ entry }) => entry)];
      else if (stack.length === 1) {
        const { screenshots } = judged.verdict.rules.at(-1) ?? {};
        return conflict(describeRejection(judged.verdict), { rejected: verdict?.deferred, screenshots });
      }
    }
  }
}

function covers(repository: Repository, { stack, verdict }: Batch, { tip, criteria }: Tip): Promise<boolean> | false {
  const commit = stack.at(-1)?.candidate.commit ?? "";
  return !verdict.deferred && isAbout(repository, verdict, { base: tip, commit, criteria });
}

/** Leaves out those that do not fit on the ones before them. If the first does not fit on the tip, says why. */
async function stackUp(repository: Repository, entries: readonly Entry[], at: Tip): Promise<Stacked[] | string> {
  const stack: Stacked[] = [];
  for (const entry of entries) {
    const stacked = await stackOn(repository, entry, stack.at(-1)?.candidate.commit ?? at.tip, at.criteria);
    if (typeof stacked !== "string") stack.push(stacked);
    else if (stack.length === 0) return stacked;
  }
  return stack;
}

/** One replay, on the top of the stack, serves all. Each has met the other rules on its own commit. */
async function judgeAll(repository: Repository, stack: Stacked[], at: Tip, replay: Replay): Promise<Batch> {
  const [bottom, top] = [stack[0], stack.at(-1)] as [Stacked, Stacked];
  if (stack.length === 1 && !top.verdict.deferred) return { stack, verdict: top.verdict };

  const beneath = stack.slice(0, -1).flatMap(({ candidate }) => candidate.feature ?? []);
  const submission = {
    candidate: { ...top.candidate, base: at.tip, beneath },
    source: repository,
    criteria: at.criteria,
  };
  const work = workOf({ stack, verdict: top.verdict }, at);
  let preview: Promise<Preview> | undefined;
  const makePreview = async (): Promise<Preview> => {
    const landings = await withBranch(repository, () => buildLandings(repository, work, at));
    return {
      tip: at.tip ?? "",
      commit: landings.at(-1)?.commit ?? "",
      sessions: work.map(({ session }) => session.id),
    };
  };
  const replaying = replay(submission);
  await allEnded([replaying, ...stack.map(({ entry }) => entry.follow(replaying, () => (preview ??= makePreview())))]);
  const result = await replaying;
  const rules = [...top.verdict.rules.filter(({ rule }) => rule !== 3), result];
  const whole = { base: bottom.verdict.base, rules, passed: result.ok, deferred: false, complete: isComplete(rules) };
  return { stack, verdict: { ...top.verdict, ...whole } };
}

async function commit(repository: Repository, batch: Batch, at: Tip): Promise<Outcome[] | "overwrites" | undefined> {
  const work = workOf(batch, at);
  if (work[0]?.session.job.kind !== "init") return commitWork(repository, work, at);
  const outcome = await commitProject(repository, work[0], at);
  return outcome && [outcome];
}

/** Only the top of a stack has been seen to pass every check. */
function workOf({ stack, verdict: whole }: Batch, { demoted }: Tip): JudgedWork[] {
  return stack.map(({ entry, candidate, verdict }, index) => {
    const { job, ...session } = entry.report();
    return {
      candidate,
      verdict: index === stack.length - 1 ? whole : { ...verdict, complete: false },
      session: { ...session, job: { ...job, demoted } },
    };
  });
}
