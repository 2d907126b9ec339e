// The keyboard, as the browser's own events: a page cannot tell them from a person's.
import type { CDPSession } from "puppeteer-core";
import { _keyDefinitions, type KeyDefinition } from "puppeteer-core/internal/common/USKeyboardLayout.js";
import { StepFailure } from "../result.ts";
import type { Modifier } from "../steps.ts";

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

/** Presses a key such as "Enter", or a chord such as "Control+Shift+K", while `held` are down already. */
export async function press(session: CDPSession, chord: string, held: readonly Modifier[] = []): Promise<void> {
  let modifiers = maskOf(held);
  const strokes = keysIn(chord).map((name) => {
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

/** The keys of a chord, by their usual names. People write Control+K, and press no Shift for it. */
export function keysIn(chord: string): string[] {
  const names =
    chord.length === 1
      ? [chord]
      : chord
          .replace(/\+\s*\+$/, "+plus")
          .split("+")
          .map((name) => name.trim());
  return names.map((name, index) => {
    if ([...name].length === 1) return index > 0 ? name.toLowerCase() : name;
    const wanted = (ALIASES[name.toLowerCase()] ?? name).toLowerCase();
    return [...LAYOUT.keys()].find((key) => key.toLowerCase() === wanted) ?? name;
  });
}

/** One key for each character. The next comes when the page has taken in the last. */
export async function typeText(session: CDPSession, text: string): Promise<void> {
  for (const character of text.replaceAll("\r\n", "\n")) await press(session, character === "\t" ? "Tab" : character);
}

/** Lets go of and presses keys, so that those of `after` are down. */
export async function changeModifiers(
  session: CDPSession,
  before: readonly Modifier[],
  after: readonly Modifier[],
): Promise<void> {
  let modifiers = maskOf(before);
  for (const name of new Set([...before, ...after])) {
    if (before.includes(name) && after.includes(name)) continue;
    modifiers ^= maskOf([name]);
    const { key, code, keyCode, location } = definitionOf(name, 0);
    const type = after.includes(name) ? "rawKeyDown" : "keyUp";
    await session.send("Input.dispatchKeyEvent", {
      type,
      key,
      code,
      location,
      windowsVirtualKeyCode: keyCode,
      modifiers,
    });
  }
}

export function maskOf(keys: readonly Modifier[]): number {
  return keys.reduce((mask, key) => mask | (MODIFIERS[key] ?? 0), 0);
}

function definitionOf(name: string, modifiers: number): KeyDefinition {
  if ([...name].length > 1) {
    const found = LAYOUT.get(name);
    if (!found)
      throw new StepFailure(`"${name}" is not a key. Keys are like "Enter", "ArrowDown", "a"; "fill" types text`);
    return modifiers & SHIFT ? { ...found, key: found.shiftKey ?? found.key } : found;
  }
  const plain = LAYOUT.get(name) ?? { key: name };
  return modifiers & SHIFT ? { ...plain, key: LAYOUT.get(plain.code ?? "")?.shiftKey ?? plain.key } : plain;
}
