import { landDecision } from "../../landing/decisions.ts";
import { LhaError } from "../../platform/errors.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { readProject } from "../../project/project.ts";
import { type FeatureStatus, findFeature, type Status, statusOf } from "../../project/state.ts";
import { openRepository } from "../../repo/repository.ts";

/** What a person decided about a feature. A retry with no feature is about the whole project. */
export interface Decision {
  outcome: "retried" | "skipped" | "answered";
  feature?: string;
  /** The answer, or the reason. */
  words?: string;
}

export interface Decided {
  /** False if things already were as the person wanted, so nothing was committed. */
  changed: boolean;
  before: Status;
  after: Status;
}

const VERBS = { retried: "Retry", skipped: "Skip", answered: "Answer the question of" };
const MAX_WORDS_BYTES = 2000;

/** Commits a decision as a record, so that it holds in every clone. It does not wait for a running session. */
export async function decide(dir: string, settings: Settings, decision: Decision): Promise<Decided> {
  const { outcome } = decision;
  const before = statusOf(readProject(dir));
  const feature = decision.feature === undefined ? undefined : findFeature(before, decision.feature);
  const summary = checkedWords(decision.words ?? "", settings);
  if (outcome === "answered") assertAnswerable(feature, summary);
  if (!changesAnything(outcome, feature, before)) return { changed: false, before, after: before };

  const question = outcome === "answered" ? feature?.wait?.question : undefined;
  const subject = `${VERBS[outcome]} ${feature ? oneLine(feature.id) : "all blocked features"}`;
  const fields = { outcome, feature: feature?.id, summary, question, subject };
  await landDecision(await openRepository(dir, settings.env), () => fields);
  return { changed: true, before, after: statusOf(readProject(dir)) };
}

function changesAnything(outcome: Decision["outcome"], feature: FeatureStatus | undefined, status: Status): boolean {
  if (outcome === "skipped") return feature?.state !== "skipped";
  if (status.stopped) return true;
  if (feature) return hasUsedAttempts(feature) || feature.state === "skipped" || feature.wait !== undefined;
  return status.features.some(hasUsedAttempts);
}

function hasUsedAttempts({ failures, flaky, steadyings }: FeatureStatus): boolean {
  return failures > 0 || (flaky !== undefined && steadyings > 0);
}

function assertAnswerable(feature: FeatureStatus | undefined, answer: string): void {
  if (feature?.wait?.outcome !== "asked") {
    throw new LhaError(`${feature?.id} has no open question`, 'To steer later sessions, run: lha note "your words"');
  }
  if (answer === "") throw new LhaError("the answer is empty", `The question is: ${feature.wait.question}`);
}

/** A person's words as a record may hold them. */
export function checkedWords(words: string, { secrets }: Settings): string {
  const text = maskSecrets(words.trim(), secrets);
  if (Buffer.byteLength(text) <= MAX_WORDS_BYTES) return text;
  throw new LhaError(
    `the text is over the limit of ${MAX_WORDS_BYTES} bytes`,
    "Put the details in spec.md or another committed file, and refer to it.",
  );
}
