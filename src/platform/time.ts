const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `setTimeout` for a delay from a setting. Beyond 24 days, Node's own would fire at once. */
export function after(ms: number, work: () => void): NodeJS.Timeout {
  return setTimeout(work, Math.min(Math.max(ms, 1), LONGEST_TIMER_MS));
}

/** The present second for a file's name, such as 20260301T140500. */
export function timeStamp(): string {
  return new Date().toISOString().replace(/[-:]|\..*/g, "");
}

const TICK_MS = 1000;
/** A process that misses its ticks for this long was asleep, not busy. */
const ASLEEP_MS = 15_000;

let awake = 0;
let lastTick: number | undefined;

/** Milliseconds on a clock that stands still while the machine sleeps or the process is stopped. */
export function awakeMs(): number {
  // Whether the system's monotonic clock runs during sleep depends on the platform, so gaps are found by ticking.
  if (lastTick === undefined) setInterval(awakeMs, TICK_MS).unref();
  const now = performance.now();
  const gap = now - (lastTick ?? now);
  awake += gap > ASLEEP_MS ? TICK_MS : gap;
  lastTick = now;
  return awake;
}
