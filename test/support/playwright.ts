// Exports a project's checks, and runs them under the real Playwright.
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { packagePath } from "../../src/platform/paths.ts";
import { lha } from "./lha.ts";
import { feature, makeProject } from "./project.ts";
import { scratch, scratchEnv } from "./scratch.ts";

interface Report {
  suites: { specs: { title: string; ok: boolean; tests: { results: { error?: { message: string } }[] }[] }[] }[];
  errors: { message: string }[];
}

/** By the feature's id: `pass`, or `fail: ` and why. */
export async function playwrightVerdicts(dir: string, ...flags: string[]) {
  const out = scratch();
  const exported = await lha(dir, ["export", "playwright", "--out", out]);
  if (exported.exitCode !== 0) throw new Error(exported.stderr);
  symlinkSync(packagePath("node_modules"), join(out, "node_modules"));
  const file = join(out, "report.json");
  const args = [packagePath("node_modules/@playwright/test/cli.js"), "test", "--reporter=json", ...flags];
  const env = scratchEnv({ PLAYWRIGHT_JSON_OUTPUT_FILE: file });
  const { all } = await execa(process.execPath, args, { cwd: out, env, extendEnv: false, reject: false, all: true });
  if (!existsSync(file)) throw new Error(all);
  const { suites, errors }: Report = JSON.parse(readFileSync(file, "utf8"));
  if (errors.length > 0) throw new Error(errors.map(({ message }) => message).join("\n") + all);
  const specs = suites.flatMap((suite) => suite.specs);
  return Object.fromEntries(
    specs.map(({ title, ok, tests }) => [
      title.split(" ")[0],
      ok ? "pass" : `fail: ${tests[0].results.at(-1)?.error?.message}`,
    ]),
  );
}

export async function lhaVerdicts(dir: string) {
  const { results } = JSON.parse((await lha(dir, ["verify", "--json"])).stdout) as {
    results: Record<string, string>[];
  };
  return Object.fromEntries(
    results.map(({ id, result, message }) => [id, result === "pass" ? result : `${result}: ${message}`]),
  );
}

/** Without the reasons, which the two word differently. */
export function outcomes(verdicts: Record<string, string>) {
  return Object.fromEntries(Object.entries(verdicts).map(([id, verdict]) => [id, verdict.split(":")[0]]));
}

/** A project whose app is test/checks/server.cjs. */
export function servedProject(
  checks: Record<string, unknown[]>,
  files: Record<string, string> = {},
  timeout_ms = 20_000,
) {
  const features = Object.keys(checks).map((id, index) => feature(index + 1, { id }));
  const server = readFileSync(packagePath("test/checks/server.cjs"), "utf8");
  const config = { app: { start: "exec node server.cjs" }, checks: { timeout_ms } };
  return makeProject(
    { features, built: features.length, config, files: { "server.cjs": server, ...files } },
    (id) => checks[id] as object[],
  );
}
