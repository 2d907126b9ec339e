import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { Command, CommanderError } from "commander";
import { codeOf, Exit, type ExitCode, isDiskFull, LhaError, messageOf } from "../platform/errors.ts";
import { packageVersion } from "../platform/paths.ts";
import { printable } from "../platform/text.ts";
import { type Action, addExamples, type Define } from "./command.ts";
import { commandIn } from "./command-name.ts";

const COMMANDS: Record<string, [summary: string, load: () => Promise<{ define: Define }>]> = {
  init: ["Turn a prompt into a specification, a plan and a repository", () => import("./commands/init.ts")],
  code: ["Run one session on one feature, or resume the interrupted one", () => import("./commands/code.ts")],
  run: ["Run sessions until nothing is left or a limit is met", () => import("./commands/run.ts")],
  status: ["Show progress, spend, what is next and what needs a person", () => import("./commands/status.ts")],
  verify: ["Replay the stored checks against the working tree, with no model", () => import("./commands/verify.ts")],
  add: ["Extend the specification and the plan", () => import("./commands/add.ts")],
  import: ["Adopt a plan from another harness, or a Markdown checklist", () => import("./commands/import.ts")],
  export: ["Write the stored checks as Playwright tests", () => import("./commands/export.ts")],
  note: ["Steer every later session", () => import("./commands/note.ts")],
  feature: ["Show, steer, approve, change or undo a feature", () => import("./commands/feature.ts")],
  stop: ["Stop the run that is under way", () => import("./commands/stop.ts")],
  memory: ["Search and tend long-term memory", () => import("./commands/memory.ts")],
  team: ["Run one session of a specialist", () => import("./commands/team.ts")],
  trace: ["Show a session step by step", () => import("./commands/trace.ts")],
  report: ["Write the project's report as one HTML page", () => import("./commands/report.ts")],
  ui: ["Serve a live dashboard on loopback", () => import("./commands/ui.ts")],
  eval: ["Score lha on a suite of tasks with hidden checks", () => import("./commands/eval.ts")],
  doctor: ["Test the set-up, and say how to mend it", () => import("./commands/doctor.ts")],
  demo: ["Watch a recorded build, with no key", () => import("./commands/demo.ts")],
  worker: ["Do sessions for the runs of a fleet", () => import("./commands/worker.ts")],
  mcp: ["Serve the project to your own agent or editor, over MCP", () => import("./commands/mcp.ts")],
  relay: ["Serve the Messages API from files that you answer", () => import("./commands/relay.ts")],
};

/** Arguments in, exit code out. */
export async function runProgram(argv: string[]): Promise<ExitCode> {
  // A reader that has had enough, such as `head`, is no fault.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  let exitCode: ExitCode = Exit.done;
  const program = new Command("lha")
    .description("Lets a language model build software over many unattended sessions.")
    .version(packageVersion())
    .option("-C <dir>", "run as if lha was started in this folder")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride();
  addExamples(program, 'lha init "build a chat app"', "while lha code --keep-going; do :; done", "lha status");

  const action: Action =
    (handler) =>
    async (...args) => {
      exitCode = await handler({ cwd: startFolder(program.opts<{ C?: string }>().C), env: process.env }, ...args);
    };
  try {
    for (const [name, [summary, load]] of Object.entries(COMMANDS)) {
      const command = program.command(name).description(summary);
      if (name === commandIn(argv)) (await load()).define(command, action);
    }
    await program.parseAsync(argv);
    return exitCode;
  } catch (error) {
    return reportFailure(error);
  }
}

function startFolder(dir = "."): string {
  if (existsSync(dir) && statSync(dir).isDirectory()) return resolve(dir);
  throw new LhaError(`-C ${dir}: no such folder`, "Create the folder, or correct its name.");
}

function reportFailure(error: unknown): ExitCode {
  if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.done : Exit.badInput;
  const { message, hint, exitCode } = explain(error);
  process.stderr.write(printable(`error: ${message}\n${hint}\n`));
  return exitCode;
}

function explain(error: unknown): LhaError {
  if (error instanceof LhaError) return error;
  const again = "then run the command again: a session resumes where it stopped.";
  if (isDiskFull(error)) {
    return new LhaError(`the disk is full (${messageOf(error)})`, `Free some space, ${again}`);
  }
  if (["EACCES", "EPERM", "EROFS"].includes(codeOf(error) ?? "")) {
    return new LhaError(messageOf(error), `Give lha the right to that path, ${again}`);
  }
  // Not exit 1, which `code --keep-going` promises never to give and which scripts read as a failed attempt.
  const stack = error instanceof Error ? error.stack : String(error);
  return new LhaError(`unexpected failure: ${stack}`, "Run `lha doctor`. If it finds nothing, this is a bug in lha.");
}
