import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { exchangeFile, type Folder, readExchanges, writeWhole } from "./mailbox.ts";
import { parseReply } from "./reply-format.ts";

const POLL_MS = 100;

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
