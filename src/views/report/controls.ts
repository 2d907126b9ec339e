import { oneLine } from "../../platform/text.ts";
import type { Wait } from "../../project/ledger.ts";
import type { FeatureStatus } from "../../project/state.ts";
import type { PageAction } from "./actions.ts";
import { type Html, html } from "./html.ts";
import type { Report } from "./report.ts";

const WHY = "Why? You can leave this empty.";

/** A button of the served page. With `ask`, the page first asks for the action's words. */
export function control(label: string, action: PageAction, ask?: string): Html {
  return html`<button type="button" data-action="${JSON.stringify(action)}" ${ask && html`data-ask="${oneLine(ask, 2000)}"`}>${label}</button>`;
}

/** A saved report has none. */
export function controls({ isServed }: Pick<Report, "isServed">, ...buttons: (Html | false | undefined)[]): Html {
  return html`${isServed && buttons.some(Boolean) && html`<div class="controls">${buttons}</div>`}`;
}

/** What a feature that needs a person is waiting for, if a button can give it. */
export function remedyFor({ id, state, wait, staysFlaky }: FeatureStatus): Html | undefined {
  if (wait?.outcome === "asked") return control("Answer", { do: "answer", id }, wait.question ?? wait.summary);
  return state === "blocked" || state === "skipped" || staysFlaky ? control("Retry", { do: "retry", id }) : undefined;
}

export function featureControls(feature: FeatureStatus, report: Report): Html {
  if (!report.isServed) return html``;
  const { id, state, wait, history } = feature;
  const isOpen = state === "failing" || state === "claimed" || state === "blocked";
  const isSettled = state === "passing" && !wait;
  const hasLanded = history.some(({ outcome }) => outcome === "passed");
  const moves = ["first", "up", "down", "last"].map((place) => control(`Move ${place}`, { do: "move", id, place }));
  return controls(
    report,
    remedyFor(feature),
    (isOpen || wait?.outcome === "asked") && control("Skip", { do: "skip", id }, WHY),
    isSettled && control("Ask for a change", { do: "change", id }, "What should be different?"),
    isSettled && hasLanded && control("Undo", { do: "undo", id }, `This reverts its code and drops its check. ${WHY}`),
    ...(isOpen ? moves : []),
  );
}

/** They go beside the diff of `commit`. Work that has a pull request is merged there. */
export function reviewControls(wait: Wait, commit: string | undefined, report: Report): Html {
  const id = wait.feature ?? wait.branch ?? "";
  return controls(
    report,
    commit !== undefined && !wait.pull && control("Approve", { do: "approve", id, commit }),
    control("Reject", { do: "reject", id, wait: wait.id }, "What should the next attempt do differently?"),
  );
}

/** Outside every part that an update replaces, so that what a person is typing stays. */
export const ASKING = html`<dialog id="ask" aria-labelledby="ask-title"><form method="dialog">
    <h2 id="ask-title"></h2><label><span></span><textarea rows="4"></textarea></label><p role="alert"></p>
    <div class="controls"><button value="send">Send</button><button value="cancel">Cancel</button></div>
  </form></dialog>
  <div id="result" hidden><p role="status"></p><button type="button">Dismiss</button></div>`;
