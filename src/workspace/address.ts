import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LhaError } from "../platform/errors.ts";
import { type Lock, tryLock } from "../platform/lock.ts";
import { targetOf, withoutBrackets } from "./network/allow.ts";
import type { Network } from "./network/network.ts";
import { isListening, type Ports } from "./ports.ts";

/** Where an instance answers: at `app.url`, or else on its own port. Nothing else may be checked in its place. */
export class AppAddress {
  /** Of an app on PORT: as it answered at its last start. */
  #scheme: "http" | "https" = "http";
  #lock: Lock | undefined;

  /** Locks on fixed ports lie in `lockFolder`. */
  constructor(
    readonly fixed: string | undefined,
    readonly ports: Ports,
    readonly network: Network | undefined,
    readonly lockFolder: string,
  ) {}

  get origin(): string {
    return this.fixed ? new URL(this.fixed).origin : `${this.#scheme}://localhost:${this.ports.app}`;
  }

  /** To be called once the app turns out to speak TLS. `app.url` says that beforehand. */
  get onSecure(): (() => void) | undefined {
    if (this.fixed) return undefined;
    return () => {
      this.#scheme = "https";
    };
  }

  /** Comes before a start. Gives false if something of the last start still answers. */
  async claim(): Promise<boolean> {
    this.#scheme = "http";
    if (!this.fixed || this.network?.hasOwnLoopback) return !(await this.#answers());
    // Another lha's app may be installing, and not listen yet.
    const lock = await tryLock(join(this.lockFolder, `port-${new URL(this.fixed).port}`));
    if ("release" in lock) {
      if (!(await this.#answers())) {
        this.#lock = lock;
        return true;
      }
      lock.release();
    }
    const owner = "owner" in lock ? `: the app of lha, process ${lock.owner.pid}` : "";
    throw new LhaError(
      `something already answers on ${this.origin} (app.url)${owner}`,
      "Stop it, or let init.sh use $PORT and remove app.url from .lha/config.json.",
    );
  }

  /** Without a sandbox, nothing tells when the last of the killed processes has closed its socket. */
  async untilSilent(): Promise<void> {
    for (let tries = 0; tries < 100 && (await this.#answers()); tries++) await sleep(20);
  }

  release(): void {
    this.#lock?.release();
    this.#lock = undefined;
  }

  async #answers(): Promise<boolean> {
    const target = targetOf(new URL(this.origin));
    if (!this.network) return isListening(withoutBrackets(target.host), target.port);
    return Boolean((await this.network.connect(target).catch(() => undefined))?.destroy());
  }
}
