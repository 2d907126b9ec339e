// A clock that runs on from wherever it is put. Timers stay the browser's own, and are only brought forward, so a page
// behaves as it does without lha until the clock is moved.

interface Timer {
  run(): void;
  /** By the moved `performance.now()`. */
  due: number;
  /** Of an interval. */
  period: number | undefined;
  /** The browser's timer that stands for it just now. */
  handle: number;
}

/** Keeps a timer that sets itself again at once from holding up the jump for ever. */
const MOST_TICKS = 20_000;
const LEAST_PERIOD_MS = 4;

/** Gives the means to move the clock. With `everyTick` off, each timer that falls due fires once, as after a sleep. */
export function installClock(startOffsetMs: number): (offsetMs: number, everyTick: boolean) => Promise<void> {
  let offset = startOffsetMs;
  let skipped = 0;
  const realNow = Date.now;
  const realElapsed = performance.now.bind(performance);
  const elapsed = (): number => realElapsed() + skipped;
  replaceDates(() => realNow() + Math.round(offset));
  if ("document" in globalThis) redateCookies();
  performance.now = elapsed;
  const realFrame = globalThis.requestAnimationFrame;
  if (realFrame) globalThis.requestAnimationFrame = (draw) => realFrame((time) => draw(time + skipped));
  const timers = replaceTimers(elapsed);

  const pass = (ms: number): void => {
    offset += ms;
    skipped += ms;
  };
  return async (goal, everyTick) => {
    for (let ticks = 0; everyTick && ticks < MOST_TICKS; ticks++) {
      const [next] = timers.dueBy(elapsed() + goal - offset);
      if (!next || offset >= goal) break;
      pass(Math.max(0, next.due - elapsed()));
      timers.fire(next);
      await nextTask();
    }
    pass(Math.max(0, goal - offset));
    offset = goal;
    for (const timer of timers.dueBy(elapsed())) timers.fire(timer);
    timers.rearm();
  };
}

function replaceDates(now: () => number): void {
  const RealDate = Date;
  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
  });
  RealDate.prototype.constructor = Date;

  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const boundFormat = Object.getOwnPropertyDescriptor(formats, "format")?.get;
  formats.formatToParts = function (date = now()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formats, "format", {
    get() {
      return (date = now()) => boundFormat?.call(this)(date);
    },
  });

  const temporal = Reflect.get(globalThis, "Temporal");
  if (!temporal) return;
  const instant = () => temporal.Instant.fromEpochMilliseconds(now());
  const zoned = (zone = temporal.Now.timeZoneId()) => instant().toZonedDateTimeISO(zone);
  Object.assign(temporal.Now, {
    instant,
    zonedDateTimeISO: zoned,
    plainDateTimeISO: (zone?: string) => zoned(zone).toPlainDateTime(),
    plainDateISO: (zone?: string) => zoned(zone).toPlainDate(),
    plainTimeISO: (zone?: string) => zoned(zone).toPlainTime(),
  });
}

/** The browser would hold a cookie's date against the real time. An age, which outranks a date, needs no clock. */
function redateCookies(): void {
  const write = Object.getOwnPropertyDescriptor(Document.prototype, "cookie")?.set;
  Object.defineProperty(Document.prototype, "cookie", {
    set(cookie: string) {
      const leftMs = Date.parse(/;\s*expires\s*=([^;]+)/i.exec(cookie)?.[1] ?? "") - Date.now();
      const stays = Number.isNaN(leftMs) || /;\s*max-age\s*=/i.test(cookie);
      write?.call(this, stays ? cookie : `${cookie}; max-age=${Math.ceil(leftMs / 1000)}`);
    },
  });
}

function replaceTimers(elapsed: () => number) {
  const real = { set: setTimeout.bind(globalThis) as Window["setTimeout"], clear: clearTimeout.bind(globalThis) };
  const byId = new Map<number, Timer>();
  const ids = new WeakMap<Timer, number>();

  const arm = (timer: Timer): void => {
    real.clear(timer.handle);
    timer.handle = real.set(() => fire(timer), Math.ceil(timer.due - elapsed()));
  };
  const clear = (id = 0): void => {
    real.clear(byId.get(id)?.handle ?? id);
    byId.delete(id);
  };
  const fire = (timer: Timer): void => {
    const id = ids.get(timer) ?? 0;
    if (!byId.has(id)) return;
    if (timer.period === undefined) clear(id);
    else {
      // An interval keeps its beat, unless it has missed one.
      timer.due = timer.due + timer.period > elapsed() ? timer.due + timer.period : elapsed() + timer.period;
      arm(timer);
    }
    try {
      timer.run();
    } catch (error) {
      reportError(error);
    }
  };
  const setter =
    (repeats: boolean) =>
    (handler: TimerHandler, ms = 0, ...args: unknown[]): number => {
      if (typeof handler !== "function") return real.set(handler, ms);
      // A delay wraps at 32 bits, as the browser's does: a timer of 30 days fires at once.
      const delay = Math.max(0, ms | 0);
      const period = repeats ? Math.max(delay, LEAST_PERIOD_MS) : undefined;
      const timer: Timer = { run: () => handler.apply(globalThis, args), due: elapsed() + delay, period, handle: 0 };
      timer.handle = real.set(() => fire(timer), delay);
      byId.set(timer.handle, timer);
      ids.set(timer, timer.handle);
      return timer.handle;
    };
  Object.assign(globalThis, {
    setTimeout: setter(false),
    setInterval: setter(true),
    clearTimeout: clear,
    clearInterval: clear,
  });
  return {
    fire,
    dueBy: (time: number): Timer[] => [...byId.values()].filter(({ due }) => due <= time).sort((a, b) => a.due - b.due),
    rearm: (): void => byId.forEach(arm),
  };
}

/** Frameworks draw, and set their next timer, in a task of their own. */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}
