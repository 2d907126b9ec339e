export interface CheckResult {
  id: string;
  /** `error`: the check could not run, which says nothing about the feature. */
  result: "pass" | "fail" | "error";
  /** The check's step that failed, from 1. A failure in the setup flow has none. */
  step?: number;
  message: string;
  ms: number;
  warning?: string;
  /** How it failed on an instance that it shared, if this is its result on one of its own. */
  retried?: string;
  /** The paths that its pages asked the app for. */
  touched?: string[];
  /** Console errors, failed requests, what the page holds and the app's last log lines. */
  evidence?: string;
  /** A PNG. */
  screenshot?: Uint8Array;
  /** The user whose page that shows. */
  user?: string;
  /** `user` is the one whose page it shows. */
  looks: { claim: string; image: Uint8Array; user?: string }[];
}

/** The app did not do what a step asked. Anything else that a step throws means that the check could not run. */
export class StepFailure extends Error {}
