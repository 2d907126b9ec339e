import { once } from "node:events";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { Option } from "commander";
import { FOLDERS, type Folder, nextRequest, readExchanges, relayLock, sendReply } from "../../model-server/mailbox.ts";
import { type RelayOptions, serveRelay } from "../../model-server/relay.ts";
import { REPLY_FORMAT } from "../../model-server/reply-format.ts";
import { Exit, type ExitCode, LhaError } from "../../platform/errors.ts";
import { decodeUserText } from "../../platform/files.ts";
import { lockOwner, tryLock } from "../../platform/lock.ts";
import { printable, shellWord } from "../../platform/text.ts";
import { addExamples, type Define, portNumber, positiveNumber } from "../command.ts";
import { abortOnSignals } from "../interrupts.ts";

/** A shell may leave stdin open with nothing to come, and that must not hang. */
const STDIN_MS = 2000;

interface RelayFlags {
  port?: number;
  record?: string;
  next?: Folder;
  timeout: number;
}

export const define: Define = (command, action) => {
  const next = new Option(
    "--next <folder>",
    "send the reply on stdin, if any, then wait for the next request and print it",
  );
  command
    .argument("<dir>", "the folder for requests and replies")
    .option("--port <number>", "the port to serve on (default: a free one)", portNumber)
    .option("--record <file>", "also add each reply to a recording")
    .addOption(next.choices(FOLDERS).conflicts(["port", "record"]))
    .option("--timeout <seconds>", "how long --next waits", positiveNumber, 300)
    .addHelpText("after", `\n${REPLY_FORMAT}`)
    .action(
      action(async ({ cwd }, folder: string, { next, timeout, port, record }: RelayFlags) => {
        const dir = resolve(cwd, folder);
        if (statSync(dir, { throwIfNoEntry: false })?.isDirectory() === false) {
          throw new LhaError(`${folder} is not a folder`, "Name a new folder, or that of an earlier relay.");
        }
        return next ? takeTurn(dir, next, timeout) : serve(dir, { port, record: record && resolve(cwd, record) });
      }),
    );
  addExamples(
    command,
    "lha relay /tmp/relay --port 8787",
    "lha relay /tmp/relay --next main",
    `echo '@@call read_file {"path": "spec.md"}' | lha relay /tmp/relay --next main`,
  );
};

async function serve(dir: string, options: RelayOptions): Promise<ExitCode> {
  const lock = await tryLock(relayLock(dir));
  if ("owner" in lock) {
    throw new LhaError(
      `process ${lock.owner.pid} already relays ${dir}`,
      "Use it, or name another folder.",
      Exit.locked,
    );
  }
  try {
    const onRequest = (file: string): void => void process.stderr.write(printable(`waiting for a reply to ${file}\n`));
    const relay = await serveRelay(dir, { ...options, onRequest });
    const stopped = once(abortOnSignals(), "abort");
    process.stdout.write(`ANTHROPIC_BASE_URL=${relay.url}\n`);
    process.stderr.write("Run lha with that address and any ANTHROPIC_API_KEY. Ctrl-C stops the relay.\n");
    await stopped;
    await relay.close();
    return Exit.done;
  } finally {
    lock.release();
  }
}

async function takeTurn(dir: string, folder: Folder, seconds: number): Promise<ExitCode> {
  const reply = await pipedText();
  if (reply.trim() !== "") sendReply(dir, folder, reply);
  const running = (): boolean => lockOwner(relayLock(dir)) !== undefined;
  const deadline = performance.now() + seconds * 1000;
  const request = running() && (await nextRequest(dir, folder, () => running() && performance.now() < deadline));
  if (request) {
    process.stdout.write(printable(request));
    return Exit.done;
  }
  const sent = reply.trim() === "" ? "" : "Your reply was taken. ";
  if (!running()) {
    if (readExchanges(dir).length === 0)
      throw new LhaError(`no relay is serving ${dir}`, `Start one: lha relay ${shellWord(dir)}`);
    process.stderr.write(`${sent}The relay has stopped, so no more requests will come.\n`);
    return Exit.failed;
  }
  process.stderr.write(`${sent}No request came in ${seconds} s. Run the command again, without a reply, to wait on.\n`);
  return Exit.nothingToDo;
}

async function pipedText(): Promise<string> {
  if (process.stdin.isTTY) return "";
  const silence = setTimeout(() => process.stdin.destroy(), STDIN_MS);
  process.stdin.once("readable", () => clearTimeout(silence));
  const bytes = await buffer(process.stdin).catch(() => Buffer.alloc(0));
  clearTimeout(silence);
  return decodeUserText(bytes, "the reply");
}
