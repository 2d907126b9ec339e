import { oneLine } from "../../platform/text.ts";
import type { Wait } from "../../project/ledger.ts";
import type { FeatureStatus } from "../../project/state.ts";
import { reviewControls } from "./controls.ts";
import { block, type Html, html, line, webLink } from "./html.ts";
import { landedCommits, type Report } from "./report.ts";

/** The commits that made the feature what it is, each with its diff, newest first. */
export function landedWork(feature: FeatureStatus, report: Report): Html {
  const blocks = landedCommits(feature, report.commits).map(({ hash, subject }) =>
    block("Commit", html`<p><code>${hash.slice(0, 7)}</code> ${line(subject)}</p>${report.diffs.show({ head: hash })}`),
  );
  return html`${blocks}`;
}

/** All that is on the branch, and the way to approve or reject just that. */
export function waitingWork(wait: Wait | undefined, report: Report): Html {
  if (wait?.outcome !== "waiting") return html``;
  const work = report.waiting.get(wait.id);
  const place = work
    ? html`at <code>${work.head.slice(0, 7)}</code>`
    : "is not in this clone. Fetch it to see its check and its diff";
  return block(
    "Waiting work",
    html`<p><code>${oneLine(wait.branch ?? "")}</code> ${place}. ${wait.pull && webLink(wait.pull.url)}</p>
      ${reviewControls(wait, work?.head, report)}${work && report.diffs.show(work)}`,
  );
}
