import { lstatSync, readFileSync } from "node:fs";
import { imageFile } from "../../trace/read.ts";
import { type Html, html } from "./html.ts";

const IMAGE_NAME = /^[\w-]+\.(png|jpg)$/;
const SESSION_NAME = /^[\w-]+$/;
/** Of the pictures in a file, before base64. Those that are drawn first get the room. */
const EMBEDDED_BYTES = 9e6;
const LEFT_OUT = html`<p class="note">Left out to keep this file small. <code>lha ui</code> shows it.</p>`;

/** The images beside the traces: embedded for a file, by address when served. */
export class Pictures {
  readonly #dir: string;
  readonly #embed: boolean;
  readonly #embedded = new Set<string>();
  #room = EMBEDDED_BYTES;

  constructor(tracesDir: string, embed: boolean) {
    this.#dir = tracesDir;
    this.#embed = embed;
  }

  /** A picture that can be enlarged. A file holds each once, and its script fills in the repeats. */
  show(session: string, file: string, alt: string): Html {
    if (!this.has(session, file)) return html`<p class="note">The picture is no longer kept.</p>`;
    const key = `${session}/${file}`;
    const isRepeat = this.#embedded.has(key);
    const src = !isRepeat && this.sourceOf(session, file);
    if (!src && !isRepeat) return LEFT_OUT;
    if (this.#embed) this.#embedded.add(key);
    return html`<button type="button" class="shot" title="Enlarge">
      <img loading="lazy" data-picture="${key}" ${src && html`src="${src}"`} alt="${alt}"></button>`;
  }

  /** Nothing, if a file has no room for it. */
  sourceOf(session: string, file: string): string | undefined {
    if (!this.#embed) return `images/${session}/${file}`;
    const image = this.#sizeOf(session, file) <= this.#room ? this.read(session, file) : undefined;
    this.#room -= image?.bytes.length ?? 0;
    return image && `data:${image.type};base64,${image.bytes.toString("base64")}`;
  }

  /** How much of a page is pictures so far, in characters. */
  get embeddedLength(): number {
    return ((EMBEDDED_BYTES - this.#room) * 4) / 3;
  }

  has(session: string, file: string): boolean {
    return this.#sizeOf(session, file) > 0;
  }

  read(session: string, file: string): { type: string; bytes: Buffer } | undefined {
    if (!this.has(session, file)) return undefined;
    const bytes = readFileSync(imageFile(this.#dir, session, file));
    return { type: file.endsWith(".jpg") ? "image/jpeg" : "image/png", bytes };
  }

  #sizeOf(session: string, file: string): number {
    if (!SESSION_NAME.test(session) || !IMAGE_NAME.test(file)) return 0;
    const stats = lstatSync(imageFile(this.#dir, session, file), { throwIfNoEntry: false });
    return stats?.isFile() ? stats.size : 0;
  }
}
