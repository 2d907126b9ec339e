// Each action as lines of a Playwright test.
import { keysIn } from "../chromium/keyboard.ts";
import { methodOf } from "../describe.ts";
import type { ActionStep, Do } from "../schema.ts";
import { isTarget } from "../target.ts";
import type { Source } from "./source.ts";

type ActionName = Exclude<ActionStep["do"], "flow">;

/** Statements that are awaited one by one, or why there are none. */
export type Translation = string[] | { noEqual: string };

const REST = "rest()";

const WRITERS: { [Name in ActionName]: (step: Do<Name>, source: Source) => Translation } = {
  goto: ({ path }, s) => [REST, `${s.page}.goto(${s.of(path)})`],
  reload: (_, s) => [REST, `${s.page}.reload()`],
  back: (_, s) => [REST, `${s.page}.goBack()`],
  close: (_, s) => [REST, `${s.user}.closePages()`],
  blur: () => ({ noEqual: "Playwright keeps every page in front" }),
  restart_app: () => [REST, "app.restart()"],
  click: (step, s) => point("click", step, s, { button: step.button }),
  dblclick: (step, s) => point("dblclick", step, s),
  hover: (step, s) => point("hover", step, s),
  tap: (step, s) => (step.hold_ms ? { noEqual: "Playwright cannot hold a finger down" } : point("tap", step, s)),
  swipe: () => ({ noEqual: "Playwright has no swipe" }),
  mouse_down: ({ button, modifiers = [], ...step }, s) => [
    ...moveTo(step, s),
    ...modifiers.map((key) => `${s.page}.keyboard.down("${key}")`),
    `${s.page}.mouse.down(${s.args({ button })})`,
  ],
  mouse_move: (step, s) => holding(step, s, step.by ? [`${s.user}.moveBy(${s.of(step.by)})`] : moveTo(step, s)),
  mouse_up: (_, s) => [`${s.page}.mouse.up()`],
  wheel: ({ by, ...step }, s) => [
    ...moveTo(step.target || step.at ? step : { at: { x: 640, y: 360 } }, s),
    ...holding(step, s, [`${s.page}.mouse.wheel(${by.x ?? 0}, ${by.y ?? 0})`]),
  ],
  drag,
  fill: (step, s) => unlessSignIn(step, `${s.locator(step.target)}.fill(${s.args(String(step.value), waits(step))})`),
  type: ({ target, ...step }, s) =>
    unlessSignIn(
      { target },
      ...(target ? [`${s.user}.focusEnd(${s.locator(target)})`] : []),
      `${s.page}.keyboard.type(${s.of(String(step.value))})`,
    ),
  select: ({ target, value, ...step }, s) => [
    `${s.user}.select(${s.locator(target)}, ${s.args([value].flat().map(String), waits(step))})`,
  ],
  press({ target, key, ...step }, s) {
    const chord = key.includes("{{") ? key : keysIn(key).join("+");
    return [
      target ? `${s.locator(target)}.press(${s.args(chord, waits(step))})` : `${s.page}.keyboard.press(${s.of(chord)})`,
    ];
  },
  scroll({ target, to }, s) {
    const goal = typeof to === "object" ? to : to === undefined && target;
    if (goal) return [`${s.locator(goal)}.evaluate((element) => element.scrollIntoView({ block: "center" }))`];
    const offset = typeof to === "number" ? to : to === "top" || to === "left" ? 0 : 1e9;
    const side = to === "left" || to === "right" ? "left" : "top";
    return [`${s.user}.scroll(${target ? s.locator(target) : `${s.page}.locator("body")`}, { ${side}: ${offset} })`];
  },
  upload({ target, via, name, content, fixture, bytes, files = [{ name, content, fixture, bytes }] }, s) {
    if (via) return { noEqual: "Playwright cannot drop or paste a file" };
    if (files.some((file) => /^(png|pdf|image)$/.test(file.fixture ?? "")))
      return { noEqual: "that sample is lha's own; name a file of the project" };
    return [`${s.user}.upload(${s.locator(target, { rendered: false })}, ${s.args(...files)})`];
  },
  click_notification: () => ({ noEqual: "a headless browser shows no notifications" }),
  dialog: ({ accept = true, value }, s) => [
    `${s.user}.answerNextDialog(${s.of({ accept, value: value?.toString() })})`,
  ],
  emulate,
  clock: () => ({ noEqual: "Playwright can move a page's clock, but not the server's" }),
  request({ path, json, body, headers, follow, ...step }, s) {
    const sent = json === undefined ? headers : { "content-type": "application/json", ...headers };
    const options = {
      method: methodOf({ ...step, json, body }),
      headers: sent,
      maxRedirects: follow === false ? 0 : undefined,
    };
    const data =
      json === undefined ? body !== undefined && `Buffer.from(${s.of(body)})` : `JSON.stringify(${s.of(json)})`;
    const all = s.of({ ...options, ...waits(step) }).replace(/ \}$/, () => (data ? `, data: ${data} }` : " }"));
    return [REST, `last.response = await ${s.user}.context.request.fetch(${s.of(path)}, ${all})`];
  },
  run: ({ command, timeout_ms }, s) => [REST, `app.run(${s.args(command, timeout_ms)})`],
  stub: ({ path, url, status, headers, body, chunks, delay_ms }, s) => [
    REST,
    `app.stub(${s.of(path ?? url)}, ${s.of({ status, headers, body, chunks, delay_ms })})`,
  ],
  look: ({ claim }, s) => [
    `test.info().attach(${s.of(claim)}, { body: await ${s.page}.screenshot(), contentType: "image/png" })`,
  ],
};

export function translateAction<Name extends ActionName>(name: Name, step: Do<Name>, source: Source): Translation {
  return WRITERS[name](step, source);
}

function point(
  method: string,
  step: Pick<Do<"click">, "target" | "at" | "modifiers" | "timeout_ms">,
  s: Source,
  more = {},
): string[] {
  return [
    `${s.locator(step.target)}.${method}(${s.args({ ...more, modifiers: step.modifiers, position: step.at, ...waits(step) })})`,
  ];
}

/** Nothing in the export stands in for lha's OpenID provider. */
function unlessSignIn({ target }: Pick<Do<"type">, "target">, ...lines: string[]): Translation {
  const signsIn = /^sign in as$/i.test(target?.label ?? target?.name ?? "");
  return signsIn ? { noEqual: "the export has no OpenID provider" } : lines;
}

function moveTo({ target, at }: Pick<Do<"mouse_move">, "target" | "at">, s: Source): string[] {
  const goal = [target && s.locator(target), at && s.of(at)].filter(Boolean);
  return goal.length > 0 ? [`${s.user}.moveTo(${goal.join(", ")})`] : [];
}

function holding({ modifiers = [] }: Pick<Do<"drag">, "modifiers">, s: Source, lines: string[]): string[] {
  const each = (method: string): string[] => modifiers.map((key) => `${s.page}.keyboard.${method}("${key}")`);
  return [...each("down"), ...lines, ...each("up")];
}

function drag({ target, at, path = [], to, to_at, ...step }: Do<"drag">, s: Source): string[] {
  const [start, ...places] = at ? [at, ...path] : path;
  const last =
    to && !isTarget(to)
      ? [`${s.user}.moveBy(${s.of(to)})`]
      : to || to_at
        ? moveTo({ target: to ?? target, at: to_at }, s)
        : [];
  const moves = [...places.flatMap((place) => moveTo({ target, at: place }, s)), ...last];
  return [
    ...moveTo({ target, at: start }, s),
    ...holding(step, s, [`${s.page}.mouse.down()`, ...moves, `${s.page}.mouse.up()`]),
  ];
}

/** Touch, time zone and locale are given to the user's context as it is made. */
function emulate(step: Do<"emulate">, s: Source): Translation {
  const { width, height, offline, color_scheme, reduced_motion, location } = step;
  if (step.notifications !== undefined) return { noEqual: "a headless browser shows no notifications" };
  if (step.latency_ms) return { noEqual: "Playwright has no setting for a slow network" };
  const size = s.of({ width, height });
  return [
    width && height && `${s.page}.setViewportSize(${size})`,
    !width !== !height && `${s.page}.setViewportSize({ ...${s.page}.viewportSize(), ${size.slice(2)})`,
    offline !== undefined && `${s.user}.setOffline(${offline})`,
    color_scheme && `${s.page}.emulateMedia({ colorScheme: "${color_scheme}" })`,
    reduced_motion !== undefined &&
      `${s.page}.emulateMedia({ reducedMotion: "${reduced_motion ? "reduce" : "no-preference"}" })`,
    location && `${s.user}.context.grantPermissions(["geolocation"])`,
    location && `${s.user}.context.setGeolocation(${s.of(location)})`,
    location === false && `${s.user}.context.clearPermissions()`,
  ].filter((line) => typeof line === "string");
}

/** To Playwright, 0 means no limit at all. */
export function waits({ timeout_ms }: { timeout_ms?: number }): { timeout?: number } {
  return { timeout: timeout_ms === undefined ? undefined : Math.max(timeout_ms, 1000) };
}
