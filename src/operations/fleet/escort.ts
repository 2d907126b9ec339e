import { pause, type Stop } from "../../agent/stop.ts";
import { type Checkpoints, Superseded } from "../../fleet/checkpoints.ts";
import { type Cost, NO_COST, type Step } from "../../fleet/protocol.ts";
import { LhaError } from "../../platform/errors.ts";
import { Spending } from "../../project/spending.ts";
import { ADVISED, START } from "../../session/checkpoints.ts";
import { offerSchema } from "../../session/session.ts";
import { baseOf } from "../../session/workspace.ts";
import type { TraceEvent } from "../../trace/events.ts";
import { readCheckpoint, readTrace } from "../../trace/read.ts";
import { addSpend, type Spend, spendOf } from "../../trace/spend.ts";
import { copyCommit } from "../../workspace/clone.ts";
import type { SessionAtWork } from "../runtime.ts";
import { HandOver } from "../seats.ts";
import type { Host } from "./site.ts";

const RETRY_MS = 1000;
const SAVE_MS = 1000;

/** Counts what the workflow says that the rest of the fleet has spent. */
class FleetSpending extends Spending {
  elsewhere = NO_COST;

  override total(exceptSession?: string): Spend {
    const known = super.total(exceptSession);
    const larger = (field: keyof Cost): number => Math.max(known[field], this.elsewhere[field]);
    return { ...known, cost_usd: larger("cost_usd"), unpriced_tokens: larger("unpriced_tokens") };
  }
}

/** Goes with a session on a worker: keeps the remote and the workflow up to date, and asks leave for each request. */
export class Escort {
  readonly spending = new FleetSpending();
  readonly #asking = new Set<string>();
  #spend: Spend;
  #ranCommand = false;
  #saving: NodeJS.Timeout | undefined;
  #reporting: Promise<unknown> = Promise.resolve();

  /** `abort` ends the session at once. */
  constructor(
    readonly host: Host,
    readonly step: Step,
    readonly checkpoints: Checkpoints,
    readonly stop: Stop,
    readonly abort: AbortController,
  ) {
    this.#spend = spendOf(readTrace(checkpoints.tracesDir, checkpoints.id));
    this.#report();
  }

  get cost(): Cost {
    return { cost_usd: this.#spend.cost_usd, unpriced_tokens: this.#spend.unpriced_tokens };
  }

  readonly hear = (event: TraceEvent): void => {
    for (const commit of commitsNamedIn(event)) this.checkpoints.commits.add(commit);
    if (event.type === "tool_result" && event.name === "bash") this.#ranCommand = true;
    if (event.type === "retry" && event.wait_ms > 0) this.#report(event.wait_ms);
    if (event.type === "reply") {
      this.#spend = addSpend(this.#spend, spendOf([event]));
      this.#report();
      // An outside agent asks no leave, so it is asked for here.
      if (this.#asking.has(event.agent)) this.#saveSoon();
      else this.#askLeave().catch((error: unknown) => this.abort.abort(error));
    }
    this.host.options.onEvent?.(event);
  };

  readonly beforeRequest = async (open: SessionAtWork, agent: string): Promise<void> => {
    this.#asking.add(agent);
    clearTimeout(this.#saving);
    if (agent === "main" && this.step.task.kind === "land") throw new HandOver("session");
    if (agent === "main" && this.#ranCommand) await this.#keepFiles(open);
    await this.#askLeave();
  };

  /** Makes the last checkpoint of this step. */
  async finish(how: "save" | "close"): Promise<void> {
    clearTimeout(this.#saving);
    await this.checkpoints[how]();
  }

  /** A reply's tools may take minutes. If they are quick, one push has both them and the reply. */
  #saveSoon(): void {
    clearTimeout(this.#saving);
    // Any other fault shows again before the next request.
    const onFault = (error: unknown): void => void (error instanceof Superseded && this.abort.abort(error));
    this.#saving = setTimeout(() => this.abort.signal.aborted || this.checkpoints.save().catch(onFault), SAVE_MS);
  }

  /** No request is made until the last reply is safe and counted. So a worker that is cut off spends nothing more. */
  async #askLeave(): Promise<void> {
    await Promise.all([this.checkpoints.save(), this.#reporting]);
    for (;;) {
      const { project, id } = this.step;
      const leave = await this.#insist(() => this.host.temporal.clearance(project, id, this.checkpoints.id));
      if (!leave.isOwn) throw new Superseded(`the run no longer has session ${this.checkpoints.id} here`);
      if (leave.pause) throw new LhaError(leave.pause.message, leave.pause.hint, leave.pause.exitCode);
      this.spending.elsewhere = leave.elsewhere;
      if (leave.notBefore <= Date.now()) return;
      await pause(Math.min(leave.notBefore - Date.now(), 10 * RETRY_MS), this.stop);
    }
  }

  /** The trace can repeat a write, but not what a command did. */
  async #keepFiles({ code, repository, trace, job }: SessionAtWork): Promise<void> {
    this.#ranCommand = false;
    const kept = await code();
    if (!kept) return;
    await copyCommit(kept.source, repository, kept.commit);
    trace.save(START, { base: baseOf(job, trace), carried: kept.commit });
  }

  #report(waitMs?: number): void {
    const { host, step, checkpoints, cost } = this;
    const progress = { step: step.id, session: checkpoints.id, worker: host.name, cost, waitMs };
    const sent = this.#insist(() => host.temporal.report(step.project, progress)).catch(() => {});
    this.#reporting = Promise.all([this.#reporting, sent]);
  }

  /** The server may be restarting. If it has forgotten this step, a heartbeat finds that out and stops the session. */
  async #insist<T>(call: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await call();
      } catch (error) {
        if (this.host.temporal.isUnknownWorkflow(error)) throw new Superseded("the run has ended");
        await pause(RETRY_MS, this.stop);
      }
    }
  }
}

/** Those that another machine will need, to go on from this event. */
function commitsNamedIn(event: TraceEvent): string[] {
  const offered = event.type === "tool_result" ? offerSchema.safeParse(event.value).data : undefined;
  const named = [
    offered?.candidate.commit,
    readCheckpoint([event], START)?.carried,
    readCheckpoint([event], ADVISED)?.pending?.commit,
  ];
  return named.flatMap((commit) => commit ?? []);
}
