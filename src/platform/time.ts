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

const loading = { count: 0, since: 0, totalMs: 0 };

/** For a library that lha loads in the middle of a check. That holds up the whole process, and is not the app's time. */
export async function offTheClock<T>(load: () => Promise<T>): Promise<T> {
  if (loading.count++ === 0) loading.since = performance.now();
  try {
    return await load();
  } finally {
    if (--loading.count === 0) loading.totalMs += performance.now() - loading.since;
  }
}

/** Milliseconds on the clock that a check's steps wait by. It stands still during `offTheClock`. */
export function stepClockMs(): number {
  return (loading.count > 0 ? loading.since : performance.now()) - loading.totalMs;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+) ?(?:Z|([+-]\d\d)(?::?(\d\d))?)?)?$/i;

export const NOT_A_TIME = 'must be a date or a time from 1971 on, such as "2030-01-31T09:00:00Z"';

/** An ISO date or time, in milliseconds since 1970. With no zone it is UTC, so that it means the same on every machine. */
export function timeOf(iso: string): number | undefined {
  const [, day, time = "00:00", hours = "+00", minutes = "00"] = ISO_TIME.exec(iso) ?? [];
  const ms = Date.parse(`${day}T${time}${hours}:${minutes}`);
  // JavaScript takes 30 February for a day in March.
  return ms >= Date.UTC(1971) && new Date(`${day}`).toISOString().startsWith(`${day}`) ? ms : undefined;
}

/** A zone's name as a browser wants it, which is `UTC` and not `utc`. Throws if there is no such zone. */
export function timeZoneOf(name: string): string {
  return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
}
