import type { AgentContext } from "../agent/agent.ts";
import { Meter } from "../agent/meter.ts";
import { isDiskFull, LhaError, messageOf } from "../platform/errors.ts";
import { pruneTraces } from "../trace/prune.ts";
import { spendOf } from "../trace/spend.ts";
import { newSessionId, Trace } from "../trace/trace.ts";
import { crashesInARow } from "./crashes.ts";
import type { Job, Outcome } from "./job.ts";
import { landFailure, landSpend } from "./landing/unfinished.ts";
import type { Services } from "./services.ts";
import { openSite, type Site } from "./site.ts";

export interface Session extends Site {
  id: string;
  job: Job;
  trace: Trace;
  context: AgentContext;
}

const MOST_CRASHES = 5;

/**
 * Runs a job as a session: a new one, or the interrupted one that `id` names. What stops it early is thrown, once
 * the spend is committed; the session then stays open, and the next command resumes it.
 */
export async function runSession(
  services: Services,
  { job, id = newSessionId() }: { job: Job; id?: string },
  work: (session: Session) => Promise<Outcome>,
): Promise<Outcome> {
  const session = await openSession(services, job, id);
  const { trace } = session;
  try {
    const outcome =
      crashesInARow(trace.events) >= MOST_CRASHES
        ? await landFailure(session, `lha died ${MOST_CRASHES} times in a row at the same point of this session.`)
        : await work(session);
    const { kind, message, commit } = outcome;
    trace.emit({ type: "session_finished", outcome: kind, message, commit, cost_usd: spendOf(trace.events).cost_usd });
    pruneTraces(services.tracesDir, session.config.traces_mb);
    await services.memory.syncBriefly();
    return outcome;
  } catch (thrown) {
    const error: unknown = services.stop.now.aborted ? services.stop.now.reason : thrown;
    if (error instanceof LhaError || isDiskFull(error))
      trace.emit({ type: "session_paused", reason: messageOf(error) });
    await landSpend(session, messageOf(error)).catch((fault: unknown) => {
      services.notify({ type: "warning", message: `The spend so far is not committed yet: ${messageOf(fault)}` });
    });
    throw error;
  }
}

async function openSession(services: Services, job: Job, id: string): Promise<Session> {
  const { model, stop, spending } = services;
  const site = await openSite(services, job.slot);
  const trace: Trace = new Trace(services.tracesDir, id, {
    secrets: site.secrets,
    listener(event) {
      if (event.type === "reply") spending.countTrace(id, trace.events);
      services.options.listener(event);
    },
  });
  trace.reserveRoom();
  announce(trace, job);
  const meter = new Meter(trace, site.config.limits, () => spending.total(id));
  const context = { trace, model, meter, stop, contextTokens: site.config.context_tokens };
  return { ...site, id, job, trace, emit: trace.emit, context };
}

function announce(trace: Trace, job: Job): void {
  const { kind, title, role, base } = job;
  const feature = job.feature?.id;
  if (trace.saved("job")) {
    trace.emit({ type: "session_resumed", title, feature, role, spend: spendOf(trace.events) });
  } else {
    trace.emit({ type: "session_started", kind, title, feature, role, base });
    trace.save("job", job);
  }
}
