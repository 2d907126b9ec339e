import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { z } from "zod";
import { type Gap, writeFlows, writeSpec } from "../checks/playwright/spec.ts";
import { readSuite } from "../checks/suite.ts";
import { LhaError } from "../platform/errors.ts";
import { formatJson, parseStrictJson } from "../platform/json.ts";
import { packagePath, readTemplate } from "../platform/paths.ts";
import type { Config } from "../project/config.ts";
import { FILES, fileNameOf } from "../project/layout.ts";
import { findProject, readProject } from "../project/project.ts";
import { statusOf } from "../project/state.ts";

export interface Export {
  folder: string;
  checks: number;
  gaps: Gap[];
}

const DEFAULT_FOLDER = "playwright";
/** The digests of what the last export wrote, by which the next one tells its own files from a person's. */
const RECORD = ".exported.json";
const PACKAGE = {
  private: true,
  type: "module",
  scripts: { test: "playwright test" },
  devDependencies: { "@playwright/test": "^1.66.1", "axe-core": "^4.14.1" },
};

/** Writes the checks that `lha verify` replays as a Playwright suite that needs nothing of lha. */
export function exportPlaywright(cwd: string, out: string | undefined): Export {
  const dir = findProject(cwd);
  const folder = out ?? join(dir, DEFAULT_FOLDER);
  const project = readProject(dir);
  const { checks, flows } = readSuite(dir);
  const specs = statusOf(project).features.flatMap(({ id, description, state }) => {
    const check = state === "skipped" ? undefined : checks.get(id);
    return check
      ? { name: `tests/${fileNameOf(id).replace(/json$/, "spec.ts")}`, ...writeSpec(id, description, check, flows) }
      : [];
  });
  if (specs.length === 0)
    throw new LhaError(`there is no check to export in ${FILES.checks}`, "`lha code` builds a feature and writes one.");
  const written = flows.size > 0 ? [...specs, { name: "flows.ts", ...writeFlows(flows) }] : specs;

  const support = readdirSync(packagePath("templates/playwright/support"));
  replaceFiles(
    folder,
    new Map([
      ["package.json", formatJson(PACKAGE)],
      [".gitignore", "node_modules/\ntest-results/\nplaywright-report/\n"],
      ["playwright.config.ts", writeConfig(project.config, relative(folder, dir))],
      ["support/compare.ts", readFileSync(packagePath("dist/compare.txt"), "utf8").replace(/^\/\/.*\n+/, "")],
      ...support.map((name) => [`support/${name}`, readTemplate(`playwright/support/${name}`)] as const),
      ...written.map(({ name, text }) => [name, text] as const),
    ]),
  );
  return { folder, checks: specs.length, gaps: written.flatMap(({ gaps }) => gaps) };
}

/** `root` is the way from the export's folder to the project's. */
function writeConfig({ app, checks }: Config, root: string): string {
  const { build, start = "bash ./init.sh", ready, url, env = {}, start_seconds = 300 } = app || {};
  const startTimeout = start_seconds * (build ? 2000 : 1000);
  const project = JSON.stringify(
    { root, build, start, ready, url, env, startTimeout, stepTimeout: checks.timeout_ms },
    null,
    2,
  );
  return readTemplate("playwright/playwright.config.ts").replace("project = {}", () => `project = ${project}`);
}

/** Takes the place of the last export. Nothing is written if that would overwrite what a person has made or edited. */
function replaceFiles(folder: string, files: Map<string, string>): void {
  if (existsSync(folder) && !statSync(folder).isDirectory())
    throw new LhaError(`${folder} is not a folder`, "Name another with --out.");
  const read = (name: string): string | undefined =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : undefined;
  const earlier = z
    .record(z.string(), z.string())
    .catch({})
    .parse(parseStrictJson(read(RECORD) ?? "{}"));
  const isOwn = (name: string): boolean => earlier[name] === digestOf(read(name) ?? "");
  const edited = [...files].flatMap(([name, text]) => ((read(name) ?? text) === text || isOwn(name) ? [] : name));
  if (edited.length > 0) {
    throw new LhaError(
      `the export would overwrite ${edited.slice(0, 5).join(", ")} in ${folder}, which lha did not write, or which has changed since`,
      "Nothing was written. Name another folder with --out, or delete what you do not need.",
    );
  }
  for (const name of Object.keys(earlier))
    if (!files.has(name) && /^(tests\/)?[^/]+\.ts$/.test(name) && isOwn(name))
      rmSync(join(folder, name), { force: true });
  const digests = Object.fromEntries([...files].map(([name, text]) => [name, digestOf(text)]));
  for (const [name, text] of [...files, [RECORD, formatJson(digests)] as const]) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
