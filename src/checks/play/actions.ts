import { addressOf } from "../address.ts";
import { press } from "../chromium/keyboard.ts";
import { click, drag, move } from "../chromium/mouse.ts";
import type { Tab } from "../chromium/tab.ts";
import { isTarget } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { ActionStep, Do } from "../schema.ts";
import { eventually } from "../waiting.ts";
import { clickOn, flush, onPage, pointAt } from "./page.ts";
import { request } from "./request.ts";
import type { StepScope } from "./scope.ts";
import { upload } from "./upload.ts";

export async function act(step: Exclude<ActionStep, Do<"flow">>, scope: StepScope): Promise<void> {
  switch (step.do) {
    case "goto":
      return goto(step, scope);
    case "reload":
    case "back": {
      const tab = await scope.tab();
      await scope.quiet();
      await tab.navigation[step.do](scope.workMs);
      return flush(tab);
    }
    case "close":
      await scope.quiet();
      await (await scope.context()).closeTabs();
      scope.user.arrived = false;
      return;
    case "blur":
      return onPage(scope, (tab) => tab.setInFront(false));
    case "restart_app":
      return restart(scope);
    case "click":
      return clickOn(step.target, scope, (tab, point) => click(tab.session, point, 1, step.button));
    case "dblclick":
      return clickOn(step.target, scope, (tab, point) => click(tab.session, point, 2));
    case "hover":
      return onPage(scope, async (tab) => move(tab.session, await pointAt(tab, step.target, "hover")));
    case "fill":
      return onPage(scope, (tab) => fill(step, tab));
    case "select":
      return select(step, scope);
    case "press":
      return pressKey(step, scope);
    case "drag":
      return dragTo(step, scope);
    case "scroll":
      return onPage(scope, (tab) => tab.call("scroll", step));
    case "upload":
      return upload(step, scope);
    case "dialog": {
      const { log } = await scope.context();
      log.answers.push({
        accept: step.accept ?? true,
        ...(step.value !== undefined && { promptText: String(step.value) }),
      });
      return;
    }
    case "emulate":
      return emulate(step, scope);
    case "request":
      await scope.quiet();
      scope.state.answer = await request(step, scope);
      return;
    case "run":
      return run(step, scope);
    case "stub":
      await scope.quiet();
      return scope.app.stub.set(step);
    case "look":
      await onPage(scope, (tab) => tab.call("restAnimations"));
      scope.state.looks.push({
        claim: step.claim,
        user: scope.user.name,
        image: await (await scope.tab()).screenshot(),
      });
  }
}

async function goto({ path }: Do<"goto">, scope: StepScope): Promise<void> {
  const url = addressOf(path, scope.origin);
  const tab = await (await scope.context()).tab();
  await scope.quiet();
  scope.user.arrived = true;
  await tab.navigation.goto(url, scope.workMs);
}

async function restart(scope: StepScope): Promise<void> {
  await scope.quiet();
  const started = await scope.app.start({ keepData: true, signal: scope.signal });
  if (!started.ok) throw new StepFailure(`the app did not start again: ${started.reason}`);
}

async function fill({ target, value }: Do<"fill">, tab: Tab): Promise<void> {
  const text = String(value);
  if ((await tab.call("startFill", target, text)) === "done") return;
  await (text === "" ? press(tab.session, "Delete") : tab.session.send("Input.insertText", { text }));
}

async function pressKey({ target, key }: Do<"press">, scope: StepScope): Promise<void> {
  await eventually(async () => (await scope.tab()).call("focus", target), scope);
  const tab = await scope.tab();
  await press(tab.session, key);
  await flush(tab);
}

/** A list that is not a <select> is opened and chosen from with the mouse. */
async function select({ target, value }: Do<"select">, scope: StepScope): Promise<void> {
  const values = [value].flat().map(String);
  if ((await onPage(scope, (tab) => tab.call("select", target, values))) === "done") return;
  if (target.role !== "listbox") await act({ do: "click", target }, scope);
  for (const name of values) await act({ do: "click", target: { role: "option", name } }, scope);
}

async function dragTo({ target, to }: Do<"drag">, scope: StepScope): Promise<void> {
  const from = await onPage(scope, async (tab) => {
    await tab.call("restAnimations");
    return pointAt(tab, target, "hover");
  });
  const tab = await scope.tab();
  await drag(tab.session, from, async () =>
    isTarget(to)
      ? eventually(() => tab.call("dropPoint", to), scope)
      : { x: from.x + (to.x ?? 0), y: from.y + (to.y ?? 0) },
  );
  await flush(tab);
}

async function emulate({ width, height, offline, color_scheme }: Do<"emulate">, scope: StepScope): Promise<void> {
  const given = Object.entries({ width, height, offline, color_scheme }).filter(([, value]) => value !== undefined);
  await (await scope.context()).emulate(Object.fromEntries(given));
  const tab = await scope.user.tab();
  if (tab) await flush(tab, "nextFrame");
}

async function run({ command }: Do<"run">, scope: StepScope): Promise<void> {
  await scope.quiet();
  const result = await scope.app.run(command, { timeoutMs: scope.workMs, signal: scope.signal });
  scope.state.output = result;
  if (result.timedOut)
    throw new StepFailure(`the command timed out after ${scope.workMs} ms; "timeout_ms" gives it longer`);
}
