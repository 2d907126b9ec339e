import { type Command, InvalidArgumentError, Option } from "commander";
import type { ExitCode } from "../platform/errors.ts";
import type { Env } from "../platform/settings.ts";

/** Where and with what a command was started. */
export interface Invocation {
  /** The current folder, or that of `-C`. */
  cwd: string;
  env: Env;
}

/** Makes a commander action of a handler, which gets the arguments and options in commander's order. */
export type Action = <Args extends unknown[]>(
  handler: (invocation: Invocation, ...args: Args) => Promise<ExitCode>,
) => (...args: Args) => Promise<void>;

/** What each file under commands/ exports: it declares its arguments, options, example and action. */
export type Define = (command: Command, action: Action) => void;

export function addExamples(command: Command, ...lines: string[]): Command {
  return command.addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:\n  ${lines.join("\n  ")}`);
}

export function agentOption(help = "let claude-code, codex or a command of your own do the work"): Option {
  return new Option("--agent <name>", help).argParser((text) => {
    if (text.trim() === "") throw new InvalidArgumentError("Expected claude-code, codex or a command.");
    return text;
  });
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Expected a whole number, 1 or more.");
  return Number(text);
}

export function positiveNumber(text: string): number {
  const value = Number(text.replace(/^\$/, ""));
  if (!(value > 0 && Number.isFinite(value))) throw new InvalidArgumentError("Expected a number above 0.");
  return value;
}

export function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Expected a port, 0 to 65535.");
  return Number(text);
}
