import { readSuite } from "../checks/suite.ts";
import { buildOf } from "../gate/builds.ts";
import { judgeStack } from "../gate/gate.ts";
import { isLong, replayMs } from "../gate/regressions.ts";
import { criteriaOf, isComplete } from "../gate/verdict.ts";
import type { Conflict } from "../landing/land.ts";
import type { Ticket } from "../landing/queue.ts";
import { resolveCommit } from "../platform/git.ts";
import { codeFingerprint, fingerprint } from "../repo/state.ts";
import { isStackable, type Outcome } from "../session/job.ts";
import type { Offer } from "../session/session.ts";
import { copyCommit } from "../workspace/clone.ts";
import type { OpenSession } from "./open-session.ts";
import type { Runtime } from "./runtime.ts";
import type { Seat } from "./seats.ts";

/** Hands a session's work to the merge queue. While it only waits for a long replay, its seat is free. */
export function landInTurn(runtime: Runtime, open: OpenSession, offer: Offer): Promise<Outcome | Conflict> {
  const { repository, workspace, trace, seat, job } = open;
  return open.meter.offTheClock(async () => {
    const { candidate, verdict } = offer;
    const { commit } = candidate;
    if (!(await resolveCommit(repository, commit))) await copyCommit(workspace.work.repo, repository, commit);
    const { config, passing } = criteriaOf(open.files, candidate, job.demoted);
    const runner = await open.runner(config);
    const build =
      verdict?.deferred && (await buildOf(repository, commit, { runner, config, suite: readSuite(open.files) }));
    const waitMs = build ? replayMs(build, passing) : 0;
    const freeSeat = isLong(waitMs, config) && isStackable(job) ? seat : undefined;
    const ticket = ticketOf(runtime, open, { offer, replayMs: waitMs }, freeSeat);

    await seat?.queueUp();
    if (freeSeat?.hasCompany()) freeSeat.leave();
    trace.emit({ type: "phase", name: "Landing" });
    const result = await runtime.queue.land(ticket);
    if (result.kind === "passed" || result.kind === "done") {
      const code = await codeFingerprint(repository, result.commit);
      await runner.workspace.builds.saveInstall({ code, app: config.app });
    }
    return result;
  });
}

function ticketOf(
  { stop, verified, fleet }: Runtime,
  open: OpenSession,
  work: Pick<Ticket, "offer" | "replayMs">,
  freeSeat: Seat | undefined,
): Ticket {
  const { repository, workspace, trace, seat, report } = open;
  return {
    ...{ ...work, repository, report, checkout: workspace.gate, notify: trace.emit },
    judge: (submission) => open.judge(submission),
    expectsMore: (queued) => !stop.soon.aborted && (seat?.expectsMore(queued) ?? false),
    async replay(submission) {
      const result = await judgeStack(submission, await open.runner(submission.criteria.config), fleet?.shareReplay);
      if (isComplete([result])) verified.add(await fingerprint(repository, submission.candidate.commit));
      return result;
    },
    follow: (replaying, preview) =>
      open.traced(async (onRule) => {
        freeSeat?.leave(await preview());
        const result = await replaying;
        if (!result.ok) freeSeat?.leave();
        onRule(result);
        return { passed: result.ok };
      }),
  };
}
