import { stepsOf } from "../../checks/suite.ts";
import { oneLine } from "../../platform/text.ts";
import type { FeatureStatus } from "../../project/state.ts";
import { anchor, block, type Html, html, line } from "./html.ts";
import { type Report, suiteOf } from "./report.ts";
import type { TraceCache } from "./traces.ts";

const LATEST = 4;
const PER_FEATURE = 8;

/** Each feature's screenshots from its last attempt, and a gallery of the latest to pass. The newest are drawn first. */
export function screenshotsOf(report: Report, traces: TraceCache): { shots: Map<string, Html>; gallery: Html } {
  const attempts = report.status.features.flatMap((feature) => {
    const record = feature.history.findLast(
      ({ kind, outcome }) => kind !== "decision" && ["passed", "failed", "waiting"].includes(outcome),
    );
    return record && traces.has(record.id) ? [{ feature, record }] : [];
  });
  const shots = new Map<string, Html>();
  const cards: Html[] = [];
  for (const { feature, record } of attempts.sort((a, b) => b.record.seq - a.record.seq)) {
    const { ok, files } = traces.screenshots(record.id);
    const last = files.at(-1);
    if (!last) continue;
    const hasPassed = ok && record.outcome !== "failed";
    const isCurrent = feature.state === "passing" || feature.state === "waiting";
    const claims = hasPassed ? claimsOf(feature, report) : [];
    const figures = files.slice(0, PER_FEATURE).map((file, index) => {
      const claim = claims[index];
      const picture = traces.pictures.show(
        record.id,
        file,
        claim ?? `The app during the check of ${oneLine(feature.id, 60)}`,
      );
      return html`<figure>${picture}${claim && html`<p class="note">${line(claim, 400)}</p>`}</figure>`;
    });
    const title = !ok
      ? "Where the check failed"
      : !hasPassed
        ? "In the last attempt"
        : isCurrent
          ? "Screenshots"
          : "When it last passed";
    shots.set(feature.id, block(title, html`${figures}`));
    const src =
      hasPassed && feature.state === "passing" && cards.length < LATEST && traces.pictures.sourceOf(record.id, last);
    if (src) cards.push(card(feature, src));
  }
  return {
    shots,
    gallery: html`${cards.length > 0 && html`<h2>Latest to pass</h2><div class="gallery">${cards}</div>`}`,
  };
}

/** What each `look` step is to show. Their pictures come first, in the same order. */
function claimsOf(feature: FeatureStatus, report: Report): string[] {
  const { checks, flows } = suiteOf(feature, report);
  const check = checks.get(feature.id);
  return check
    ? stepsOf(check, flows).flatMap(({ step }) => ("do" in step && step.do === "look" ? step.claim : []))
    : [];
}

function card({ id, description }: FeatureStatus, src: string): Html {
  return html`<a class="card" href="#${anchor("feature", id)}">
    <img src="${src}" alt=""><span><b>${oneLine(id)}</b> ${line(description)}</span></a>`;
}
