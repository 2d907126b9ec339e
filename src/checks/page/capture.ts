// A page cannot take its own picture. So a call into it may answer "capture this", and is resumed with the PNG.
import { Miss } from "./tree.ts";

export interface Clip {
  x: number;
  y: number;
  width: number;
  height: number;
}

export type PageReply = { value: unknown } | { miss: string } | { invalid: string } | { capture: Clip };

let reply: (reply: PageReply) => void;
let deliverPng: (png: string) => void;

export function begin(work: () => unknown): Promise<PageReply> {
  const next = nextReply();
  (async () => work())().then(
    (value) => reply({ value }),
    (error: Error) => reply(error instanceof Miss ? { miss: error.message } : { invalid: error.message }),
  );
  return next;
}

export function resume(png: string): Promise<PageReply> {
  const next = nextReply();
  deliverPng(png);
  return next;
}

/** The pixels of a part of the window. */
export async function capture({ x, y, width, height }: Clip): Promise<Uint8ClampedArray> {
  const png = await new Promise<string>((resolve) => {
    deliverPng = resolve;
    reply({ capture: inPage({ x, y, width, height }) });
  });
  const image = await createImageBitmap(new Blob([fromBase64(png)]));
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context?.drawImage(image, 0, 0, width, height);
  return context?.getImageData(0, 0, width, height).data ?? new Uint8ClampedArray();
}

/** The browser measures a picture from the top of the page. A frame's stays as it is, for the page around it to place. */
export function inPage(clip: Clip): Clip {
  return window === top ? { ...clip, x: clip.x + scrollX, y: clip.y + scrollY } : clip;
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

function nextReply(): Promise<PageReply> {
  return new Promise((resolve) => {
    reply = resolve;
  });
}
