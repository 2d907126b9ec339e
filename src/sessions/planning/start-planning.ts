import { LhaError } from "../../platform/errors.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import { readRecords } from "../../project/records.ts";
import { assertBudget } from "../../project/spending.ts";
import { withBranch } from "../../repo/transaction.ts";
import type { Job, Outcome } from "../job.ts";
import { landSpend } from "../landing/unfinished.ts";
import { findOpenSessions } from "../open-sessions.ts";
import type { Services } from "../services.ts";
import { runSession, type Session } from "../session.ts";

/** Resumes the interrupted session for the same request, or for none. A different request takes its place. */
export async function startPlanning(
  services: Services,
  task: Omit<Job, "base" | "demoted">,
  work: (session: Session) => Promise<Outcome>,
): Promise<Outcome> {
  const { repository, settings, spending } = services;
  const request = maskSecrets(task.request, settings.secrets);
  const [open] = await withBranch(repository, async () =>
    findOpenSessions(services, readRecords(repository.dir), ({ kind }) => kind === task.kind),
  );
  if (open && (!request || open.job.request?.text === request.text)) return runSession(services, open, work);
  if (!request) throw noPrompt();
  if (open) await runSession(services, open, abandon);
  assertBudget(spending.total(), services.config().limits);
  const base = await withBranch(repository, async (tip) => tip);
  return runSession(services, { job: { ...task, request, base, demoted: [] } }, work);
}

export function noPrompt(): LhaError {
  return new LhaError(
    "no prompt was given",
    'Say what to build, as in: lha init "build a chat app", or use --spec FILE.',
  );
}

async function abandon(session: Session): Promise<Outcome> {
  const message = "A new request took this session's place.";
  await landSpend(session, message);
  return { kind: "interrupted", message };
}
