import { execFile } from "node:child_process";
import { statfsSync } from "node:fs";

/** Space that others free may hide what a command writes, but for no longer than this. */
const TRUSTED_MS = 30_000;
const SLACK_KB = 1024;

/**
 * The size of the folders that commands write to. Walking them is slow, so it follows the disk's free space, and walks
 * only when they may have passed the limit.
 */
export class DiskGauge {
  readonly #folders: string[];
  readonly #limitKb: number;
  /** Folders that are over the limit may stay so, or the command that is to clear them could not run. */
  #allowedKb: number;
  #sizeKb = 0;
  /** By anyone, since the last walk. */
  #writtenKb = 0;
  #freeKb = 0;
  #walkedAt = performance.now();
  #walk: Promise<boolean> | undefined;

  constructor(folders: string[], limitMb: number) {
    this.#folders = folders;
    this.#limitKb = limitMb * 1024;
    this.#allowedKb = this.#limitKb;
    this.note();
  }

  note(): void {
    try {
      const { bavail, bsize } = statfsSync(this.#folders[0] ?? "/");
      const freeKb = (bavail * bsize) / 1024;
      this.#writtenKb += Math.max(0, this.#freeKb - freeKb);
      this.#freeKb = freeKb;
    } catch {
      // The folder has been deleted, and takes no room.
    }
  }

  /** Whether they have grown beyond the limit. With `isLast`, a command's result waits, so it walks only for cause. */
  async isOver(isLast: boolean): Promise<boolean> {
    if (isLast && (await this.#walk)) return this.isOver(true).then(() => true);
    this.note();
    const mayBeOver = this.#sizeKb + this.#writtenKb > this.#allowedKb;
    const wasOver = isLast && this.#allowedKb > this.#limitKb;
    const isStale = !isLast && performance.now() - this.#walkedAt > TRUSTED_MS;
    if (mayBeOver || wasOver || isStale) this.#walk ??= this.#measure();
    return this.#walk ?? false;
  }

  async #measure(): Promise<boolean> {
    this.#writtenKb = 0;
    this.#sizeKb = await sizeOf(this.#folders);
    const isOver = this.#sizeKb > this.#allowedKb;
    const roomKb = isOver ? this.#sizeKb + SLACK_KB : Math.min(this.#allowedKb, this.#sizeKb + SLACK_KB);
    this.#allowedKb = this.#sizeKb > this.#limitKb ? roomKb : this.#limitKb;
    this.#walkedAt = performance.now();
    this.#walk = undefined;
    return isOver;
  }
}

/** `du` complains of files that go while it walks, and still gives the total. */
function sizeOf(folders: string[]): Promise<number> {
  return new Promise((resolve) => {
    execFile("du", ["-skc", ...folders], { env: { PATH: "/usr/bin:/bin" }, maxBuffer: 1e8 }, (_, stdout) =>
      resolve(Number(/(\d+)\s+total\s*$/.exec(stdout)?.[1] ?? 0)),
    );
  });
}
