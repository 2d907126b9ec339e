import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { lockOwner } from "../../platform/lock.ts";
import { FILES } from "../../project/layout.ts";

/** A file, not a signal: the run may be in another container, or inside a program that must not be signalled. */
const REQUESTS = { soon: `${FILES.local}/stop`, now: `${FILES.local}/stop-now` };
const POLL_MS = 500;

/** After the step that is under way, or at once. */
export type Urgency = keyof typeof REQUESTS;

/** Asks the run that is under way to stop, and says what will happen. */
export function requestStop(dir: string, urgency: Urgency): string {
  if (!lockOwner(join(dir, FILES.lock))) return "No run is under way, so nothing was stopped.";
  writeFileSync(join(dir, REQUESTS[urgency]), "");
  return `The run stops ${urgency === "now" ? "at once" : "after its current step"}. Its session is kept.`;
}

/** For the holder of the project's lock. A request that an earlier run left behind does not count. Gives the way to end it. */
export function watchStopRequests(dir: string, onRequest: (urgency: Urgency) => void): () => void {
  const clear = (): void => {
    for (const file of Object.values(REQUESTS)) rmSync(join(dir, file), { force: true });
  };
  const look = (): void => {
    for (const urgency of ["soon", "now"] as const) if (existsSync(join(dir, REQUESTS[urgency]))) onRequest(urgency);
  };
  clear();
  const timer = setInterval(look, POLL_MS).unref();
  return () => {
    clearInterval(timer);
    clear();
  };
}
