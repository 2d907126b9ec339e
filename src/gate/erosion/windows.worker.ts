import { hash } from "node:crypto";
import { parentPort } from "node:worker_threads";
import { type IMapFrame, type IToken, weak } from "@jscpd/core";
import { createTokenMapBasedOnCode, getFormatByFile } from "@jscpd/tokenizer";

/** A run of tokens that begins a line. Equal code has an equal hash, whatever its spacing and comments. */
export interface Window {
  hash: number;
  /** Lines, from 1. */
  first: number;
  last: number;
}

export interface SourceText {
  path: string;
  text: string;
}

/** jscpd's default. */
const WINDOW_TOKENS = 50;

parentPort?.on("message", (source: SourceText) => {
  try {
    parentPort?.postMessage(windowsOf(source));
  } catch {
    // One file that the tokeniser cannot take must not leave the whole project unmeasured.
    parentPort?.postMessage([]);
  }
});

function windowsOf({ path, text }: SourceText): Window[] {
  const format = getFormatByFile(path);
  if (!format) return [];
  const options = { minTokens: WINDOW_TOKENS, mode: trimAndKeep, hashFunction: (value: string) => hash("md5", value) };
  const windows: Window[] = [];
  // A page has one map for its markup, one for its scripts and one for its styles.
  for (const map of createTokenMapBasedOnCode(path, text, format, options)) {
    for (const { id, start, end } of map as Iterable<IMapFrame>) {
      if (!start.loc || !end.loc || start.loc.start.line === windows.at(-1)?.first) continue;
      windows.push({ hash: Number.parseInt(id.slice(0, 13), 16), first: start.loc.start.line, last: end.loc.end.line });
    }
  }
  return windows;
}

/** In a page's scripts and styles, jscpd leaves the spacing inside the tokens. */
function trimAndKeep(token: IToken): boolean {
  const { value, loc } = token;
  token.value = value.trim();
  if (!token.value || !weak(token)) return false;
  if (loc && token.value !== value) {
    loc.start.line += value.slice(0, value.indexOf(token.value)).split("\n").length - 1;
    loc.end.line = loc.start.line + token.value.split("\n").length - 1;
  }
  return true;
}
