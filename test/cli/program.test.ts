import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { commandIn } from "../../src/cli/command-name.ts";
import { packagePath, packageVersion } from "../../src/platform/paths.ts";
import { feature, projectDir } from "../project/fixtures.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { BIN, lha } from "../support/lha.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";

const COMMANDS = readdirSync(packagePath("src/cli/commands")).map((file) => basename(file, ".ts"));

test("--version is the package's, however it is asked for", async () => {
  for (const args of [["--version"], ["-V"]]) {
    expect(await lha(scratch(), args)).toMatchObject({ exitCode: 0, stdout: packageVersion() });
  }
});

test("--help lists every command", async () => {
  const { stdout, exitCode } = await lha(scratch(), ["--help"]);
  expect(exitCode).toBe(0);
  expect(COMMANDS.filter((name) => !stdout.includes(`\n  ${name} `))).toEqual([]);
});

test("the help of every command and subcommand has an example", async () => {
  const withoutExample: string[] = [];
  const [dir, env, names] = [scratch(), scratchEnv(), [...COMMANDS]];
  for (const name of names) {
    const { stdout } = await lhaInProcess(dir, [...name.split(" "), "--help"], env);
    if (!new RegExp(`Examples?:\\n(.*\\n)*.*\\blha ${name}\\b`).test(stdout)) withoutExample.push(name);
    const listed = /^Commands:\n((?: .*\n)*)/m.exec(stdout)?.[1] ?? "";
    names.push(...(listed.match(/(?<=^ {2})(?!help\b)[\w-]+/gm) ?? []).map((inner) => `${name} ${inner}`));
  }
  expect(names).toContain("memory forget");
  expect(withoutExample).toEqual([]);
});

test("a command's help has its options and an example, either way round", async () => {
  const [flag, word] = await Promise.all([lha(scratch(), ["status", "--help"]), lha(scratch(), ["help", "status"])]);
  expect(flag.stdout).toMatch(/--check.*-C <dir>.*Examples:\n {2}lha status/s);
  expect(word.stdout).toBe(flag.stdout);
});

test.each([
  [[], "Usage: lha"],
  [["stats"], "Did you mean status?"],
  [["status", "--jsno"], "Did you mean --json?"],
  [["status", "extra"], "too many arguments"],
  [["-C", "missing", "status"], "-C missing: no such folder"],
  [["-C", "file/below", "status"], "-C file/below: no such folder"],
])("%j is exit 2, with no stack", async (args, message) => {
  const { exitCode, stdout, stderr } = await lhaInProcess(scratch({ file: "" }), args);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: "" });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("a folder or a prompt is not taken for the command", () => {
  const named = (line: string) => commandIn(["node", "lha", ...line.split(" ")]);
  expect(["-C status run", "-Cstatus run", "run status", "help run", "-C run run"].map(named)).toEqual(
    Array(5).fill("run"),
  );
});

test("a reader that stops early is no fault", async () => {
  const dir = projectDir({ features: Array.from({ length: 3000 }, (_, index) => feature(`F${index}`)) });
  const script = 'set -o pipefail; "$0" "$1" status --json | head -c 1';
  const result = await execa("bash", ["-c", script, process.execPath, BIN], { cwd: dir, env: scratchEnv() });
  expect(result).toMatchObject({ stdout: "{", stderr: "" });
});

test("status from the cache loads neither zod nor commander", () => {
  expect(readFileSync(packagePath("dist", "quick-status.script"), "utf8")).not.toMatch(/node_modules.(zod|commander)/);
});

test.each(["quick-status", "status-facts"])("%s needs no package beyond its own bundle", (script) => {
  const required = readFileSync(packagePath("dist", `${script}.script`), "utf8").matchAll(/require\("([^"]+)"\)/g);
  const names = [...required].map(([, name]) => name);
  expect(names).toContain("node:fs");
  expect(names.filter((name) => !isBuiltin(name ?? ""))).toEqual([]);
});
