import type { Env } from "../platform/settings.ts";
import type { Notify, TraceEvent } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { liveView } from "./live.ts";

/** Runs work that belongs to no session, and shows its phases, progress and warnings on stderr meanwhile. */
export async function withNotices<T>(
  env: Env,
  work: (notify: Notify, onEvent: (event: TraceEvent) => void) => Promise<T>,
): Promise<T> {
  const view = liveView({ json: false, plain: env.TERM === "dumb" });
  try {
    return await work((event) => view.listener(outsideSession(event)), view.listener);
  } finally {
    await view.close();
  }
}
