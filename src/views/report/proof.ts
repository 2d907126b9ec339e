import { type Coverage, coverageOf } from "../../checks/coverage.ts";
import { describeStep } from "../../checks/describe.ts";
import type { Step } from "../../checks/schema.ts";
import { oneLine } from "../../platform/text.ts";
import type { FeatureStatus } from "../../project/state.ts";
import { attemptedCheck } from "../explain.ts";
import { describeScore, type ExplainedStrength, explainStrength } from "../strength.ts";
import { block, type Html, html, items, prose } from "./html.ts";
import { type Report, suiteOf } from "./report.ts";

const MAX_FLOWS = 50;
const MAX_REVIEWER_CHECKS = 10;
const NO_CHECK = html`<p class="note">No check is stored, so lha has not verified this feature.</p>`;
const NO_PROOF = html` <span class="badge" data-tone="warning">no proof</span>`;

/** What a feature asks for, the check that proves it, and how far that check can be trusted. */
export function proof(feature: FeatureStatus, report: Report): Html {
  const { id, steps, wait, images = [] } = feature;
  const suite = suiteOf(feature, report);
  const check = suite.checks.get(id);
  const waits = wait?.outcome === "waiting";
  const strength = waits ? wait.strength : report.strengths.get(id);
  const attempted = attemptedCheck(feature);
  const coverage = check && coverageOf(steps, check, suite.flows);
  const asked = coverage ? items(coverage, 30, coveredStep) : items(steps, 30, (step) => prose(step, 400));
  const added = check?.reviewer_checks?.slice(0, MAX_REVIEWER_CHECKS);
  return html`${block("Asked for", steps.length > 0 && html`<ol class="steps">${asked}</ol>`)}
    ${block("Pictures of what is wanted", images.length > 0 && html`<ul>${items(images, 12, (path) => html`<code>${oneLine(path)}</code>`)}</ul>`)}
    ${block("Check", check ? stepList(check.steps) : !waits && NO_CHECK)}
    ${block("The check of the last attempt", attempted && wordList(attempted))}
    ${added?.map((steps) => block("Added to the check by a reviewer", stepList(steps)))}
    ${block("Strength", check && strength && findings(explainStrength(strength, check)))}`;
}

/** The steps that checks share, told once. */
export function flows({ suite }: Report): Html {
  const told = [...suite.flows]
    .slice(0, MAX_FLOWS)
    .map(([name, steps]) =>
      block(name === "setup" ? "setup (runs before each check)" : oneLine(name), stepList(steps)),
    );
  return html`${told.length > 0 && html`<details><summary>Flows that the checks share</summary>${told}</details>`}`;
}

function stepList(steps: readonly Step[]): Html {
  return wordList(steps.map(describeStep));
}

function wordList(steps: readonly string[]): Html {
  return html`<ol class="steps plain">${items(steps, 60, (step) => prose(step, 400))}</ol>`;
}

function coveredStep({ step, proofs }: Coverage): Html {
  const list = html`<ul class="proofs plain" aria-label="Proof">${items(proofs, 10, (words) => prose(words, 400))}</ul>`;
  return html`${prose(step, 400)}${proofs.length > 0 ? list : NO_PROOF}`;
}

function findings(strength: ExplainedStrength): Html {
  const { survived } = strength;
  const list = survived.length > 0 && html`<ul>${items(survived, 10, ({ message }) => prose(message, 800))}</ul>`;
  return html`<p>${describeScore(strength)}</p>${list}`;
}
