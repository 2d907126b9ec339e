import { landDecision } from "../../landing/decisions.ts";
import { LhaError } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import { addStep, moveFeature, setPasses } from "../../project/plan/edit.ts";
import { renderProgress } from "../../project/progress.ts";
import { findFeature, statusOf } from "../../project/state.ts";
import { openRepository } from "../../repo/repository.ts";
import { readProjectAt } from "../../repo/state.ts";
import { commitState, withBranch } from "../../repo/transaction.ts";
import { checkedWords } from "./decisions.ts";

/** Opens a built feature again, with one more step. In the plan, the wish binds its reviewer and every later repair too. */
export async function change(dir: string, settings: Settings, name: string, words: string): Promise<string> {
  const summary = checkedWords(words, settings);
  if (summary === "")
    throw new LhaError("the change is empty", 'Say what you want: lha feature change ID "sort by date"');
  let id = name;
  await landDecision(await openRepository(dir, settings.env), (project) => {
    const feature = findFeature(statusOf(project), name);
    const { state, history, wait } = feature;
    id = feature.id;
    const isBuilt = state === "passing" || state === "claimed" || history.at(-1)?.outcome === "changed";
    if (!isBuilt || wait) {
      const hint = wait ? "`lha status` says what it waits for." : `Reword it in ${FILES.plan}.`;
      throw new LhaError(`${id} is ${wait ? "waiting" : state}, and only a passing feature can be changed`, hint);
    }
    const plan = addStep(
      setPasses(project.plan, id, false),
      id,
      `Changed later, which overrides the above: ${summary}`,
    );
    return { outcome: "changed", feature: id, summary, plan, subject: `Ask for a change to ${id}` };
  });
  return `${id} is open again, with the change as its last step. Its code stays until a session has made it.`;
}

/** Moves a feature in the plan: `first`, `last`, `up`, `down`, or to a place counted from 1. */
export async function move(dir: string, settings: Settings, name: string, where: string): Promise<string> {
  const repository = await openRepository(dir, settings.env);
  const read = async (tip: string | undefined) => {
    const project = await readProjectAt(repository, tip);
    const status = statusOf(project);
    const feature = findFeature(status, name);
    const from = status.features.indexOf(feature);
    return { project, id: feature.id, from, to: placeOf(where, from, status.features.length - 1) };
  };
  return withBranch(repository, async (tip) => {
    const { project, id, from, to } = await read(tip);
    if (to !== from) {
      await commitState(repository, async (tip) => {
        const { project, to } = await read(tip);
        const plan = moveFeature(project.plan, id, to);
        const changes = { [FILES.plan]: plan.text, [FILES.progress]: renderProgress({ ...project, plan }) };
        return { changes, message: `Move ${oneLine(id)} to place ${to + 1}` };
      });
    }
    return `${id} is at place ${to + 1} of ${project.plan.features.length}.`;
  });
}

function placeOf(where: string, from: number, last: number): number {
  const named = new Map(Object.entries({ first: 0, last, up: from - 1, down: from + 1 }));
  const place = /^[1-9]\d*$/.test(where) ? Number(where) - 1 : named.get(where);
  if (place !== undefined) return Math.max(0, Math.min(last, place));
  throw new LhaError(`"${oneLine(where)}" is no place in the plan`, "Give first, last, up, down, or a number from 1.");
}
