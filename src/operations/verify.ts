import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Browser } from "../checks/browser.ts";
import { type ReplayEnvironment, replayChecks } from "../checks/replay.ts";
import type { CheckResult } from "../checks/result.ts";
import { needsBrowser } from "../checks/run-check.ts";
import type { Check } from "../checks/schema.ts";
import { canSabotage, sabotage, strengthOf } from "../checks/strength.ts";
import { readSuite, type Suite } from "../checks/suite.ts";
import { withModelKeys } from "../model/choice.ts";
import { LhaError, messageOf } from "../platform/errors.ts";
import { listPaths, resolveCommit } from "../platform/git.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { readSettings, type Settings } from "../platform/settings.ts";
import { oneLine } from "../platform/text.ts";
import { timeStamp } from "../platform/time.ts";
import { FILES, fileNameOf } from "../project/layout.ts";
import { findProject, type Project, readProject } from "../project/project.ts";
import type { Strength } from "../project/records.ts";
import { type FeatureStatus, statusOf } from "../project/state.ts";
import { locate } from "../repo/repository.ts";
import { findUnseenDifferences } from "../repo/unseen.ts";
import type { Notify } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { App, isBuiltOnce, modeOnceBuilt } from "../workspace/app.ts";
import { confinementOf, isClosed } from "../workspace/confinement.ts";
import { AppPool, poolSize } from "../workspace/pool.ts";
import { readWorkingTree } from "../workspace/working-tree.ts";
import { borrowCheckout } from "../workspace/workspace.ts";
import type { VerifyOptions, WithEnv } from "./options.ts";
import { type Shard, sliceOf } from "./shard.ts";

const KEPT_RUNS = 5;
const MOST_MUTANTS = 50;

interface ReplayContext {
  settings: Settings;
  notify: Notify;
  signal?: AbortSignal;
  /** Also tries each check that passes against sabotage. */
  strength?: boolean;
  /** A commit to replay, in place of the files. */
  commit?: string;
}

export interface FeatureResult extends Omit<CheckResult, "screenshot" | "looks" | "user" | "retried" | "touched"> {
  description: string;
  category: string;
  /** The path of a PNG that shows the failure. */
  screenshot?: string;
  /** If it was asked for, and the check passes. */
  strength?: Strength;
}

export interface Verification {
  project: string;
  /** In the plan's order. */
  results: FeatureResult[];
  /** Features that were not asked for by name and were left out. */
  skipped: string[];
  unbuilt: string[];
  /** If one was asked for. `features` is how many all the shards have together. */
  shard?: Shard & { features: number };
}

type ReplayResult = Omit<FeatureResult, "description" | "category">;

/** Replays stored checks against a sandboxed copy of the project's files as they are now. */
export async function verify({
  ids = [],
  shard,
  strength,
  env,
  signal,
  onEvent,
  ...options
}: WithEnv<VerifyOptions>): Promise<Verification> {
  const dir = findProject(options.dir);
  const settings = readSettings(env, dir);
  const notify: Notify = (event) => onEvent?.(outsideSession(event));
  const context = { settings, notify, signal, strength, commit: await cleanCommitOf(dir, settings, notify) };
  const project = readProject(dir);
  const suite = readSuite(dir);
  const { features } = statusOf(project);
  const isDue = ({ id, state, passes }: FeatureStatus): boolean =>
    state !== "skipped" && (passes || suite.checks.has(id));
  const wanted = ids.length > 0 ? pickFeatures(features, ids) : features.filter(isDue);
  const chosen = sliceOf(wanted, shard);
  const leftOut = ids.length > 0 ? [] : features.filter((feature) => !isDue(feature));

  const checks = new Map<string, Check>();
  for (const { id } of chosen) {
    const check = suite.checks.get(id);
    if (check) checks.set(id, check);
  }
  const outcomes = checks.size > 0 ? await replayWorkingTree(project, { ...suite, checks }, context) : undefined;
  return {
    project: project.name,
    results: chosen.map((feature) => {
      const { description, category } = feature;
      return { ...(outcomes?.get(feature.id) ?? unchecked(feature)), description, category };
    }),
    skipped: leftOut.filter(({ state }) => state === "skipped").map(({ id }) => id),
    unbuilt: leftOut.filter(({ state }) => state !== "skipped").map(({ id }) => id),
    shard: shard && { index: shard.index, total: shard.total, features: wanted.length },
  };
}

/** A checkout that git calls clean stands for its commit, as it does at the gate. Mostly its files are the same. */
async function cleanCommitOf(dir: string, { env }: Settings, notify: Notify): Promise<string | undefined> {
  const repository = await locate({ dir, env }).catch(() => undefined);
  const causes = repository && (await findUnseenDifferences(repository));
  const isCommitted = causes && (await listPaths(repository, await resolveCommit(repository, "HEAD"))).length > 0;
  if (!isCommitted) return undefined;
  notify({ type: "phase", name: `Replaying the commit, from which your files may differ because of: ${causes}` });
  return "HEAD";
}

function pickFeatures(features: FeatureStatus[], ids: string[]): FeatureStatus[] {
  const known = new Set(features.map(({ id }) => id));
  const unknown = ids.filter((id) => !known.has(id));
  if (unknown.length === 0) return features.filter(({ id }) => ids.includes(id));
  throw new LhaError(
    `${FILES.plan} has no feature ${oneLine(unknown.join(", "))}`,
    `Its ids start with ${oneLine([...known].slice(0, 3).join(", "))}. List them all with: lha status --json`,
  );
}

function unchecked({ id, passes }: FeatureStatus): ReplayResult {
  const message = passes
    ? "it is marked as passing, but has no stored check. `lha code` writes one."
    : "it has no stored check yet. `lha code` builds the feature and writes one.";
  return { id, result: "error", message, ms: 0 };
}

/** Replays every check of `suite`, and gives the outcomes by id. */
export async function replayWorkingTree(
  project: Pick<Project, "dir" | "config">,
  suite: Suite,
  { settings, notify, signal, strength, commit }: ReplayContext,
): Promise<Map<string, ReplayResult>> {
  const { dir, config } = project;
  if (!canStart(project)) {
    throw new LhaError(
      `there is no ${FILES.init} in ${dir}`,
      "Write one that starts the app on $PORT, or run `lha code`.",
    );
  }
  const tree = await readWorkingTree(dir, settings);
  const { checkout, secrets, release } = await borrowCheckout({
    settings: withModelKeys(settings, config),
    root: tree.root,
    dir,
    copy: config.copy,
    confinement: confinementOf(config),
    notify,
  });
  const browser = new Browser(settings, notify);
  let pool: AppPool | undefined;
  try {
    if (needsBrowser(suite.checks.values(), suite.flows)) await browser.ready(isClosed(config, settings));
    if (commit) await checkout.reset(commit, { dir, env: settings.env });
    else checkout.mirror(tree);
    notify({ type: "phase", name: "Starting the app" });
    const { sandbox } = checkout;
    const built = isBuiltOnce(config.app) ? await new App(sandbox, config.app).build(signal) : undefined;
    const mode = await modeOnceBuilt(sandbox, config.app);
    const size = poolSize(config, settings);
    const failure = built?.ok === false ? built.reason : undefined;
    pool = new AppPool(() => new App(sandbox, config.app, mode), size, { signal, failure });
    let done = 0;
    const onResult = (): void => notify({ type: "progress", label: "Checks", done: ++done, total: suite.checks.size });
    const environment = { browser, pool, flows: suite.flows, timeoutMs: config.checks.timeout_ms, signal };
    const results = await replayChecks(suite.checks, environment, { concurrency: config.checks.concurrency, onResult });
    const passed = results.filter(({ result }) => result === "pass").map(({ id }) => id);
    const strengths = await measureStrengths(strength ? passed : [], suite, environment, notify);
    signal?.throwIfAborted();
    const screenshots = new ScreenshotFolder(dir, notify);
    const known = [...settings.secrets, ...secrets];
    return new Map(
      results.map(({ screenshot, looks: _looks, user: _user, retried: _retried, touched: _touched, ...result }) => [
        result.id,
        {
          ...maskSecrets(result, known),
          screenshot: screenshot && screenshots.save(result.id, screenshot),
          strength: strengths.get(result.id),
        },
      ]),
    );
  } finally {
    await Promise.all([pool?.close(), browser.close()]).finally(release);
  }
}

export function canStart({ dir, config }: Pick<Project, "dir" | "config">): boolean {
  return isBuiltOnce(config.app) || existsSync(join(dir, FILES.init));
}

async function measureStrengths(
  ids: readonly string[],
  { checks, flows }: Suite,
  environment: ReplayEnvironment,
  notify: Notify,
): Promise<Map<string, Strength>> {
  const strengths = new Map<string, Strength>();
  for (const [id, check] of [...checks].filter(([id]) => ids.includes(id))) {
    const tried = canSabotage(check, flows) ? await sabotage(check, environment, () => MOST_MUTANTS) : [];
    strengths.set(id, strengthOf(tried));
    notify({ type: "progress", label: "Sabotage", done: strengths.size, total: ids.length });
  }
  return strengths;
}

/** Where one `lha verify` keeps the screenshots of its failures. It is made for the first of them. */
class ScreenshotFolder {
  readonly #runs: string;
  readonly #notify: Notify;
  #folder: string | undefined;

  constructor(projectDir: string, notify: Notify) {
    this.#runs = join(projectDir, FILES.local, "verify");
    this.#notify = notify;
  }

  /** Gives the file's path. A project that cannot be written to still gets its results. */
  save(id: string, image: Uint8Array): string | undefined {
    try {
      this.#folder ??= this.#open();
      const path = join(this.#folder, fileNameOf(id).replace(/json$/, "png"));
      writeFileSync(path, image);
      return path;
    } catch (error) {
      this.#notify({ type: "warning", message: `the screenshot of ${id} was not saved: ${messageOf(error)}` });
      return undefined;
    }
  }

  #open(): string {
    mkdirSync(this.#runs, { recursive: true });
    writeFileSync(join(this.#runs, ".gitignore"), "*\n");
    const earlier = readdirSync(this.#runs).filter((name) => /^\d/.test(name));
    for (const name of earlier.sort().slice(0, 1 - KEPT_RUNS)) {
      rmSync(join(this.#runs, name), { recursive: true, force: true });
    }
    return mkdtempSync(join(this.#runs, `${timeStamp()}-`));
  }
}
