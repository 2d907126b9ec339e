import { tmpdir } from "node:os";
import { chooseAgent } from "../agent/outside/choice.ts";
import { Browser } from "../checks/browser.ts";
import { readSuite } from "../checks/suite.ts";
import { memoryWarning } from "../memory/health.ts";
import { probeEmbedder, probeMilvus } from "../memory/probe.ts";
import { chooseModel } from "../model/choice.ts";
import { Models } from "../model/model.ts";
import { LhaError, messageOf } from "../platform/errors.ts";
import { tryGit } from "../platform/git.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import { plural } from "../platform/text.ts";
import { type Config, readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { readProject, tryFindProject } from "../project/project.ts";
import type { Notify } from "../trace/events.ts";
import { probesOfPrograms } from "./doctor-programs.ts";
import { examineBounds } from "./trials/bounds.ts";
import { trySandbox } from "./trials/sandbox.ts";
import { unknownRolesWarning } from "./unknown-roles.ts";

export interface Finding {
  name: string;
  /** lha works despite a warning, and not despite a failure. */
  state: "ok" | "warning" | "failed";
  detail: string;
  fix?: string;
}

const OLDEST_GIT = [2, 32];
const WITHOUT_MEMORY = "Until then, sessions recall by text search.";

/** Tries each part for real, all at once. `dir` need not hold a project. */
export async function examine(dir: string, settings: Settings, notify: Notify): Promise<Finding[]> {
  const config = readConfig(dir);
  const roles = ["coder", "reviewer", ...Object.keys(config.roles)];
  const own = roles.filter((name) => !chooseAgent({ name }, config, settings));
  const findings = await Promise.all([
    ...(own.length > 0 ? [needed("key", () => probeModels(own, settings, config))] : []),
    ...probesOfPrograms(roles, { dir, config, settings, notify }).map(([name, probe]) => needed(name, probe)),
    needed("git", () => probeGit(settings)),
    needed("browser", () => probeBrowser(settings, notify)),
    needed("sandbox", () => trySandbox(settings)).then((found) =>
      settings.sandbox === "off" ? unconfined(found) : found,
    ),
    optional("milvus", () => probeMilvus(settings, notify)),
    optional("embedder", () => probeEmbedder(settings, config.memory, notify, dir)),
  ]);
  const works = (part: string): boolean => findings.some(({ name, state }) => name === part && state !== "failed");
  if (works("sandbox"))
    findings.push(...(await examineBounds(tryFindProject(dir) ? config : undefined, settings, works("browser"))));
  if (tryFindProject(dir)) findings.push(...(await examineProject(dir, settings)));
  const detail = unknownRolesWarning(dir);
  if (detail) findings.push({ name: "roles", state: "warning", detail, fix: "Correct the name, or remove the entry." });
  return maskSecrets(findings, settings.secrets);
}

async function needed(name: string, probe: () => Promise<string>): Promise<Finding> {
  try {
    return { name, state: "ok", detail: await probe() };
  } catch (error) {
    return { name, state: "failed", detail: messageOf(error), fix: error instanceof LhaError ? error.hint : undefined };
  }
}

async function optional(name: string, probe: () => Promise<string>): Promise<Finding> {
  const found = await needed(name, probe);
  return found.state === "ok"
    ? found
    : { ...found, state: "warning", fix: `${found.fix ?? ""}\n${WITHOUT_MEMORY}`.trim() };
}

function unconfined(found: Finding): Finding {
  if (found.state !== "ok") return found;
  const detail = "off: the model's commands can read and write all that you can";
  return { ...found, state: "warning", detail, fix: "Unset LHA_SANDBOX, unless this machine is itself disposable." };
}

async function probeModels(roles: string[], settings: Settings, config: Config): Promise<string> {
  const models = new Models(settings, config);
  const chosen = [...new Set(roles.map((name) => models.get(chooseModel({ name }, config, settings))))];
  await Promise.all(chosen.map((model) => model.probe()));
  const names = chosen.map(({ name, service: { provider } }) =>
    provider === "anthropic" ? name : `${name} at ${provider}`,
  );
  return `accepted for ${names.join(", ")}`;
}

async function probeGit({ env }: Settings): Promise<string> {
  const { exitCode, stdout } = await tryGit({ dir: tmpdir(), env }, ["version"]);
  const [major = 0, minor = 0] = /\d+\.\d+/.exec(stdout)?.[0].split(".").map(Number) ?? [];
  const [oldestMajor = 0, oldestMinor = 0] = OLDEST_GIT;
  if (major > oldestMajor || (major === oldestMajor && minor >= oldestMinor)) return stdout;
  throw new LhaError(
    exitCode === 0 ? `${stdout} is too old` : "git is not on PATH",
    `Install git ${OLDEST_GIT.join(".")} or later; on Debian or Ubuntu: sudo apt-get install git`,
  );
}

async function probeBrowser(settings: Settings, notify: Notify): Promise<string> {
  const browser = new Browser(settings, notify);
  return browser.ready().finally(() => browser.close());
}

async function examineProject(dir: string, settings: Settings): Promise<Finding[]> {
  let warning: string | undefined;
  const project = await needed("project", async () => {
    const { plan, records } = readProject(dir);
    warning = memoryWarning(dir, settings, records);
    return `${dir}: ${plural(plan.features.length, "feature")}, ${plural(readSuite(dir).checks.size, "check")}`;
  });
  if (project.state !== "ok") return [project];
  const memory: Finding = { name: "memory", state: warning ? "warning" : "ok", detail: warning ?? "up to date" };
  return [project, memory, ...examineBuilds(dir)];
}

/** An app with no server has nothing to start, and so nothing to gain. */
function examineBuilds(dir: string): Finding[] {
  const { app } = readConfig(dir);
  if (app === false) return [];
  if (app.start !== undefined)
    return [{ name: "builds", state: "ok", detail: "one for each commit, shared by its instances" }];
  const fresh = [...readSuite(dir).checks.values()].filter((check) => check.fresh).length;
  const cost = `init.sh installs and builds at least ${3 + fresh} times for a feature`;
  const gain = "the gate would build once, and run checks that are fresh, stub or restart beside the others";
  return [{ name: "builds", state: "ok", detail: `${cost}. With app.build and app.start in ${FILES.config}, ${gain}` }];
}
