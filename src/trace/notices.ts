import type { EventBody, Notify, TraceEvent } from "./events.ts";

/** An event that belongs to no session, as its listeners get it. */
export function outsideSession(event: EventBody): TraceEvent {
  return { ...event, session: "", t: Date.now() };
}

/** Reports a download's bytes as progress, once for each megabyte. */
export function downloadProgress(what: string, notify: Notify): (bytes: number, total?: number) => void {
  const label = `Downloading ${what} (MB)`;
  let reported = -1;
  return (bytes, total) => {
    const done = Math.ceil(bytes / 1e6);
    if (done > reported) notify({ type: "progress", label, done, total: total ? Math.ceil(total / 1e6) : undefined });
    reported = done;
  };
}
