const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `setTimeout` for a delay from a setting. Beyond 24 days, Node's own would fire at once. */
export function after(ms: number, work: () => void): NodeJS.Timeout {
  return setTimeout(work, Math.min(Math.max(ms, 1), LONGEST_TIMER_MS));
}

/** The present second for a file's name, such as 20260301T140500. */
export function timeStamp(): string {
  return new Date().toISOString().replace(/[-:]|\..*/g, "");
}
