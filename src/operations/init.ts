import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Exit, LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { oneLine } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { MAX_FEATURES } from "../project/plan/rules.ts";
import { findProject, readProject, tryFindProject } from "../project/project.ts";
import { readRecords } from "../project/records.ts";
import { MAX_SPEC_BYTES, readSpec } from "../project/spec.ts";
import { assertBudget, findUnfinished } from "../project/spending.ts";
import { statusOf } from "../project/state.ts";
import { commitExistingFiles, withBranch } from "../repo/transaction.ts";
import { isPlanning, type Outcome, type PlanningJob } from "../session/job.ts";
import { eventsOf, listTraces } from "../trace/read.ts";
import { findInterrupted, hasBegunInit } from "./interrupted.ts";
import { assertPriced } from "./open-session.ts";
import type { InitOptions, RunOptions, SessionsResult, WithEnv } from "./options.ts";
import { type PictureFile, stashPictures } from "./pictures.ts";
import { gatherPictures } from "./request-pictures.ts";
import { runJob } from "./run-job.ts";
import { type Runtime, withRuntime } from "./runtime.ts";
import { warnOfUncommitted } from "./schedule.ts";
import { runUnattended } from "./unattended.ts";
import { unknownRolesWarning } from "./unknown-roles.ts";

interface UserRequest {
  text: string;
  pictures: PictureFile[];
  /** Of pictures that are left out, or may be misread. */
  warnings: string[];
}

type Afterwards = (runtime: Runtime) => Promise<Omit<SessionsResult, "outcomes">>;

/** Turns a request into a project. With no request, resumes an interrupted `init`. */
export async function init(options: WithEnv<InitOptions>): Promise<SessionsResult> {
  return initThen(options, readRequest(options));
}

/** Extends the specification and the plan. With no request, resumes an interrupted `add`. */
export async function add(options: WithEnv<InitOptions>): Promise<SessionsResult> {
  const project = readProject(findProject(options.dir));
  const request = readRequest(options);
  if (!request && !findUnfinished(project).some(({ kind }) => kind === "add")) {
    throw new LhaError("no prompt was given", 'Say what to add, as in: lha add "let users pin messages"');
  }
  return withRuntime(options, { dir: project.dir, role: "extender", lock: FILES.addLock }, async (runtime) => {
    const { kind } = runtime.report(await startPlanning(runtime, "add", request));
    return { exitCode: kind === "done" ? Exit.done : Exit.failed, outcomes: runtime.outcomes };
  });
}

/** Opens a project for sessions, after `init` if that has begun or there is a request and no plan. */
export async function withProject(
  options: WithEnv<RunOptions>,
  request: UserRequest | undefined,
  work: Afterwards,
): Promise<SessionsResult> {
  if (hasBegunInit(options.dir) || (request && !tryFindProject(options.dir))) return initThen(options, request, work);
  const project = readProject(findProject(options.dir));
  const { queue, finalRound } = statusOf(project);
  const role = queue.length > 0 ? "coder" : finalRound;
  // On a fleet, the keys are the workers'.
  const needs = { dir: project.dir, role: options.fleet ? undefined : role };
  return runUnattended(options, needs, async (runtime) => {
    warnOfUnknownRoles(runtime);
    const pulls = await preparePulls(runtime);
    await pulls?.syncPulls(runtime);
    return { ...(await work(runtime)), outcomes: runtime.outcomes };
  });
}

function warnOfUnknownRoles({ repository, notify }: Runtime): void {
  const message = unknownRolesWarning(repository.dir);
  if (message) notify({ type: "warning", message });
}

async function preparePulls(runtime: Runtime): Promise<typeof import("./pull-requests.ts") | undefined> {
  const pulls = runtime.options.pr ? await import("./pull-requests.ts") : undefined;
  await pulls?.assertPullsPossible(runtime);
  return pulls;
}

/** The user's words, from the prompt, the file or both, and their pictures. */
export function readRequest({ dir, prompt, spec, features, images = [] }: InitOptions): UserRequest | undefined {
  if (features !== undefined && features > MAX_FEATURES) {
    throw new LhaError(`--features ${features} is over the limit of ${MAX_FEATURES}`, "Ask for fewer.");
  }
  const text = spec === undefined ? "" : readUserText(resolve(dir, spec), MAX_SPEC_BYTES, spec);
  if (text === undefined) throw new LhaError(`--spec ${spec}: no such file`, "Correct its name.");
  if (spec !== undefined && !text.trim()) throw new LhaError(`${spec} is empty`, "Describe in it what you want built.");
  const words = [prompt, text].filter((part) => part?.trim()).join("\n\n");
  if (!words && images.length > 0)
    throw new LhaError("--image needs words to go with it", 'Add a prompt, such as "build what this shows".');
  if (!words) return undefined;
  const texts = [
    { text: prompt ?? "", folder: dir },
    { text, folder: spec === undefined ? dir : dirname(resolve(dir, spec)) },
    // A new project keeps the specification that its folder has already.
    { text: (!tryFindProject(dir) && readSpec(dir)?.text) || "", folder: dir },
  ];
  return { text: words, ...gatherPictures(dir, images, texts) };
}

/** If the set-up turns out to be wrong before anything is paid for, the folder is left as it was. */
async function initThen(
  options: WithEnv<RunOptions>,
  request: UserRequest | undefined,
  work?: Afterwards,
): Promise<SessionsResult> {
  const dir = resolve(options.dir);
  if (!hasBegunInit(dir)) {
    assertUnplanned(dir);
    if (!request) throw noPrompt();
  }
  mkdirSync(dir, { recursive: true });
  const ours = [".git", ".lha"].map((name) => join(dir, name)).filter((path) => !existsSync(path));
  try {
    return await runUnattended(options, { dir, role: "initializer", create: true }, async (runtime) => {
      const { outcomes, settings, browser } = runtime;
      warnOfUnknownRoles(runtime);
      await preparePulls(runtime);
      if (settings.browser) await browser.ready();
      if (work && !runtime.options.fleet) assertPriced(runtime, dir, "coder");
      if (runtime.report(await initProject(runtime, request)).kind !== "done")
        return { exitCode: Exit.failed, outcomes };
      return { exitCode: Exit.done, ...(await work?.(runtime)), outcomes };
    });
  } catch (error) {
    const traces = join(dir, FILES.traces);
    const badInput = error instanceof LhaError && error.exitCode === Exit.badInput;
    if (
      badInput &&
      !tryFindProject(dir) &&
      listTraces(traces).every((id) => eventsOf(traces, id, "reply").length === 0)
    ) {
      for (const path of ours) rmSync(path, { recursive: true, force: true });
    }
    throw error;
  }
}

async function initProject(runtime: Runtime, request: UserRequest | undefined): Promise<Outcome> {
  const { repository } = runtime;
  // Taking the branch completes a landing that was killed halfway, and then only the trace is left to close.
  const records = await withBranch(repository, async () => readRecords(repository.dir));
  if (records.some(({ kind, outcome }) => kind === "init" && outcome === "done") && tryFindProject(repository.dir)) {
    await findInterrupted(runtime, ({ kind }) => kind === "init");
    return { kind: "done", message: "The interrupted init had landed. The project is ready." };
  }
  assertUnplanned(repository.dir);
  await commitExistingFiles(repository);
  await warnOfUncommitted(runtime);
  return startPlanning(runtime, "init", request);
}

/** Resumes the interrupted session for the same request, or for none. A different request takes its place. */
async function startPlanning(
  runtime: Runtime,
  kind: PlanningJob["kind"],
  asked: UserRequest | undefined,
): Promise<Outcome> {
  const { repository, settings, spending, options } = runtime;
  const [open] = await findInterrupted(runtime, (job) => job.kind === kind);
  const begun = open && isPlanning(open.job) ? open.job.request : undefined;
  const text = maskSecrets(asked?.text, settings.secrets) ?? begun?.text;
  if (text === undefined) throw noPrompt();
  const { features } = options;
  for (const message of asked?.warnings ?? []) runtime.notify({ type: "warning", message });
  const tip = (): Promise<string | undefined> => withBranch(repository, async (tip) => tip);
  const images = asked ? await stashPictures(repository, await tip(), asked.pictures) : (begun?.images ?? []);
  const hasSamePictures =
    images.map(({ blob }) => blob).join() === (begun?.images ?? []).map(({ blob }) => blob).join();
  if (open && text === begun?.text && hasSamePictures && (features ?? begun.features) === begun.features)
    return runJob(runtime, open);
  if (open) await runJob(runtime, open, "A new request took this session's place.");

  const base = await tip();
  spending.countRecords(readRecords(repository.dir));
  assertBudget(spending.total(), runtime.limits(readConfig(repository.dir)));
  const [role, slot] = kind === "init" ? ["initializer", 1] : ["extender", 0];
  const title = `Plan: ${oneLine(text, 200)}`;
  const request = { text, features, images: images.length > 0 ? images : undefined };
  return runJob(runtime, { job: { kind, title, role, slot, branch: repository.branch, base, demoted: [], request } });
}

/** Refuses a folder in which `init` would write over a plan, or over a file of the user's. */
function assertUnplanned(dir: string): void {
  const project = tryFindProject(dir);
  if (project) {
    throw new LhaError(`${project} has a plan already`, 'Nothing was changed. Extend it with: lha add "what you want"');
  }
  if (!existsSync(join(dir, FILES.progress))) return;
  throw new LhaError(`lha would write over your ${FILES.progress}`, "Nothing was changed. Rename that file first.");
}

function noPrompt(): LhaError {
  return new LhaError(
    "no prompt was given",
    'Say what to build, as in: lha init "build a chat app", or use --spec FILE.',
  );
}
