import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";

/** What starting Milvus or an embedder needs. */
export interface BackendContext {
  settings: Settings;
  notify: Notify;
  /** Ends an installation or a download. */
  signal: AbortSignal;
  /** A person asked, so an installation that failed lately is tried again at once. */
  insist: boolean;
}
