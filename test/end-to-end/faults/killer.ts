import { createHash } from "node:crypto";
import { createInterface } from "node:readline";
import type { lha } from "../../support/lha.ts";
import { descendantsOf, type Process } from "../../support/processes.ts";

export type Random = () => number;

export interface Kill {
  /** The last event before it. */
  after: string;
  inInit: boolean;
  inLanding: boolean;
  /** All that lha had started was killed with it, git included. */
  powerCut: boolean;
  orphans: Process[];
}

export function seeded(seed: number): Random {
  let count = 0;
  return () => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
}

/**
 * Kills `lha --json` at a random instant: after a random event, at a random point of the pause that followed that kind
 * of event the last time. So the kills reach every part of a session, however fast or busy the machine is.
 */
export class Killer {
  readonly #random: Random;
  readonly #pauses = new Map<string, number>();
  #inInit = true;

  constructor(random: Random) {
    this.#random = random;
  }

  /** With `needsProgress`, events count only from the end of the next replay. Gives nothing if lha ended by itself. */
  async strike(child: ReturnType<typeof lha>, needsProgress: boolean): Promise<Kill | undefined> {
    const [aim, share, powerCut] = [this.#random(), this.#random(), this.#random() < 0.25];
    // An init has few events, and would be over after a kill or two.
    const reach = this.#inInit ? 8 : 20;
    let countdown = Math.max(0, Math.floor(needsProgress ? aim * 30 - 15 : aim * reach - 2));
    let counting = !needsProgress;
    let inLanding = false;
    let last = { label: "start", at: performance.now() };
    let timer: NodeJS.Timeout | undefined;
    let kill: Kill | undefined;

    const fire = () => {
      if (!child.kill("SIGSTOP")) return;
      kill = {
        after: last.label,
        inInit: this.#inInit,
        inLanding,
        powerCut,
        orphans: descendantsOf(child.pid as number),
      };
      child.kill("SIGKILL");
      if (powerCut) for (const { pid } of kill.orphans) killIfRunning(pid);
    };
    const count = () => {
      if (counting && countdown-- === 0) timer = setTimeout(fire, share * (this.#pauses.get(last.label) ?? 300));
    };
    count();
    createInterface(child.stdout).on("line", (line) => {
      if (kill) return;
      const event = JSON.parse(line);
      this.#pauses.set(last.label, performance.now() - last.at);
      last = { label: `${event.type} ${event.name ?? ""}`.trim(), at: performance.now() };
      if (event.type === "session_started") this.#inInit = event.kind === "init";
      inLanding = last.label === "phase Landing" || (inLanding && event.type !== "session_finished");
      counting ||=
        last.label === "gate_rule What passed still passes" || (this.#inInit && event.type === "gate_finished");
      count();
    });
    const { signal } = await child;
    clearTimeout(timer);
    return signal === "SIGKILL" ? kill : undefined;
  }
}

function killIfRunning(pid: number) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It ended with its parent.
  }
}
