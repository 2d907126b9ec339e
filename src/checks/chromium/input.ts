// The keyboard and the mouse, as the browser's own events: a page cannot tell them from a person's.
import type { CDPSession, Protocol } from "puppeteer-core";
import { _keyDefinitions, type KeyDefinition } from "puppeteer-core/internal/common/USKeyboardLayout.js";
import type { Point } from "../page/geometry.ts";
import { StepFailure } from "../result.ts";

const MODIFIERS: Record<string, number> = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };
const SHIFT = 8;
const ON_MAC = process.platform === "darwin";

const ALIASES: Record<string, string> = {
  ctrl: "Control",
  cmd: "Meta",
  command: "Meta",
  option: "Alt",
  mod: ON_MAC ? "Meta" : "Control",
  controlormeta: ON_MAC ? "Meta" : "Control",
  esc: "Escape",
  return: "Enter",
  del: "Delete",
  up: "ArrowUp",
  down: "ArrowDown",
  left: "ArrowLeft",
  right: "ArrowRight",
  plus: "+",
};

/** On macOS these come from the menu bar, which a headless browser lacks. */
const MAC_COMMANDS: Record<string, string> = { a: "selectAll", c: "copy", v: "paste", x: "cut", z: "undo" };

const LAYOUT = new Map<string, KeyDefinition>(Object.entries(_keyDefinitions));

/** Presses a key such as "Enter", or a chord such as "Control+Shift+K". */
export async function press(session: CDPSession, chord: string): Promise<void> {
  const names =
    chord.length === 1
      ? [chord]
      : chord
          .replace(/\+\s*\+$/, "+plus")
          .split("+")
          .map((name) => name.trim());
  let modifiers = 0;
  const strokes = names.map((name) => {
    const { key = name, code, keyCode, location, text } = definitionOf(name, modifiers);
    const before = modifiers;
    modifiers |= MODIFIERS[key] ?? 0;
    const typed = modifiers & ~SHIFT ? undefined : (text ?? ([...key].length === 1 ? key : undefined));
    const command = ON_MAC && modifiers === MODIFIERS.Meta ? MAC_COMMANDS[key] : undefined;
    const stroke = { key, code, location, windowsVirtualKeyCode: keyCode };
    return {
      down: {
        ...stroke,
        type: typed ? "keyDown" : "rawKeyDown",
        modifiers,
        text: typed,
        commands: command ? [command] : [],
      },
      up: { ...stroke, type: "keyUp", modifiers: before },
    } as const;
  });
  const events = [...strokes.map(({ down }) => down), ...strokes.map(({ up }) => up).reverse()];
  await Promise.all(events.map((event) => session.send("Input.dispatchKeyEvent", event)));
}

function definitionOf(name: string, modifiers: number): KeyDefinition {
  if ([...name].length > 1) {
    const wanted = (ALIASES[name.toLowerCase()] ?? name).toLowerCase();
    const [, found] = [...LAYOUT].find(([key]) => key.toLowerCase() === wanted) ?? [];
    if (!found)
      throw new StepFailure(`"${name}" is not a key. Keys are like "Enter", "ArrowDown", "a"; "fill" types text`);
    return modifiers & SHIFT ? { ...found, key: found.shiftKey ?? found.key } : found;
  }
  // People write Control+K, and press no Shift for it.
  const plain = LAYOUT.get(modifiers ? name.toLowerCase() : name) ?? { key: name };
  return modifiers & SHIFT ? { ...plain, key: LAYOUT.get(plain.code ?? "")?.shiftKey ?? plain.key } : plain;
}

type Button = "left" | "right" | "middle";

const DRAG_STEPS = 8;
/** Further than any library asks the pointer to move before it starts a drag. */
const NUDGE_PX = 12;

export async function move(session: CDPSession, { x, y }: Point, button: Button | "none" = "none"): Promise<void> {
  await session.send("Input.dispatchMouseEvent", { type: "mouseMoved", x, y, button });
}

/** The events are sent together, so the page has the least time to shift under them. */
export async function click(session: CDPSession, point: Point, times: number, button: Button = "left"): Promise<void> {
  const events = [move(session, point)];
  for (let count = 1; count <= times; count++) {
    events.push(
      flip(session, "mousePressed", point, button, count),
      flip(session, "mouseReleased", point, button, count),
    );
  }
  await Promise.all(events);
}

/** Serves both kinds of drag: HTML's own, which the browser takes over, and those that follow the pointer. */
export async function drag(session: CDPSession, from: Point, findGoal: () => Promise<Point>): Promise<void> {
  let data: Protocol.Input.DragData | undefined;
  const intercept = (event: Protocol.Input.DragInterceptedEvent): void => {
    data = event.data;
  };
  session.on("Input.dragIntercepted", intercept);
  await session.send("Input.setInterceptDrags", { enabled: true });
  let at = from;
  try {
    await move(session, from);
    await flip(session, "mousePressed", from, "left", 1);
    for (const by of [NUDGE_PX / 2, NUDGE_PX]) if (!data) await move(session, { x: from.x + by, y: from.y }, "left");
    const to = await findGoal();
    for (let step = 1; step <= DRAG_STEPS + 1 && !data; step++) {
      const share = Math.min(1, step / DRAG_STEPS);
      at = { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
      await move(session, at, "left");
    }
    if (data) await drop(session, to, data);
  } finally {
    session.off("Input.dragIntercepted", intercept);
    await flip(session, "mouseReleased", at, "left", 1);
    await session.send("Input.setInterceptDrags", { enabled: false });
  }
}

export async function drop(
  session: CDPSession,
  { x, y }: Point,
  data: Protocol.Input.DragData,
  letGo = true,
): Promise<void> {
  for (const type of ["dragEnter", "dragOver", letGo ? "drop" : "dragOver"] as const)
    await session.send("Input.dispatchDragEvent", { type, x, y, data });
}

async function flip(
  session: CDPSession,
  type: "mousePressed" | "mouseReleased",
  { x, y }: Point,
  button: Button,
  clickCount: number,
): Promise<void> {
  await session.send("Input.dispatchMouseEvent", { type, x, y, button, clickCount });
}
