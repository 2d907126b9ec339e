import { oneLine, plural } from "../platform/text.ts";
import { needsPage, outlineOf, Player, screenshotOf, section, takePageErrors } from "./play/player.ts";
import type { CheckEnvironment } from "./play/scope.ts";
import type { CheckResult } from "./result.ts";
import type { Check } from "./schema.ts";
import { checkProblem, type Flows, type PlainStep, placeSteps } from "./suite.ts";

const LOG_BYTES = 1200;
const OUTLINE_BYTES = 1500;

/** One run on the app as it is: no retry and no fresh start. `screenshot` asks for one of a pass too, at its end. */
export async function runCheck(
  id: string,
  check: Check,
  environment: CheckEnvironment,
  options: { screenshot?: boolean } = {},
): Promise<CheckResult> {
  const placed = placeSteps(check, environment.flows);
  const problem = checkProblem(check, environment.flows);
  if (problem || "problem" in placed) return { id, result: "fail", message: problem ?? "", ms: 0, looks: [] };

  const start = performance.now();
  const player = new Player({
    emptyClipboard: placed.steps.some(({ step }) => "expect" in step && step.expect === "clipboard"),
  });
  const stubs = usesStub(check, environment.flows);
  if (stubs) environment.app.stub.reset();
  try {
    const failed = await player.play(placed.steps, environment);
    const common = {
      id,
      ms: Math.round(performance.now() - start),
      looks: player.state.looks,
      user: player.current?.name,
    };
    if (!failed) {
      const screenshot = options.screenshot ? await screenshotOf(player) : undefined;
      return { ...common, result: "pass", message: `${plural(check.steps.length, "step")} passed`, screenshot };
    }
    const { hung, ...outcome } = failed;
    const evidence = [
      ...takePageErrors(player),
      section("The app's last log lines", environment.app.logs(LOG_BYTES)),
      hung ? "" : await outlineOf(player, OUTLINE_BYTES),
    ];
    const screenshot = hung ? undefined : await screenshotOf(player);
    return { ...common, ...outcome, evidence: evidence.filter(Boolean).join("\n"), screenshot };
  } finally {
    if (stubs) environment.app.stub.reset();
    await player.close();
  }
}

export interface ReplayOptions {
  concurrency: number;
  /** After so many failures, the checks that have not run are left out. */
  maxFailures?: number;
  onResult?: (result: CheckResult) => void;
}

type NamedCheck = [id: string, check: Check];

/**
 * Replays checks on one shared app, some at once. Those that would disturb others run alone, and `fresh` ones on a
 * newly started app. Any other that fails is replayed once that way. The results are in the order given.
 */
export async function replayChecks(
  checks: Map<string, Check>,
  environment: CheckEnvironment,
  options: ReplayOptions,
): Promise<CheckResult[]> {
  const replay = new Replay(environment, options);
  const entries = [...checks];
  const shared = entries.filter(([, check]) => !check.fresh);
  const alone = new Set(shared.filter(([, check]) => disturbsOthers(check, environment.flows)));
  await replay.onSharedApp(
    shared.filter((entry) => !alone.has(entry)),
    options.concurrency,
  );
  await replay.onSharedApp([...alone], 1);
  for (const entry of entries.filter(([, check]) => check.fresh)) await replay.onFreshApp(entry);
  return entries.flatMap(([id]) => replay.results.get(id) ?? []);
}

/** Whether replaying these checks will start the browser. */
export function needsBrowser(checks: Iterable<Check>, flows: Flows): boolean {
  return [...checks].some((check) => hasStep(check, flows, needsPage));
}

class Replay {
  readonly results = new Map<string, CheckResult>();
  readonly #environment: CheckEnvironment;
  readonly #options: ReplayOptions;
  #allowance: number;
  /** Why the app does not start. It is not tried again for every check. */
  #broken: string | undefined;

  constructor(environment: CheckEnvironment, options: ReplayOptions) {
    this.#environment = environment;
    this.#options = options;
    this.#allowance = options.maxFailures ?? Number.POSITIVE_INFINITY;
  }

  async onSharedApp(entries: NamedCheck[], concurrency: number): Promise<void> {
    const queue = entries.toReversed();
    while (queue.length > 0 && this.#allowance > 0) {
      if (!this.#environment.app.running) await this.#restart();
      if (this.#broken) break;
      for (const [entry, first] of await this.#runPool(queue, concurrency)) await this.onFreshApp(entry, first);
    }
    for (const [id] of this.#broken ? queue.reverse() : []) this.#record(this.#notRun(id));
  }

  /** `first` is the check's failure on the shared app, if this is its replay. */
  async onFreshApp([id, check]: NamedCheck, first?: string): Promise<void> {
    if (this.#allowance <= 0) return;
    await this.#restart();
    const result = this.#broken ? this.#notRun(id) : await runCheck(id, check, this.#environment);
    if (first && result.result === "pass") {
      result.warning = `it passed only on a newly started app with empty data. On the shared one: ${oneLine(first, 400)}`;
    }
    this.#record(result);
  }

  /** Takes checks off the queue until it is empty, the app has died, or enough have failed. Gives the failed ones. */
  async #runPool(queue: NamedCheck[], concurrency: number): Promise<[NamedCheck, string][]> {
    const failed: [NamedCheck, string][] = [];
    const work = async (): Promise<void> => {
      for (let entry = queue.pop(); entry; entry = goesOn() ? queue.pop() : undefined) {
        const result = await runCheck(...entry, this.#environment);
        if (result.result === "pass" || checkProblem(entry[1], this.#environment.flows)) this.#record(result);
        else failed.push([entry, result.message]);
      }
    };
    const goesOn = (): boolean => failed.length < this.#allowance && this.#environment.app.running;
    // Every worker has ended, and closed its pages, before an abort is passed on.
    const ends = await Promise.allSettled(Array.from({ length: concurrency }, work));
    for (const end of ends) if (end.status === "rejected") throw end.reason;
    return failed;
  }

  async #restart(): Promise<void> {
    if (this.#broken) return;
    const started = await this.#environment.app.start({ signal: this.#environment.signal });
    if (!started.ok) this.#broken = started.reason;
  }

  #notRun(id: string): CheckResult {
    return { id, result: "error", message: `the app did not start: ${this.#broken}`, ms: 0, looks: [] };
  }

  #record(result: CheckResult): void {
    this.results.set(result.id, result);
    if (result.result !== "pass" && !this.#broken) this.#allowance--;
    this.#options.onResult?.(result);
  }
}

/** There is one app, one stub and one clipboard. */
function disturbsOthers(check: Check, flows: Flows): boolean {
  const takesOver = hasStep(check, flows, (step) => {
    if ("expect" in step) return step.expect === "clipboard";
    return step.do === "restart_app" || (step.do === "press" && /\+\s*v$/i.test(step.key));
  });
  return takesOver || usesStub(check, flows);
}

/** Whether any step of the check, its flows included, passes `test`. */
function hasStep(check: Check, flows: Flows, test: (step: PlainStep) => boolean): boolean {
  const placed = placeSteps(check, flows);
  return "steps" in placed && placed.steps.some(({ step }) => test(step));
}

function usesStub(check: Check, flows: Flows): boolean {
  return hasStep(check, flows, (step) => ("do" in step ? step.do === "stub" : step.expect === "received"));
}
