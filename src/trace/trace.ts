import { createHash, randomBytes } from "node:crypto";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { isDiskFull } from "../platform/errors.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Emit, EventBody, ReplyBlock, TraceEvent } from "./events.ts";
import { type Checkpoint, imageFile, readCheckpoint, readTrace, TRACE_FORMAT, traceFile } from "./read.ts";

export interface TraceOptions {
  secrets: readonly string[];
  /** Hears each event once it is on disk. */
  listener: (event: TraceEvent) => void;
}

/** About the longest reply. */
const RESERVE_BYTES = 128 * 1024;

/** An id that sorts by time, and that two machines will not both choose. */
export function newSessionId(): string {
  const time = new Date().toISOString().replace(/[-:.Z]/g, "");
  return `${time.replace("T", "-")}-${randomBytes(2).toString("hex")}`;
}

/** The append-only log of one session, which is also its checkpoint. */
export class Trace {
  readonly session: string;
  /** Every event so far, those from before a resume included. */
  readonly events: TraceEvent[];
  readonly #dir: string;
  readonly #file: string;
  readonly #reserve: string;
  readonly #options: TraceOptions;
  #bytes: number;

  /** Opens the session's trace, or starts it. */
  constructor(tracesDir: string, session: string, options: TraceOptions) {
    this.session = session;
    this.events = readTrace(tracesDir, session);
    this.#dir = tracesDir;
    this.#file = traceFile(tracesDir, session);
    this.#reserve = join(tracesDir, ".reserve");
    this.#options = options;
    mkdirSync(dirname(this.#file), { recursive: true });
    this.#bytes = existsSync(this.#file) ? readFileSync(this.#file).lastIndexOf("\n") + 1 : 0;
    if (existsSync(this.#file)) truncateSync(this.#file, this.#bytes);
    if (this.#bytes === 0) this.#write({ format: TRACE_FORMAT, session });
  }

  /**
   * Writes the event before returning, with secrets masked. Conversations are rebuilt from `events`, so a model is
   * sent exactly what the trace holds.
   */
  readonly emit: Emit = (body: EventBody): void => {
    const { secrets } = this.#options;
    const safe =
      body.type === "reply"
        ? { ...body, content: body.content.map((block) => maskBlock(block, secrets)) }
        : maskSecrets(body, secrets);
    const event = { ...safe, session: this.session, t: Date.now() };
    if (body.type === "reply" || body.type === "session_paused") this.#writeFromReserve(event);
    else this.#write(event);
    this.events.push(event);
    this.#options.listener(event);
  };

  /** Sets room aside for the next reply or a pause, or throws. A full disk then shows before a reply is paid for. */
  reserveRoom(): void {
    if (statSync(this.#reserve, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
    try {
      // Random, since a file system may compress zeros away.
      writeFileSync(this.#reserve, randomBytes(RESERVE_BYTES));
    } catch (error) {
      rmSync(this.#reserve, { force: true });
      throw error;
    }
  }

  /** For text that is about to be cut: half a secret would no longer be found. */
  mask(text: string): string {
    return maskSecrets(text, this.#options.secrets);
  }

  save<T>({ key }: Checkpoint<T>, value: T): void {
    this.emit({ type: "checkpoint", key, value });
  }

  saved<T>(checkpoint: Checkpoint<T>): T | undefined {
    return readCheckpoint(this.events, checkpoint);
  }

  /** Keeps a PNG or JPEG beside the trace, and gives its name. */
  saveImage(image: Uint8Array): string {
    const name = `${createHash("sha256").update(image).digest("hex").slice(0, 16)}.${image[0] === 0xff ? "jpg" : "png"}`;
    writeFileSync(imageFile(this.#dir, this.session, name), image);
    return name;
  }

  readImage(name: string): Buffer {
    return readFileSync(imageFile(this.#dir, this.session, name));
  }

  #writeFromReserve(event: TraceEvent): void {
    try {
      this.#write(event);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      rmSync(this.#reserve, { force: true });
      this.#write(event);
    }
  }

  #write(value: object): void {
    const line = `${JSON.stringify(value)}\n`;
    try {
      appendFileSync(this.#file, line);
    } catch (error) {
      // A full disk may have taken half the line, and the next one must not be glued to it.
      if (existsSync(this.#file)) truncateSync(this.#file, this.#bytes);
      throw error;
    }
    this.#bytes += Buffer.byteLength(line);
  }
}

/** A reply stays as it came unless it holds a known secret. Thinking always does, or its signature would not hold. */
function maskBlock(block: ReplyBlock, secrets: readonly string[]): ReplyBlock {
  if (block.type.endsWith("thinking") || secrets.length === 0) return block;
  const text = JSON.stringify(block);
  const leaks = secrets.some((secret) => text.includes(JSON.stringify(secret).slice(1, -1)));
  return leaks ? maskSecrets(block, secrets) : block;
}
