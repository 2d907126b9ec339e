import type { Commit } from "../../platform/git-log.ts";
import { oneLine } from "../../platform/text.ts";
import type { SessionRecord } from "../../project/records.ts";
import { badge, block, type Html, html, prose } from "./html.ts";

/** A line of a list, which opens. */
export interface Row {
  id: string;
  /** The attributes that the filters go by. */
  facets: Html;
  head: Html;
  body: Html;
}

export function verdictBlock(record: SessionRecord | undefined): Html {
  const verdict = record?.verdict;
  return block(
    "Reviewer",
    verdict && html`<p>${badge(verdict.approve ? "approved" : "vetoed")} ${prose(verdict.reason, 1000)}</p>`,
  );
}

export function commitBlock(commit: Pick<Commit, "hash" | "subject"> | undefined): Html {
  return block("Commit", commit && html`<p><code>${commit.hash.slice(0, 7)}</code> ${oneLine(commit.subject)}</p>`);
}
