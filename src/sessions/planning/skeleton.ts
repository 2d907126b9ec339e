import { basename } from "node:path";
import type { ToolResult } from "../../agent/tool.ts";
import type { CheckEnvironment } from "../../checks/play/turn.ts";
import { listPaths } from "../../platform/git.ts";
import { clip } from "../../platform/text.ts";
import { isSameCode } from "../../repo/fingerprint.ts";
import type { Setup } from "../../tools/session/finish-setup.ts";
import type { Checkout } from "../../workspace/checkout.ts";
import { copyCommit } from "../../workspace/clone.ts";
import { diffOf, type Snapshot, takeSnapshot } from "../gate/candidate.ts";
import { passesTwice } from "../gate/own-check.ts";
import { findFailures } from "../gate/regressions.ts";
import { asGate, type Ruling, rule } from "../gate/ruling.ts";
import { isSound } from "../gate/soundness.ts";
import type { Session } from "../session.ts";
import { tryCommit } from "../site.ts";
import { configWith } from "./first-config.ts";
import type { Planned } from "./plan.ts";

/** For the file tools: the initializer adds files, and changes none of the user's. */
export async function guardUsersFiles({ services, job }: Session): Promise<(path: string) => string | undefined> {
  const paths = new Set(await listPaths(services.repository, job.base));
  return (path) =>
    paths.has(path) && !isIgnoreFile(path)
      ? `${path} is the user's. Leave it as it is, or plan a feature for it.`
      : undefined;
}

/** The gate of `init`: the new files are sound, and init.sh starts the app from a clean checkout. */
export async function acceptSkeleton(session: Session, setup: Setup): Promise<ToolResult<Planned>> {
  const { work } = session.workspace;
  const { repository } = session.services;
  const { config } = configWith(repository.dir, setup);
  const { snapshot, undone } = await newFilesOnly(work, session.job.base);
  const { ok, detail } = await asGate(session, async (): Promise<Ruling> => {
    const sound = await rule(session, 4, () => isSound(session, snapshot, "code"));
    if (!sound.ok) return sound;
    return tryCommit(
      { ...session, config },
      snapshot.commit,
      async (trial) => {
        const starts = await passesTwice(session, trial, undefined);
        if (starts.ok) await warnOfRedTests(session, trial.stage, config.test);
        return starts;
      },
      work.repo,
    );
  });
  const note = undone.length > 0 ? `\nYour changes to the user's files were left out: ${undone.join(", ")}` : "";
  if (!ok) return { error: true, text: `Not accepted. ${detail}${note}` };
  await copyCommit(work.repo, repository, snapshot.commit);
  return { text: "Accepted: init.sh starts the app.", value: { kind: "planned", setup, commit: snapshot.commit } };
}

/** The skeleton on top of `tip`. If the user has committed a file of the same name meanwhile, theirs stays. */
export async function skeletonOn(session: Session, skeleton: string, tip: string | undefined): Promise<string> {
  const { repository } = session.services;
  const { gate } = session.workspace;
  if (await isSameCode(repository, session.job.base, tip)) return skeleton;
  await gate.reset(tip, repository);
  const theirs = await gate.apply(skeleton, repository);
  const { commit } = await takeSnapshot(gate, tip, theirs);
  await copyCommit(gate.repo, repository, commit);
  return commit;
}

/** A command can change what the file tools refuse to. Of such changes, only lines added to a .gitignore are kept. */
async function newFilesOnly(
  work: Checkout,
  base: string | undefined,
): Promise<{ snapshot: Snapshot; undone: string[] }> {
  const all = await takeSnapshot(work, base);
  const undone: string[] = [];
  for (const { path, before } of all.changes) {
    if (!before || (isIgnoreFile(path) && (await onlyAddsLines(all, path)))) continue;
    undone.push(path);
  }
  return { snapshot: undone.length > 0 ? await takeSnapshot(work, base, undone) : all, undone };
}

async function onlyAddsLines(snapshot: Snapshot, path: string): Promise<boolean> {
  const counts = await diffOf(snapshot, ["--numstat", "--ignore-space-at-eol"], [`:(literal)${path}`]);
  return counts.split("\t")[1] === "0";
}

async function warnOfRedTests(session: Session, stage: CheckEnvironment, commands: string[]): Promise<void> {
  const { failures } = await findFailures(session, stage, { checks: new Map(), commands });
  for (const { evidence } of failures) {
    session.emit({
      type: "warning",
      message: `This test command guards nothing until it passes. ${clip(evidence, 600)}`,
    });
  }
}

function isIgnoreFile(path: string): boolean {
  return basename(path) === ".gitignore";
}
