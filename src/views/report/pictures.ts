import { oneLine } from "../../platform/text.ts";
import type { FeatureStatus } from "../../project/state.ts";
import { anchor, type Html, html } from "./html.ts";
import type { Report } from "./report.ts";
import type { Picture, TraceCache } from "./traces.ts";

/** Of the screenshots in a file, before base64. The newest come first. */
const EMBEDDED_BYTES = 9e6;
const LATEST = 4;

/** A feature's screenshot. It has no `src` if the file had no room for it. */
export interface Shot {
  ok: boolean;
  src?: string;
}

/** Each feature's screenshot from its last attempt, newest first: embedded for a file, by address when served. */
export function shotsOf({ status }: Report, traces: TraceCache, embed: boolean): Map<FeatureStatus, Shot> {
  const attempts = status.features.flatMap((feature) => {
    const record = feature.history.findLast(
      ({ kind, outcome, feature: id }) =>
        id === feature.id && kind !== "decision" && ["passed", "failed", "waiting"].includes(outcome),
    );
    return record && traces.has(record.id) ? [{ feature, record }] : [];
  });
  const shots = new Map<FeatureStatus, Shot>();
  let room = EMBEDDED_BYTES;
  for (const { feature, record } of attempts.sort((a, b) => b.record.seq - a.record.seq)) {
    const picture = traces.picture(record.id);
    if (!picture) continue;
    // The gallery holds a second copy of the first few.
    const bytes = embed ? picture.bytes * (latest(shots).length < LATEST ? 2 : 1) : 0;
    const fits = bytes <= room;
    if (fits) room -= bytes;
    shots.set(feature, { ok: picture.ok, src: fits ? sourceOf(picture, traces, embed) : undefined });
  }
  return shots;
}

function sourceOf({ session, file }: Picture, traces: TraceCache, embed: boolean): string | undefined {
  if (!embed) return `images/${encodeURIComponent(session)}/${file}`;
  const image = traces.image(session, file);
  return image && `data:${image.type};base64,${image.bytes.toString("base64")}`;
}

export function gallery(shots: Map<FeatureStatus, Shot>): Html {
  const cards = latest(shots).map(
    ([feature, { src }]) => html`<a class="card" href="#${anchor("feature", feature.id)}">
      <img src="${src}" alt=""><span><b>${oneLine(feature.id)}</b> ${oneLine(feature.description)}</span></a>`,
  );
  return html`${cards.length > 0 && html`<h2>Latest to pass</h2><div class="gallery">${cards}</div>`}`;
}

function latest(shots: Map<FeatureStatus, Shot>): [FeatureStatus, Shot][] {
  const found: [FeatureStatus, Shot][] = [];
  for (const [feature, shot] of shots) {
    if (found.length === LATEST) break;
    if (shot.src && shot.ok && feature.state === "passing") found.push([feature, shot]);
  }
  return found;
}
