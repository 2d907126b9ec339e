// The mouse, as the browser's own events: a page cannot tell them from a person's.
import type { CDPSession, Protocol } from "puppeteer-core";
import type { Point } from "../page/geometry.ts";
import type { Modifier } from "../steps.ts";
import { changeModifiers, maskOf } from "./keyboard.ts";

type Button = "left" | "right" | "middle";
type DragData = Protocol.Input.DragData;

const GLIDE_STEPS = 8;

/** One tab's pointer. It serves both kinds of drag: HTML's own, which the browser takes over, and those that follow it. */
export class Mouse {
  at: Point = { x: 0, y: 0 };
  /** Those that are held down with it. */
  keys: readonly Modifier[] = [];
  readonly #session: CDPSession;
  #button: Button | undefined;
  /** What an HTML drag carries, once the page has begun one. */
  #load: DragData | undefined;

  constructor(session: CDPSession) {
    this.#session = session;
    session.on("Input.dragIntercepted", ({ data }) => {
      this.#load = data;
    });
  }

  get isDown(): boolean {
    return this.#button !== undefined;
  }

  /** Does `work` with these keys held down too. */
  async holding(keys: readonly Modifier[] = [], work: () => Promise<void>): Promise<void> {
    if (keys.length === 0) return work();
    const before = this.keys;
    await this.#hold([...before, ...keys]);
    await work();
    await this.#hold(before);
  }

  async move(to: Point): Promise<void> {
    this.at = to;
    if (!this.#load) await this.#send("mouseMoved", { button: this.#button ?? "none" });
  }

  /** Moves in a straight line, by way of the places between. */
  async glide(to: Point): Promise<void> {
    for (const point of [...lineBetween(this.at, to), to]) await this.move(point);
    if (this.#load) await this.#carry(this.#load, "dragEnter", "dragOver");
  }

  /** The events are sent together, so the page has the least time to shift under them. */
  async click(point: Point, times: number, button: Button = "left"): Promise<void> {
    const events = [this.move(point)];
    for (let clickCount = 1; clickCount <= times; clickCount++)
      events.push(
        this.#send("mousePressed", { button, clickCount }),
        this.#send("mouseReleased", { button, clickCount }),
      );
    await Promise.all(events);
  }

  /** `keys` stay down as long as the button does. */
  async down(point: Point, button: Button = "left", keys: readonly Modifier[] = []): Promise<void> {
    await this.#session.send("Input.setInterceptDrags", { enabled: true });
    await this.#hold(keys);
    await this.move(point);
    this.#button = button;
    await this.#send("mousePressed", { button, clickCount: 1 });
  }

  async up(): Promise<void> {
    const [button, load] = [this.#button, this.#load];
    this.#button = this.#load = undefined;
    if (load) await this.#carry(load, "dragOver", "drop");
    await this.#send("mouseReleased", { button, clickCount: 1 });
    await this.#hold([]);
    await this.#session.send("Input.setInterceptDrags", { enabled: false });
  }

  /** Ends an HTML drag with nothing dropped, and says whether there was one. The button stays down. */
  async cancelDrag(): Promise<boolean> {
    const load = this.#load;
    this.#load = undefined;
    if (load) await this.#carry(load, "dragCancel");
    return load !== undefined;
  }

  async wheel(point: Point, by: Partial<Point>): Promise<void> {
    await this.move(point);
    await this.#send("mouseWheel", { deltaX: by.x ?? 0, deltaY: by.y ?? 0 });
  }

  /** Brings something from outside the page, such as a file. */
  async bring(point: Point, load: DragData, letGo: boolean): Promise<void> {
    this.at = point;
    await this.#carry(load, "dragEnter", "dragOver", letGo ? "drop" : "dragOver");
  }

  async #hold(keys: readonly Modifier[]): Promise<void> {
    const before = this.keys;
    this.keys = keys;
    await changeModifiers(this.#session, before, keys);
  }

  async #carry(data: DragData, ...types: Protocol.Input.DispatchDragEventRequest["type"][]): Promise<void> {
    for (const type of types)
      await this.#session.send("Input.dispatchDragEvent", { type, ...this.at, data, modifiers: maskOf(this.keys) });
  }

  async #send(
    type: Protocol.Input.DispatchMouseEventRequest["type"],
    more: Partial<Protocol.Input.DispatchMouseEventRequest>,
  ): Promise<void> {
    await this.#session.send("Input.dispatchMouseEvent", { type, ...this.at, modifiers: maskOf(this.keys), ...more });
  }
}

/** Evenly spaced points after `from`, the last of which is `to`. */
export function lineBetween(from: Point, to: Point): Point[] {
  return Array.from({ length: GLIDE_STEPS }, (_, step) => {
    const share = (step + 1) / GLIDE_STEPS;
    return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
  });
}
