import type { Decided, Decision } from "../operations/steer/decisions.ts";
import { oneLine, plural } from "../platform/text.ts";
import { findFeature } from "../project/state.ts";

/** What a person's decision changed, and what follows from it. */
export function describeDecision(decision: Decision, decided: Decided): string {
  const { before, after } = decided;
  const lines = [
    ...(decision.feature === undefined ? aboutProject(decided) : aboutFeature(decision.feature, decided)),
    before.stopped && !after.stopped && "The project is no longer stopped.",
    after.stopped && `The project is still stopped: ${after.stopped}. To go on, run: lha feature retry`,
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}

function aboutProject({ changed, before }: Decided): string[] {
  if (!changed) return ["Nothing is blocked or stopped, so nothing was changed."];
  const freed = before.features.filter(({ state }) => state === "blocked").map(({ id }) => id);
  if (freed.length === 0) return ["Failed attempts no longer count."];
  return [`Unblocked ${plural(freed.length, "feature")}: ${oneLine(freed.join(", "))}`];
}

function aboutFeature(name: string, { changed, before, after }: Decided): (string | false | undefined)[] {
  const { id, state } = findFeature(after, name);
  if (!changed) return [`${id} is ${state}, and nothing was changed.`];
  const { wait } = findFeature(before, name);
  const open = state === "failing" || state === "claimed";
  const held = after.features.filter((other) => other.state === "failing" && other.depends_on.includes(id));
  return [
    open ? `${id} is open again: a later session takes it up.` : `${id} is ${state}.`,
    wait?.outcome === "waiting" && `Its verified work stays on ${wait.branch}, and lha will not land it.`,
    state === "skipped" &&
      held.length > 0 &&
      `These depend on it, and cannot start: ${oneLine(held.map(({ id }) => id).join(", "))}`,
  ];
}
