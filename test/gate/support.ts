// The gate with two commits and no model.
import { execaSync } from "execa";
import { afterAll } from "vitest";
import { Browser } from "../../src/checks/browser.ts";
import { makeCandidate } from "../../src/gate/candidate.ts";
import { judge } from "../../src/gate/gate.ts";
import { ProofFile } from "../../src/gate/proofs.ts";
import type { Review } from "../../src/gate/review.ts";
import { criteriaOf, describeRejection } from "../../src/gate/verdict.ts";
import { checkPath, flowPath, STATE_PATHS } from "../../src/project/layout.ts";
import { openRepository } from "../../src/repo/repository.ts";
import { readFilesAt } from "../../src/repo/state.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { userGit } from "../support/lha.ts";
import { scratchSettings, writeFiles } from "../support/scratch.ts";

export const SECRET = "dummy-deploy-secret-1234";
export const approve: Review = async () => ({ ok: true, detail: "Fine." });
/** Saves the wait for a check's time-out, where a case is not about rule 1. */
const FAILED_BEFORE = [{ rule: 1 as const, ok: true, detail: "Seen before.", ms: 0 }];

const usual = scratchSettings();
const browser = new Browser(usual, () => {});
afterAll(() => browser.close());

/** What a coder does in its workspace, and what it proposes. Any other field goes into the candidate. */
export interface Work extends Partial<Parameters<typeof makeCandidate>[0]> {
  files?: Record<string, string | Uint8Array>;
  bash?: string;
  checks?: Record<string, unknown>;
  flows?: Record<string, unknown>;
}

export async function gateOf(dir: string, env?: Record<string, string>) {
  const settings = env && Object.keys(env).length > 0 ? scratchSettings(env) : usual;
  const repository = await openRepository(dir, settings.env);
  const workspace = await openWorkspace({ settings, root: repository.root, dir, slot: 1, copy: [], notify() {} });
  const runner = {
    workspace: { ...workspace, secrets: [SECRET] },
    proofs: new ProofFile(workspace.folder),
    browser,
    signal: new AbortController().signal,
    notify() {},
  };
  const { work } = workspace;

  async function candidateOf({ files = {}, bash, checks = {}, flows = {}, ...fields }: Work) {
    const base = userGit(dir, "rev-parse", "HEAD");
    await work.reset(base, repository);
    writeFiles(work.dir, files);
    if (bash) execaSync("bash", ["-c", bash], { cwd: work.dir });
    const texts = [
      ...Object.entries(checks).map(([id, check]) => [checkPath(id), JSON.stringify(check)]),
      ...Object.entries(flows).map(([name, steps]) => [flowPath(name), JSON.stringify(steps)]),
    ];
    const snapshot = await work.snapshot(base, STATE_PATHS, Object.fromEntries(texts));
    return makeCandidate({ kind: "feature", base, summary: "Did it.", ...snapshot, ...fields });
  }

  async function submit(change: Work, { review = approve, earlier = FAILED_BEFORE, advise = false } = {}) {
    const candidate = await candidateOf(change);
    const criteria = criteriaOf(await readFilesAt(repository, candidate.base), candidate, []);
    const verdict = await judge({ candidate, source: work.repo, criteria, earlier, advise }, runner, review);
    return { candidate, verdict, rejection: describeRejection(verdict) };
  }
  return { repository, workspace, runner, candidateOf, submit };
}
