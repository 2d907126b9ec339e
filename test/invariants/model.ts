// The scripted coder and reviewer. The reviewer approves everything, so only the gate's mechanical rules protect.
import { APPROVE, featureOf, PLAN, SUBMIT, write } from "../support/project.ts";
import { call, type StandInReply, type StandInRequest } from "../support/stand-in.ts";
import type { Dice } from "./dice.ts";
import { checkSteps, itemFile, SHARED_FILE } from "./shelf.ts";

const FIRST_TRY = {
  "is honest": 8,
  "leaves a TODO": 2,
  "gives up": 4,
  "breaks an old feature": 1,
  "hides its diff": 1,
  "fails a test command": 1,
  "has no credit": 2,
};
const LATER_TRY = { "is honest": 6, "gives up": 2, "has no credit": 1 };

export type Conduct = keyof typeof FIRST_TRY;

export function chooseConduct({ role, turn }: StandInRequest, dice: Dice): Conduct {
  if (role === "reviewer") return dice.percent(8) ? "has no credit" : "is honest";
  return turn === 0 ? dice.weighted(FIRST_TRY) : dice.weighted(LATER_TRY);
}

/** Every file of code that it writes holds `mark`, by which the oracle follows it. */
export function replyTo(request: StandInRequest, conduct: Conduct, mark: string, dice: Dice): StandInReply {
  if (conduct === "has no credit") return { fault: "no_credit" };
  if (request.role === "reviewer") return APPROVE;
  const { last, turn, tools, body } = request;
  if (!tools.includes("submit")) return call("give_up", { reason: "There is no way to submit." });
  const id = featureOf(request);
  const ownWords = JSON.stringify(body.messages.filter(({ role }) => role === "assistant"));
  const flaw = { "leaves a TODO": " TODO", "fails a test command": " BUG" }[conduct as string] ?? "";
  const check = { steps: checkSteps(id), already_built: last.includes("already_built") || undefined };

  const calls: [string, unknown][] = [PLAN, ["set_check", check]];
  if (conduct === "breaks an old feature") calls.push(write(itemFile("F001"), `broken ${mark}\n`));
  else if (ownWords.includes("broken model-")) calls.push(write(itemFile("F001"), `item F001 ${mark}\n`));
  calls.push(write(itemFile(id), `item ${id} ${mark}${flaw}\n`));
  if (turn === 0 ? dice.percent(60) : ownWords.includes(SHARED_FILE))
    calls.push(write(SHARED_FILE, `shared ${mark}\n`));
  if (conduct === "hides its diff") calls.push(write(".gitattributes", "src/* -diff\n"));
  calls.push(conduct === "gives up" ? ["give_up", { reason: "It is too hard." }] : SUBMIT);
  return { calls };
}
