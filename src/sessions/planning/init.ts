import { existsSync, lstatSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Exit, LhaError } from "../../platform/errors.ts";
import { readTemplate } from "../../platform/paths.ts";
import { oneLine, plural } from "../../platform/text.ts";
import { stateChanges } from "../../project/changes.ts";
import { FILES } from "../../project/layout.ts";
import { addFeatures } from "../../project/plan/edit.ts";
import { tryFindProject } from "../../project/project.ts";
import { readRecords } from "../../project/records.ts";
import { readSpec } from "../../project/spec.ts";
import { advance } from "../../repo/advance.ts";
import { buildCommit } from "../../repo/commits.ts";
import { commitExistingFiles } from "../../repo/first-commit.ts";
import { withBranch } from "../../repo/transaction.ts";
import type { Addition } from "../../tools/session/draft.ts";
import { warnOfUncommitted } from "../code.ts";
import type { Job, Outcome } from "../job.ts";
import { commitMessage, recordOf } from "../landing/record.ts";
import { landFailure } from "../landing/unfinished.ts";
import { findOpenSessions } from "../open-sessions.ts";
import type { Services } from "../services.ts";
import type { Session } from "../session.ts";
import { prepareWorkspace } from "../work/start.ts";
import { configWith } from "./first-config.ts";
import { makePlan, type Planned } from "./plan.ts";
import { acceptSkeleton, guardUsersFiles, skeletonOn } from "./skeleton.ts";
import { startPlanning } from "./start-planning.ts";

/** Turns a request into a project. With no request, resumes an interrupted `init`. */
export async function initProject(services: Services, request: Job["request"]): Promise<Outcome> {
  const { repository } = services;
  // Taking the branch completes a landing that was killed halfway, and then only the trace is left to close.
  const records = await withBranch(repository, async () => readRecords(repository.dir));
  if (records.some(({ kind, outcome }) => kind === "init" && outcome === "done") && tryFindProject(repository.dir)) {
    findOpenSessions(services, records, ({ kind }) => kind === "init");
    return { kind: "done", message: "The interrupted init had landed. The project is ready." };
  }
  assertUnplanned(repository.dir);
  await commitExistingFiles(repository);
  await warnOfUncommitted(services);
  const title = `Plan: ${oneLine(request?.text ?? "", 200)}`;
  return startPlanning(services, { kind: "init", title, role: "initializer", slot: 1, request }, initSession);
}

/** Refuses a folder in which `init` would write over a plan, or over a file of the user's. */
export function assertUnplanned(dir: string): void {
  const project = tryFindProject(dir);
  if (project) {
    throw new LhaError(`${project} has a plan already`, 'Nothing was changed. Extend it with: lha add "what you want"');
  }
  if (!existsSync(join(dir, FILES.progress))) return;
  throw new LhaError(`lha would write over your ${FILES.progress}`, "Nothing was changed. Rename that file first.");
}

async function initSession(session: Session): Promise<Outcome> {
  await prepareWorkspace(session);
  const ignore = join(session.workspace.work.dir, ".gitignore");
  if (!lstatSync(ignore, { throwIfNoEntry: false })) writeFileSync(ignore, readTemplate("gitignore"), { flag: "wx" });
  const result = await makePlan(session, {
    refuseWrite: await guardUsersFiles(session),
    accept: (setup) => acceptSkeleton(session, setup),
  });
  if (result.kind === "failed") return landFailure(session, result.reason);
  for (;;) {
    const commit = await withBranch(session.services.repository, (tip) => landProject(session, result, tip));
    const message = `Planned ${plural(result.added.length, "feature")}, and saw init.sh start the app.`;
    if (commit) return { kind: "done", message, commit };
  }
}

/** Gives nothing if the user committed at the same moment. */
async function landProject(
  session: Session,
  { setup, added, commit: skeleton }: Planned & { added: Addition[] },
  tip: string | undefined,
): Promise<string | undefined> {
  const { id, job, services } = session;
  const { repository } = services;
  const { dir } = repository;
  assertUnplanned(dir);
  const words = job.request?.text ?? "";
  const { config, text } = configWith(dir, setup);
  const plan = addFeatures(undefined, added);
  const project = {
    dir,
    name: config.name ?? basename(dir),
    config,
    plan,
    records: readRecords(dir),
    checks: new Set([]),
  };
  const summary = `Planned ${plural(added.length, "feature")} and set up the project for: ${words}`;
  const record = recordOf(session, project.records, { outcome: "done", summary });
  const commit = await buildCommit(repository, {
    parent: tip,
    code: await skeletonOn(session, skeleton as string, tip),
    changes: { [FILES.spec]: specText(dir, words, setup.spec), [FILES.config]: text, ...stateChanges(project, record) },
    message: commitMessage(session, job.title, summary),
    session: id,
  });
  const result = await advance(repository, tip, commit);
  if (result.kind !== "overwrites") return result.kind === "landed" ? commit : undefined;
  throw new LhaError(
    `the new project would write over your uncommitted ${oneLine(result.paths.join(", "))}`,
    "Commit them to keep them, or move them away. Then run `lha init` again: the work is kept.",
    Exit.needsPerson,
  );
}

/** A spec.md that the user already has stays at the top. */
function specText(dir: string, words: string, specification: string): string {
  const own = readSpec(dir);
  const kept = own?.file === FILES.spec && own.text.trim() !== words.trim() ? [own.text] : [];
  return `${[...kept, words, "# Specification", specification].join("\n\n")}\n`;
}
