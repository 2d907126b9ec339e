import { readSuite } from "../../checks/suite.ts";
import { buildOf, type Runner } from "../../gate/builds.ts";
import { type Candidate, makeCandidate } from "../../gate/candidate.ts";
import { measureSize } from "../../gate/erosion/measure.ts";
import { judge } from "../../gate/gate.ts";
import { runSuite } from "../../gate/suite-run.ts";
import { type Criteria, criteriaOf, describeRejection, RULES, type Verdict } from "../../gate/verdict.ts";
import { decisionCommit } from "../../landing/decisions.ts";
import { withPasses } from "../../landing/records.ts";
import { revertFeature } from "../../landing/revert.ts";
import { isAbout } from "../../landing/stack.ts";
import { Exit, LhaError } from "../../platform/errors.ts";
import { resolveCommit } from "../../platform/git.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { isSuitePath, recordPath, SUITE_PATHS } from "../../project/layout.ts";
import { findProject, type Project } from "../../project/project.ts";
import { argument, type FeatureStatus, findFeature, statusOf } from "../../project/state.ts";
import { advance } from "../../repo/advance.ts";
import { buildCommit } from "../../repo/commits.ts";
import { commitsOfRecords, findUnsquashed, landingsOf, type NamedCommit } from "../../repo/history.ts";
import type { Repository } from "../../repo/repository.ts";
import { codeFingerprint, readFilesAt, readProjectAt } from "../../repo/state.ts";
import { withBranch } from "../../repo/transaction.ts";
import { inProject, listChanges } from "../../repo/trees.ts";
import { newSessionId } from "../../trace/trace.ts";
import { copyCommit } from "../../workspace/clone.ts";
import { isClosed } from "../../workspace/confinement.ts";
import type { ProjectOptions, WithEnv } from "../options.ts";
import { type Runtime, withRuntime } from "../runtime.ts";
import { readTip } from "../schedule.ts";
import { checkedWords } from "./decisions.ts";

const ASKED_FOR = { ok: true, detail: "A person asked for it." };

/** Reverts a feature in a new commit that has passed the gate, and opens it again. It calls no model. */
export function undo(options: WithEnv<ProjectOptions>, name: string, reason = ""): Promise<string> {
  return withRuntime(options, { dir: findProject(options.dir) }, async (runtime) => {
    const summary = checkedWords(reason, runtime.settings);
    for (;;) {
      const { tip = "", project } = await readTip(runtime);
      const feature = findFeature(statusOf(project), name);
      const { candidate, verdict } = await judgeRevert(runtime, project, tip, feature);
      const commit = await landRevert(runtime.repository, feature, { ...candidate, summary }, verdict);
      // Without one, the branch has moved, and the verdict is about another tree.
      if (!commit) continue;
      const isSame =
        (await codeFingerprint(runtime.repository, tip)) === (await codeFingerprint(runtime.repository, commit));
      const stays = isSame ? " Its code stays: lha landed only its check." : "";
      return `${feature.id} is undone (${commit.slice(0, 8)}) and open again.${stays} To leave it out: lha feature skip ${argument(feature.id)}`;
    }
  });
}

async function judgeRevert(
  runtime: Runtime,
  project: Project,
  tip: string,
  feature: FeatureStatus,
): Promise<{ candidate: Candidate; verdict: Verdict }> {
  const { repository, browser, notify } = runtime;
  const { id } = feature;
  const commits = await commitsOfRecords(repository, tip, project.records);
  const landings = await findLandings(repository, project, feature, commits);
  const workspace = await runtime.workspace(1, project.config);
  const reverted = await revertFeature(repository, workspace.gate, { id, tip, landings });
  if ("conflicts" in reverted) {
    const builders = await featuresChanging(repository, project, feature, commits, reverted.conflicts);
    const who = builders.length > 0 ? builders.join(", ") : "later commits";
    throw wouldBreak(feature, `${who}, which built on its lines in ${oneLine(reverted.conflicts.join(", "), 600)}`);
  }
  await copyCommit(workspace.gate.repo, repository, reverted.commit);

  if (project.config.app !== false) await browser.ready(isClosed(project.config, runtime.settings));
  const candidate = makeCandidate({ kind: "undo", base: tip, commit: reverted.commit, summary: "" });
  const criteria = criteriaWithout(id, project);
  const runner = runtime.runner(workspace);
  const submission = { candidate, source: repository, criteria, earlier: [{ rule: 5 as const, ms: 0, ...ASKED_FOR }] };
  notify({ type: "phase", name: `Judging the project without ${id}` });
  const verdict = await judge(
    submission,
    runner,
    async () => ASKED_FOR,
    ({ rule, ok, detail, ms }) =>
      notify({ type: "gate_rule", rule, name: RULES[rule], ok, detail: clip(detail, 4000), ms }),
  );
  if (verdict.passed) return { candidate, verdict };
  const broken = verdict.rules.at(-1)?.rule === 4 ? [] : await findBroken(repository, runner, candidate, criteria);
  if (broken.length > 0) throw wouldBreak(feature, oneLine(broken.join(", "), 2000));
  const cause = `the project without ${id} does not pass the gate. ${clip(describeRejection(verdict), 2000)}`;
  throw new LhaError(cause, `Nothing was changed. ${askInstead(feature)}`, Exit.failed);
}

/** The commits that lha landed for the feature, oldest first. Each must hold no other feature's work. */
async function findLandings(
  repository: Repository,
  { records }: Project,
  feature: FeatureStatus,
  commits: ReadonlyMap<string, NamedCommit>,
): Promise<string[]> {
  const { id, wait, history, state } = feature;
  if (wait?.outcome === "waiting")
    throw new LhaError(
      `${id} has work that waits on a branch`,
      `Turn that down first: lha feature reject ${argument(id)}`,
    );
  const own = landingsOf(history);
  if (own.length === 0)
    throw new LhaError(`${id} is ${state}, and lha has landed no work on it to undo`, "Nothing was changed.");
  const others = records.filter((one) => one.outcome === "passed" && one.kind !== "repair" && one.feature !== id);
  const hashes = new Set<string | undefined>();
  for (const record of own) hashes.add((await findUnsquashed(repository, record)) ?? commits.get(record.id)?.hash);
  for (const hash of hashes) {
    const before = hash && (await resolveCommit(repository, `${hash}^`));
    const changes = hash && before ? await listChanges(repository, before, hash) : undefined;
    const paths = new Set(changes?.map(({ path }) => inProject(repository, path)));
    if (changes && !others.some((other) => paths.has(recordPath(other.id)))) continue;
    throw new LhaError(
      `the history holds no commit of ${id} alone: it is shallow, or was squashed`,
      `Nothing was changed. ${askInstead(feature)}`,
    );
  }
  return [...hashes].flatMap((hash) => hash ?? []);
}

/** The other features whose landings, since this one's first, have changed any of `paths`. */
async function featuresChanging(
  repository: Repository,
  { records }: Project,
  { id, history }: FeatureStatus,
  commits: ReadonlyMap<string, NamedCommit>,
  paths: readonly string[],
): Promise<string[]> {
  const since = landingsOf(history)[0]?.seq ?? 0;
  const found = new Set<string>();
  for (const { feature, outcome, seq, id: record } of records) {
    const hash = commits.get(record)?.hash;
    if (!hash || !feature || feature === id || outcome !== "passed" || seq < since) continue;
    const changes = await listChanges(repository, await resolveCommit(repository, `${hash}^`), hash);
    if (changes.some(({ path }) => paths.includes(path))) found.add(feature);
  }
  return [...found];
}

/** The gate stops at the first few regressions, and a person needs to know of all. */
async function findBroken(
  repository: Repository,
  runner: Runner,
  { base, commit }: Candidate,
  { config, passing }: Criteria,
): Promise<string[]> {
  const failingOn = async (at: string | undefined): Promise<string[]> => {
    const suite = readSuite(await readFilesAt(repository, at, SUITE_PATHS));
    const ids = passing.filter((id) => suite.checks.has(id));
    const run = await runSuite(await buildOf(repository, at, { runner, config, suite }), { ids, commands: true });
    return run.startFailure ? ids : run.failures.map(({ kind, name }) => (kind === "check" ? name : `\`${name}\``));
  };
  const [after, before] = [await failingOn(commit), await failingOn(base)];
  return after.filter((name) => !before.includes(name));
}

/** Gives nothing if the verdict is not about the branch as it is now. */
function landRevert(
  repository: Repository,
  { id, description }: FeatureStatus,
  { commit: code, summary }: Candidate,
  verdict: Verdict,
): Promise<string | undefined> {
  return withBranch(repository, async (tip) => {
    const project = await readProjectAt(repository, tip);
    if (!(await isAbout(repository, verdict, { base: tip, commit: code, criteria: criteriaWithout(id, project) })))
      return undefined;
    const session = newSessionId();
    const { changes, message } = decisionCommit(project, {
      ...{ id: session, outcome: "undone", feature: id, summary, subject: `Undo ${id}: ${description}` },
      size: await measureSize(repository, code),
      verified: verdict.complete ? verdict.candidate : undefined,
      plan: withPasses(project.plan, id, false),
    });
    // A commit takes the checks that its code has, and keeps those that it lacks.
    const dropped = (await listChanges(repository, tip, code))
      .filter(({ after }) => !after)
      .map(({ path }) => inProject(repository, path))
      .filter(isSuitePath);
    const all = { ...Object.fromEntries(dropped.map((path) => [path, null])), ...changes };
    const commit = await buildCommit(repository, {
      parent: tip,
      code,
      withSuite: true,
      changes: all,
      message,
      session,
    });
    const result = await advance(repository, tip, commit);
    if (result.kind !== "overwrites") return result.kind === "landed" ? commit : undefined;
    throw new LhaError(
      `undoing ${id} would write over your uncommitted changes to ${oneLine(result.paths.join(", "))}`,
      "Nothing was changed. Commit or stash them, and try again.",
      Exit.needsPerson,
    );
  });
}

function criteriaWithout(feature: string, { files }: Project): Criteria {
  return criteriaOf(files, {}, [{ feature, reason: "", commits: [] }]);
}

function wouldBreak(feature: FeatureStatus, what: string): LhaError {
  const hint = `Nothing was changed. Undo those first. ${askInstead(feature)}`;
  return new LhaError(`undoing ${feature.id} would break ${what}`, hint, Exit.failed);
}

function askInstead({ id }: FeatureStatus): string {
  return `A session can do it instead: lha feature change ${argument(id)} "what you want"`;
}
