import type { Feature } from "../project/plan/plan.ts";
import type { SessionRecord } from "../project/records.ts";
import type { SessionKind } from "../trace/events.ts";

export type Demotion = NonNullable<SessionRecord["demoted"]>[number];

/** What a session is to do. It is saved in the trace, so that a resume does the same. */
export interface Job {
  kind: SessionKind;
  title: string;
  role: string;
  /** The workspace that it uses. */
  slot: number;
  /** The commit that it starts from. A new project has none. */
  base?: string;
  feature?: Assignment;
  /** Features that were found broken on `base`. The demotions land with this session's record. */
  demoted: Demotion[];
  /** The evidence of what a repair must mend. */
  trouble?: string;
  /** Of `init` and `add`: the user's words, and how many features they asked for. */
  request?: { text: string; features?: number };
  /** Verified work that only has to land. */
  waiting?: { branch: string; summary: string };
  /** Whether the result waits on a branch for a person. */
  review?: boolean;
}

/** A feature as it stood when the session began. */
export interface Assignment extends Feature {
  wording: string;
  claimed: boolean;
  /** Its stored check can change only by an amendment. */
  locked: boolean;
  /** How many splits lie above it. */
  depth: number;
  /** Of a repair: the commits that people made since the feature last passed. */
  brokenBy: string[];
}

/** How a session ended. `message` is one sentence for a person. */
export interface Outcome {
  kind: SessionRecord["outcome"];
  message: string;
  commit?: string;
  /** Of waiting work: the user's uncommitted files that it would overwrite. */
  edited?: string[];
}
