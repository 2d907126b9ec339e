import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** A file's text: UTF-8, or what its byte-order mark says. Bytes that do not fit become U+FFFD, or throw if `fatal`. */
export function decodeText(bytes: Uint8Array, options?: { fatal: boolean }): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", options).decode(bytes);
}

/** The start of `text` in at most `maxBytes` of UTF-8, ending in "…" if it was cut. */
export function clip(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  if (maxBytes < 3) return "";
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - 3));
  return `${text.slice(0, read)}…`;
}

/** The end of `text` in at most `maxBytes` of UTF-8, starting with "…" if it was cut. */
export function clipStart(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= maxBytes) return text;
  if (maxBytes < 3) return "";
  const tail = bytes.subarray(bytes.length - (maxBytes - 3));
  return `…${tail.toString().replace(/^\uFFFD+/, "")}`;
}

/** `text` without the control characters that could steer a terminal. Tabs and line feeds stay. */
export function printable(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu, "");
}

export function oneLine(text: string, maxBytes = 200): string {
  return clip(printable(text).replace(/\s+/g, " ").trim(), maxBytes);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(2)}`;
}

/** `text` as one word of a shell command, quoted unless it is plain. */
export function shellWord(text: string): string {
  return /^[\p{L}\p{N}_./-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** As a part of a regular expression that matches just this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
