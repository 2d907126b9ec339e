import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Protocol } from "puppeteer-core";
import { addressOf } from "../address.ts";
import { click, drag, drop, move, press } from "../chromium/input.ts";
import type { Tab } from "../chromium/tab.ts";
import { isTarget } from "../describe.ts";
import type { Point } from "../page/geometry.ts";
import { StepFailure } from "../result.ts";
import type { ActionStep, Do } from "../schema.ts";
import type { Target } from "../steps.ts";
import { eventually, TimedOut, within } from "../waiting.ts";
import { request } from "./request.ts";
import type { StepScope } from "./scope.ts";
import { fileOf, mediaTypeOf } from "./upload-file.ts";

type ActionName = Exclude<ActionStep["do"], "flow">;

/** The protocol's mask for a drag that copies. */
const COPY = 1;

const PERFORMERS: { [Name in ActionName]: (step: Do<Name>, scope: StepScope) => Promise<void> } = {
  goto,
  reload: revisit,
  back: revisit,
  async close(_, scope) {
    await scope.quiet();
    await (await scope.context()).closeTabs();
    scope.user.arrived = false;
  },
  blur: (_, scope) => onPage(scope, (tab) => tab.setInFront(false)),
  restart_app: (_, scope) => restart(scope),
  click: ({ target, button }, scope) => clickOn(target, scope, (tab, point) => click(tab.session, point, 1, button)),
  dblclick: ({ target }, scope) => clickOn(target, scope, (tab, point) => click(tab.session, point, 2)),
  hover: ({ target }, scope) => onPage(scope, async (tab) => move(tab.session, await pointAt(tab, target, "hover"))),
  fill: (step, scope) => onPage(scope, (tab) => fill(step, tab)),
  select,
  press: pressKey,
  drag: dragTo,
  scroll: (step, scope) => onPage(scope, (tab) => tab.call("scroll", step)),
  upload,
  async dialog({ accept = true, value }, scope) {
    const { log } = await scope.context();
    log.answers.push({ accept, ...(value !== undefined && { promptText: String(value) }) });
  },
  emulate,
  async request(step, scope) {
    await scope.quiet();
    scope.state.answer = await request(step, scope);
  },
  run,
  async stub(step, scope) {
    await scope.quiet();
    scope.app.stub.set(step);
  },
  async look({ claim }, scope) {
    await onPage(scope, (tab) => tab.call("restAnimations"));
    scope.state.looks.push({ claim, user: scope.user.name, image: await (await scope.tab()).screenshot() });
  },
};

export function act<Name extends ActionName>(name: Name, step: Do<Name>, scope: StepScope): Promise<void> {
  return PERFORMERS[name](step, scope);
}

async function revisit(step: Do<"reload" | "back">, scope: StepScope): Promise<void> {
  const tab = await scope.tab();
  await scope.quiet();
  await tab.navigation[step.do](scope.workMs);
  await flush(tab);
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
  if (target.role !== "listbox") await PERFORMERS.click({ do: "click", target }, scope);
  for (const name of values) await PERFORMERS.click({ do: "click", target: { role: "option", name } }, scope);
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

async function upload(step: Do<"upload">, scope: StepScope): Promise<void> {
  const { target, via } = step;
  const { name, data } = fileOf(step, scope.app.dir);
  if (via === "paste") {
    const file = { name, type: mediaTypeOf(name), base64: data.toString("base64") };
    return onPage(scope, (tab) => tab.call("pasteFile", target, file));
  }

  const { folder } = await scope.context();
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const path = join(mkdtempSync(join(folder, "upload-")), name);
  writeFileSync(path, data);
  const files = [path];
  if (via) {
    const load = { items: [], files, dragOperationsMask: COPY };
    return onPage(scope, async (tab) => drop(tab.session, await tab.call("dropPoint", target), load, via === "drop"));
  }
  const given = await onPage(scope, async (tab) => {
    if (!(await tab.call("chooseFileInput", target))) return false;
    const { objectId } = await tab.evaluate("lha.api.chosenFileInput()", false);
    return tab.session.send("DOM.setFileInputFiles", { objectId, files }).then(() => true);
  });
  if (!given) await uploadByChooser(step, scope, files);
}

async function uploadByChooser({ target }: Do<"upload">, scope: StepScope, files: string[]): Promise<void> {
  const { session } = await scope.tab();
  const opened = new Promise<Protocol.Page.FileChooserOpenedEvent>((open) =>
    session.once("Page.fileChooserOpened", open),
  );
  await session.send("Page.setInterceptFileChooserDialog", { enabled: true });
  await clickOn(target, scope, (tab, point) => click(tab.session, point, 1));
  const { backendNodeId } = await within(scope.timeoutMs, opened, scope.signal).catch((error) => {
    throw error instanceof TimedOut
      ? new StepFailure('a click on it opened no file chooser; a drop zone needs "via": "drop"')
      : error;
  });
  await onPage(scope, () => session.send("DOM.setFileInputFiles", { backendNodeId, files }));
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

/** Does `work` on the user's page as soon as the page allows it. */
async function onPage<T>(scope: StepScope, work: (tab: Tab) => Promise<T>): Promise<T> {
  const value = await eventually(async () => work(await scope.tab()), scope);
  await flush(await scope.tab());
  return value;
}

/** Presses on a target, and again if the page shifted so that the press went astray. */
function clickOn(target: Target, scope: StepScope, click: (tab: Tab, point: Point) => Promise<void>): Promise<void> {
  return eventually(async () => {
    const tab = await scope.tab();
    await click(tab, await pointAt(tab, target, "click")).catch((error) => {
      if (!tab.closed) throw error;
    });
    // A press that took the page away did land.
    if (await tab.call("pressMissed").catch(ignoreFailure))
      throw new StepFailure("it keeps moving from under the pointer");
  }, scope);
}

async function pointAt(tab: Tab, target: Target, purpose: "click" | "hover"): Promise<Point> {
  const { problem, ...point } = await tab.call("aim", target, purpose);
  if (!problem) return point;
  await move(tab.session, point);
  throw new StepFailure(problem);
}

/** Lets the page take in an action, so that an exception is put down to the step that caused it. */
export async function flush(tab: Tab, until: "nextTask" | "nextFrame" = "nextTask"): Promise<void> {
  await tab.call(until).catch(ignoreFailure);
}

function ignoreFailure(error: unknown): undefined {
  if (!(error instanceof StepFailure)) throw error;
}
