import { addressOf } from "../address.ts";
import { press } from "../chromium/keyboard.ts";
import { click, drag, move } from "../chromium/mouse.ts";
import type { Tab } from "../chromium/tab.ts";
import { isTarget } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { Action, Do } from "../schema.ts";
import { eventually } from "../waiting.ts";
import { clickOn, flush, onPage, pointAt } from "./page.ts";
import { request } from "./request.ts";
import type { Turn } from "./turn.ts";
import { upload } from "./upload.ts";

export async function act(step: Exclude<Action, Do<"flow">>, turn: Turn): Promise<void> {
  switch (step.do) {
    case "goto":
      return goto(step, turn);
    case "reload":
    case "back": {
      const tab = await turn.tab();
      await turn.quiet();
      await tab.navigation[step.do](turn.workMs);
      return flush(tab);
    }
    case "close":
      await turn.quiet();
      await (await turn.context()).closeTabs();
      turn.user.arrived = false;
      return;
    case "blur":
      return onPage(turn, (tab) => tab.setInFront(false));
    case "restart_app":
      return restart(turn);
    case "click":
      return clickOn(step.target, turn, (tab, point) => click(tab.session, point, 1, step.button));
    case "dblclick":
      return clickOn(step.target, turn, (tab, point) => click(tab.session, point, 2));
    case "hover":
      return onPage(turn, async (tab) => move(tab.session, await pointAt(tab, step.target, "hover")));
    case "fill":
      return onPage(turn, (tab) => fill(step, tab));
    case "select":
      return select(step, turn);
    case "press":
      return pressKey(step, turn);
    case "drag":
      return dragTo(step, turn);
    case "scroll":
      return onPage(turn, (tab) => tab.call("scroll", step));
    case "upload":
      return upload(step, turn);
    case "dialog": {
      const { journal } = await turn.context();
      journal.answers.push({
        accept: step.accept ?? true,
        ...(step.value !== undefined && { promptText: String(step.value) }),
      });
      return;
    }
    case "emulate":
      return emulate(step, turn);
    case "request":
      await turn.quiet();
      turn.memory.answer = await request(step, turn);
      return;
    case "run":
      return run(step, turn);
    case "stub":
      await turn.quiet();
      return turn.app.stub.set(step);
    case "look":
      await onPage(turn, (tab) => tab.call("restAnimations"));
      turn.memory.looks.push({ claim: step.claim, user: turn.user.name, image: await (await turn.tab()).screenshot() });
  }
}

async function goto({ path }: Do<"goto">, turn: Turn): Promise<void> {
  const url = addressOf(path, turn.origin);
  const tab = await (await turn.context()).tab();
  await turn.quiet();
  turn.user.arrived = true;
  await tab.navigation.goto(url, turn.workMs);
}

async function restart(turn: Turn): Promise<void> {
  await turn.quiet();
  const started = await turn.app.start({ keepData: true, signal: turn.signal });
  if (!started.ok) throw new StepFailure(`the app did not start again: ${started.reason}`);
}

async function fill({ target, value }: Do<"fill">, tab: Tab): Promise<void> {
  const text = String(value);
  if ((await tab.call("startFill", target, text)) === "done") return;
  await (text === "" ? press(tab.session, "Delete") : tab.session.send("Input.insertText", { text }));
}

async function pressKey({ target, key }: Do<"press">, turn: Turn): Promise<void> {
  await eventually(async () => (await turn.tab()).call("focus", target), turn);
  const tab = await turn.tab();
  await press(tab.session, key);
  await flush(tab);
}

/** A list that is not a <select> is opened and chosen from with the mouse. */
async function select({ target, value }: Do<"select">, turn: Turn): Promise<void> {
  const values = [value].flat().map(String);
  if ((await onPage(turn, (tab) => tab.call("select", target, values))) === "done") return;
  if (target.role !== "listbox") await act({ do: "click", target }, turn);
  for (const name of values) await act({ do: "click", target: { role: "option", name } }, turn);
}

async function dragTo({ target, to }: Do<"drag">, turn: Turn): Promise<void> {
  const from = await onPage(turn, async (tab) => {
    await tab.call("restAnimations");
    return pointAt(tab, target, "hover");
  });
  const tab = await turn.tab();
  await drag(tab.session, from, async () =>
    isTarget(to)
      ? eventually(() => tab.call("dropPoint", to), turn)
      : { x: from.x + (to.x ?? 0), y: from.y + (to.y ?? 0) },
  );
  await flush(tab);
}

async function emulate({ width, height, offline, color_scheme }: Do<"emulate">, turn: Turn): Promise<void> {
  const given = Object.entries({ width, height, offline, color_scheme }).filter(([, value]) => value !== undefined);
  await (await turn.context()).emulate(Object.fromEntries(given));
  const tab = await turn.user.tab();
  if (tab) await flush(tab, "nextFrame");
}

async function run({ command }: Do<"run">, turn: Turn): Promise<void> {
  await turn.quiet();
  const result = await turn.app.run(command, { timeoutMs: turn.workMs, signal: turn.signal });
  turn.memory.output = result;
  if (result.timedOut)
    throw new StepFailure(`the command timed out after ${turn.workMs} ms; "timeout_ms" gives it longer`);
}
