import { NOT_A_TIME, timeOf } from "../../platform/time.ts";
import { addressOf } from "../address.ts";
import { keysIn, press, typeText } from "../chromium/keyboard.ts";
import type { Tab } from "../chromium/tab.ts";
import { emulationIn } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { ActionStep, Do } from "../schema.ts";
import type { Target } from "../target.ts";
import { eventually, within } from "../waiting.ts";
import { flush, onPage, reach } from "./on-page.ts";
import { click, drag, hover, mouseDown, mouseMove, mouseUp, wheel } from "./pointer.ts";
import { request } from "./request.ts";
import type { StepScope } from "./scope.ts";
import { swipe, tap } from "./touch.ts";
import { upload } from "./upload.ts";

type ActionName = Exclude<ActionStep["do"], "flow">;

/** A page that polls would send a month's requests at once, if every tick of so long a jump were played. */
const LONGEST_TICKED_MS = 3_600_000;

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
  click: (step, scope) => click(step, scope),
  dblclick: (step, scope) => click(step, scope, 2),
  hover,
  mouse_down: mouseDown,
  mouse_move: mouseMove,
  mouse_up: mouseUp,
  wheel,
  tap,
  swipe,
  fill: (step, scope) => onPage(scope, (tab) => fill(step, tab)),
  type,
  select,
  press: pressKey,
  drag,
  scroll: (step, scope) => onPage(scope, (tab) => scroll(step, tab)),
  upload,
  click_notification: (_, scope) =>
    onPage(scope, async (tab) => {
      if (!(await tab.shims.clickNotification())) throw new StepFailure("this page has no notification open");
    }),
  async dialog({ accept = true, value }, scope) {
    const { log } = await scope.context();
    log.answers.push({ accept, ...(value !== undefined && { promptText: String(value) }) });
  },
  emulate,
  clock,
  async request(step, scope) {
    await scope.quiet();
    scope.state.answer = await request(step, scope);
  },
  run,
  async stub({ path = "", url, ...reply }, scope) {
    await scope.quiet();
    if (url) await scope.stubSite({ url, ...reply });
    else scope.app.stub.set({ path, ...reply });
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

async function fill(step: Do<"fill">, tab: Tab): Promise<void> {
  const text = String(step.value);
  const { frame, target } = await reach(tab, step.target);
  if ((await frame.call("startFill", target, text)) === "done") return;
  await (text === "" ? press(tab.session, "Delete") : tab.session.send("Input.insertText", { text }));
}

async function type({ target, value }: Do<"type">, scope: StepScope): Promise<void> {
  await typeText((await focus(target, scope, "startTyping")).session, String(value));
  await flush(await scope.tab());
}

async function pressKey({ target, key }: Do<"press">, scope: StepScope): Promise<void> {
  const tab = await focus(target, scope, "focus");
  // During an HTML drag, Escape is the browser's and never reaches the page.
  const cancelled = keysIn(key).join() === "Escape" && (await tab.mouse.cancelDrag());
  if (!cancelled) await press(tab.session, key, tab.mouse.keys);
  await flush(tab);
}

/** With no target, the focus stays where it is. */
function focus(given: Target | undefined, scope: StepScope, how: "focus" | "startTyping"): Promise<Tab> {
  return eventually(async () => {
    const tab = await scope.tab();
    if (!given) return tab.call("focus", undefined).then(() => tab);
    const { frame, target } = await reach(tab, given);
    return frame.call(how, target).then(() => tab);
  }, scope);
}

/** A list that is not a <select> is opened and chosen from with the mouse. */
async function select(step: Do<"select">, scope: StepScope): Promise<void> {
  const values = [step.value].flat().map(String);
  const outcome = await onPage(scope, async (tab) => {
    const { frame, target } = await reach(tab, step.target);
    return frame.call("select", target, values);
  });
  if (outcome === "done") return;
  if (step.target.role !== "listbox") await click({ target: step.target }, scope);
  for (const name of values) await click({ target: { role: "option", name } }, scope);
}

async function scroll({ target, to }: Do<"scroll">, tab: Tab): Promise<void> {
  const goal = typeof to === "object" ? to : target;
  const found = goal && (await tab.locate(goal));
  if (!found || found.frame.isPage) return tab.call("scroll", { target, to });
  await found.frame.call("scroll", { target: found.target, to: typeof to === "object" ? undefined : to });
}

async function emulate(step: Do<"emulate">, scope: StepScope): Promise<void> {
  await (await scope.context()).emulate(emulationIn(step));
  const tab = await scope.user.tab();
  if (tab) await flush(tab, "nextFrame");
}

/** The server comes first, since a page's timer may ask it something. */
async function clock({ set, advance_ms = 0 }: Do<"clock">, scope: StepScope): Promise<void> {
  await scope.quiet();
  const before = scope.app.clock.offsetMs;
  const time = set === undefined ? undefined : timeOf(set);
  if (set !== undefined && time === undefined) throw new StepFailure(`"set" ${NOT_A_TIME}`);
  const offsetMs = time === undefined ? before + advance_ms : time - Date.now();
  // An app that was started anew is back at the real time, and its pages may not know yet.
  for (const context of scope.contexts)
    if (context.emulation.clockOffsetMs !== before) await context.moveClock(before, false);
  await scope.app.moveClock(offsetMs, scope.signal);
  for (const user of scope.state.users.values()) user.ageCookies(Math.max(0, offsetMs - before));
  const everyTick = set === undefined && advance_ms <= LONGEST_TICKED_MS;
  for (const context of scope.contexts)
    await within(scope.workMs, context.moveClock(offsetMs, everyTick), scope.signal);
}

async function run({ command }: Do<"run">, scope: StepScope): Promise<void> {
  await scope.quiet();
  const result = await scope.app.run(command, { timeoutMs: scope.workMs, signal: scope.signal });
  scope.state.output = result;
  if (result.exceeded) throw new StepFailure(result.exceeded);
  if (result.timedOut)
    throw new StepFailure(`the command timed out after ${scope.workMs} ms; "timeout_ms" gives it longer`);
}
