import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { execa } from "execa";
import { scratchEnv } from "./scratch.ts";

export const BIN = join(import.meta.dirname, "../../bin/lha.js");

/** Starts the real command. Await it for `exitCode`, `stdout` and `stderr`. */
export function lha(cwd: string, args: string[], env: NodeJS.ProcessEnv = scratchEnv(), input = "") {
  return execa(process.execPath, [BIN, ...args], { cwd, env, extendEnv: false, input, reject: false });
}

/** Runs git as a person would. */
export function userGit(cwd: string, ...args: string[]) {
  const identity = ["-c", "user.name=A User", "-c", "user.email=user@example.com"];
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" };
  const options = { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: 1e8 } as const;
  return execFileSync("git", [...identity, "-c", "maintenance.auto=false", ...args], options).replace(/\r?\n$/, "");
}

/** Commits everything in the folder, making it a repository if need be. */
export function commitAll(cwd: string, message = "Save") {
  userGit(cwd, "-c", "init.defaultBranch=main", "init", "--quiet");
  userGit(cwd, "add", "--all");
  userGit(cwd, "commit", "--quiet", "--allow-empty", "--message", message);
  return userGit(cwd, "rev-parse", "HEAD");
}
