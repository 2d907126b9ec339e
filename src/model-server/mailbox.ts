import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import writeFileAtomic from "write-file-atomic";
import { LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { assertKnownFormat, parseJson } from "../platform/json.ts";
import { parseReply } from "./reply-format.ts";

const RELAY_FORMAT = 1;
const POLL_MS = 100;

/** The reviewer has a folder of its own, so that it can be answered by someone who has not seen the work done. */
export const FOLDERS = ["main", "reviewer"] as const;
export type Folder = (typeof FOLDERS)[number];

/** One request in a relay's folder. Numbers run over both folders. */
export interface Exchange {
  number: number;
  folder: Folder;
  /** Hashes of the whole prompt, and of the system prompt and tools. */
  key: string;
  head: string;
  /** `withdrawn`: whoever asked has hung up, and may ask again. */
  state: "open" | "withdrawn" | "delivered";
}

export function label(number: number): string {
  return String(number).padStart(4, "0");
}

/** The path of one of an exchange's files, such as main/0007.reply.txt. */
export function exchangeFile(
  dir: string,
  { folder, number }: Pick<Exchange, "folder" | "number">,
  ending: string,
): string {
  return join(dir, folder, `${label(number)}.${ending}`);
}

/** Oldest first. */
export function readExchanges(dir: string): Exchange[] {
  const file = stateFile(dir);
  if (!existsSync(file)) return [];
  const state = parseJson({ name: file, text: readFileSync(file, "utf8") });
  assertKnownFormat(file, state, RELAY_FORMAT);
  return (state as { exchanges: Exchange[] }).exchanges;
}

export function saveExchanges(dir: string, exchanges: readonly Exchange[]): void {
  writeWhole(stateFile(dir), JSON.stringify({ format: RELAY_FORMAT, exchanges }));
}

/** Another process reads these files as soon as they appear. */
export function writeWhole(file: string, text: string): void {
  writeFileAtomic.sync(file, text, { fsync: false });
}

/** Held while a relay serves the folder. */
export function relayLock(dir: string): string {
  return join(dir, ".relay.lock");
}

function stateFile(dir: string): string {
  return join(dir, ".relay.json");
}

/** Answers the request that `nextRequest` last gave. A malformed reply is thrown back, and the request stays open. */
export function sendReply(dir: string, folder: Folder, text: string): void {
  const number = Number(readUserText(shownFile(dir, folder), 100));
  const file = exchangeFile(dir, { folder, number }, "reply.txt");
  if (!number || existsSync(file)) {
    throw new LhaError(
      "no request that you have been shown is waiting for a reply",
      "Nothing was sent. Run the command again without a reply, to see the next request.",
    );
  }
  parseReply(text);
  writeWhole(file, text);
  rmSync(shownFile(dir, folder));
}

/** Waits for as long as `patient` says, and gives the text of the oldest request that has no reply. */
export async function nextRequest(dir: string, folder: Folder, patient: () => boolean): Promise<string | undefined> {
  do {
    const next = readExchanges(dir).find(
      (exchange) =>
        exchange.folder === folder &&
        exchange.state === "open" &&
        !existsSync(exchangeFile(dir, exchange, "reply.txt")),
    );
    if (next) {
      writeWhole(shownFile(dir, folder), String(next.number));
      return readFileSync(exchangeFile(dir, next, "request.txt"), "utf8");
    }
    await delay(POLL_MS);
  } while (patient());
  return undefined;
}

function shownFile(dir: string, folder: Folder): string {
  return join(dir, folder, ".shown");
}
