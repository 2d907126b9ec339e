import { createHash } from "node:crypto";
import { describeFailure } from "../../checks/describe.ts";
import type { CheckResult } from "../../checks/result.ts";
import { runCheck } from "../../checks/run-check.ts";
import type { Check } from "../../checks/schema.ts";
import type { Suite } from "../../checks/suite.ts";
import type { Session } from "../session.ts";
import { type Trial, tryCommit } from "../site.ts";
import { assertCouldRun } from "./replay-all.ts";
import type { Ruling } from "./ruling.ts";

/** The claim of the screenshot that the gate takes itself. */
export const END_OF_CHECK = "The page at the end of the check";

/**
 * Rule 1: a check that passes without the change tests nothing new. One that has failed there is not tried again after
 * a rejection, since going back to the starting commit may mean installing its dependencies anew.
 */
export async function failsOnBase(
  session: Session,
  base: string,
  check: Check,
  flows: Suite["flows"],
): Promise<Ruling> {
  const key = createHash("sha256")
    .update(JSON.stringify([base, check, [...flows]]))
    .digest("hex");
  if (session.trace.saved("failed_on_base") === key) return { ok: true, detail: "As at the last submission." };
  const ruling = await tryOnBase(session, base, check, flows);
  if (ruling.ok) session.trace.save("failed_on_base", key);
  return ruling;
}

function tryOnBase(session: Session, base: string, check: Check, flows: Suite["flows"]): Promise<Ruling> {
  return tryCommit(session, base, async ({ stage, startFailure }) => {
    if (startFailure) return { ok: true, detail: "The app does not start there." };
    const result = await runCheck(session.job.feature?.id ?? "new", check, { ...stage, flows });
    await assertCouldRun(session, [result]);
    if (result.result === "fail") return { ok: true, detail: result.message };
    if (result.result === "error") return { ok: false, detail: describeFailure(result) };
    return { ok: false, detail: "The check passes on the starting commit, so it proves nothing about a change." };
  });
}

/** Rule 2: first on the newly started app, then on the data that run left, with no retry. */
export async function passesTwice(
  session: Session,
  { stage, startFailure }: Trial,
  own: { id: string; check: Check } | undefined,
): Promise<Ruling & { looks: CheckResult["looks"] }> {
  const refuse = (detail: string, image?: Uint8Array) => ({ ok: false, detail, images: image && [image], looks: [] });
  if (startFailure) return refuse(`The app does not start from a clean checkout of your files.\n${startFailure}`);
  if (!own) return { ok: true, detail: "The app starts.", looks: [] };

  const first = await runCheck(own.id, own.check, stage, { screenshot: true });
  await assertCouldRun(session, [first]);
  if (first.result !== "pass") return refuse(describeFailure(first), first.screenshot);

  const restart = own.check.fresh ? await stage.app.start({ signal: stage.signal }) : undefined;
  if (restart && !restart.ok) return refuse(`The app did not start a second time.\n${restart.reason}`);
  const second = await runCheck(own.id, own.check, stage);
  await assertCouldRun(session, [second]);
  if (second.result !== "pass") {
    const advice = 'Checks share one app: use {{unique}} in what it creates, or set "fresh" if it needs empty data.';
    return refuse(`It passed once, then failed. ${advice}\n${describeFailure(second)}`, second.screenshot);
  }
  const last = own.check.steps.at(-1);
  const endsWithLook = last !== undefined && "do" in last && last.do === "look";
  const image = endsWithLook ? undefined : first.screenshot;
  const end = image ? [{ claim: END_OF_CHECK, image, user: first.user }] : [];
  const looks = [...first.looks, ...end];
  return { ok: true, detail: `In ${first.ms} and ${second.ms} ms.`, images: looks.map(({ image }) => image), looks };
}
