// Finds programs that libfaketime does not reach, since they ask the kernel for the time themselves.
import { closeSync, openSync, readFileSync, readlinkSync, readSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { findProgram } from "../../platform/programs.ts";
import type { Env } from "../../platform/settings.ts";
import { familyOf, readProcesses } from "../limits/processes.ts";

/** What confines and supervises an app, and a compiler that Node's tools keep running. None of them is the app. */
const BYSTANDERS = /^(bwrap|sh|bash|dash|busybox|cat|sleep|coreutils|esbuild)$/;
const HEAD_BYTES = 65_536;
const SCRIPT_DEPTH = 3;

/** Names a process under `pid` that keeps the real time, and says why. */
export function deafProcess(pid: number): string | undefined {
  for (const { pid: child } of familyOf(pid, readProcesses())) {
    const why = orNothing(() => {
      const name = basename(readlinkSync(`/proc/${child}/exe`));
      if (BYSTANDERS.test(name)) return undefined;
      // The variable, unlike the library, is there from a process's first moment. A server may write its title over it.
      const preloaded = ["environ", "maps"].some((file) =>
        readFileSync(`/proc/${child}/${file}`).includes("libfaketime"),
      );
      const kind = deafKind(headOf(`/proc/${child}/exe`)) ?? (preloaded ? undefined : "was started without LD_PRELOAD");
      return kind && `${name} ${kind}`;
    });
    if (why) return why;
  }
  return undefined;
}

/** The same for the programs that a command names, itself or by way of shell scripts. They end too soon to be watched. */
export function deafProgramIn(command: string, dir: string, env: Env, depth = SCRIPT_DEPTH): string | undefined {
  if (/\benv\s+-i?\s/.test(command)) return "env -i drops LD_PRELOAD";
  const words = command
    .replace(/^\s*#.*/gm, "")
    .matchAll(/(^|[;&|(`\n]|\b(?:exec|then|do|else)\s|\b\w+=\S*\s)?[ \t"']*([\w./-]+)/g);
  for (const [, lead, word = ""] of words) {
    // A bare word names a program only where a command begins. A file of the project may be one anywhere.
    const path = lead !== undefined && !word.includes("/") ? findProgram(word, env) : resolve(dir, word);
    const head = path && orNothing(() => (statSync(path).isFile() ? headOf(path) : undefined));
    if (!head || BYSTANDERS.test(basename(word))) continue;
    const kind = deafKind(head);
    if (kind) return `${word} ${kind}`;
    const isScript = path.startsWith(dir) && (word.endsWith(".sh") || /^#!.*sh\b/.test(head.toString("latin1", 0, 80)));
    const inner = isScript && depth > 0 && deafProgramIn(head.toString(), dir, env, depth - 1);
    if (inner) return inner;
  }
  return undefined;
}

/** Go leaves a note of its own at the start of a program. One that names no loader there is linked statically. */
function deafKind(head: Buffer): string | undefined {
  if (head.toString("latin1", 0, 4) !== "\x7fELF") return undefined;
  if (head.includes("\x04\0\0\0Go\0\0")) return "is a Go program";
  return /\/ld[\w.-]*\.so/.test(head.toString("latin1")) ? undefined : "is linked statically";
}

function headOf(path: string): Buffer {
  const file = openSync(path, "r");
  try {
    const head = Buffer.alloc(HEAD_BYTES);
    return head.subarray(0, readSync(file, head));
  } finally {
    closeSync(file);
  }
}

/** A process may end, and a word may name no file. */
function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
