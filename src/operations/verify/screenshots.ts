import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../platform/errors.ts";
import { timeStamp } from "../../platform/time.ts";
import { FILES, fileNameOf } from "../../project/layout.ts";
import type { Notify } from "../../trace/events.ts";

const KEPT_RUNS = 5;

/** Where one `lha verify` keeps the screenshots of its failures. It is made for the first of them. */
export class ScreenshotFolder {
  readonly #runs: string;
  readonly #notify: Notify;
  #folder: string | undefined;

  constructor(projectDir: string, notify: Notify) {
    this.#runs = join(projectDir, FILES.local, "verify");
    this.#notify = notify;
  }

  /** Gives the file's path. A project that cannot be written to still gets its results. */
  save(id: string, image: Uint8Array): string | undefined {
    try {
      this.#folder ??= this.#open();
      const path = join(this.#folder, fileNameOf(id).replace(/json$/, "png"));
      writeFileSync(path, image);
      return path;
    } catch (error) {
      this.#notify({ type: "warning", message: `the screenshot of ${id} was not saved: ${messageOf(error)}` });
      return undefined;
    }
  }

  #open(): string {
    mkdirSync(this.#runs, { recursive: true });
    writeFileSync(join(this.#runs, ".gitignore"), "*\n");
    const earlier = readdirSync(this.#runs).filter((name) => /^\d/.test(name));
    for (const name of earlier.sort().slice(0, 1 - KEPT_RUNS)) {
      rmSync(join(this.#runs, name), { recursive: true, force: true });
    }
    return mkdtempSync(join(this.#runs, `${timeStamp()}-`));
  }
}
