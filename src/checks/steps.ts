import { z } from "zod";
import { NOT_A_TIME, timeOf, timeZoneOf } from "../platform/time.ts";
import { OPERATORS, toPattern, type ValueComparison } from "./compare.ts";
import { isTarget, target } from "./target.ts";

const text = z.string().min(1);
const scalar = z.union([z.string(), z.number()]);
const json = z.unknown();
const status = z.int().min(100).max(599);
const milliseconds = z.int().min(0).max(3_600_000);
const pixels = z.int().min(100).max(4000);
const point = z.strictObject({ x: z.number(), y: z.number() });
/** A place, from the top left corner of a target, inside its border. */
const place = point.meta({ id: "place" });
/** An offset from where the pointer is. */
const distance = point.partial().meta({ id: "distance" });
const address = z
  .string()
  .regex(/^(https?:\/\/|\*|\{\{)/, 'must be a whole address, such as "https://pay.example.test/*"');
const headerValue = z.string().refine((value) => /^[\t -~\xa0-\xff]*$/.test(value), "must be one line of Latin-1");
const pattern = z.string().refine(isPattern, "is not a valid regular expression");

const CENTURY_MS = 100 * 365 * 86_400_000;
const MODIFIERS = ["Shift", "Control", "Alt", "Meta"] as const;

export type Modifier = (typeof MODIFIERS)[number];

const common = {
  /** Another user, with a browser context of their own. */
  as: text.optional(),
  timeout_ms: milliseconds.optional(),
  /** For the reader; lha ignores it. */
  note: z.string().optional(),
};

const compared = {
  equals: json.optional(),
  contains: json.optional(),
  matches: pattern.optional(),
  less: scalar.optional(),
  greater: scalar.optional(),
  not: z.boolean().optional(),
  field: text.optional(),
  pick: pattern.optional(),
  save: z
    .string()
    .regex(/^(?!unique$)[A-Za-z_][\w-]*$/, 'must be a word other than "unique"')
    .optional(),
} satisfies { [Name in keyof ValueComparison]-?: z.ZodType<ValueComparison[Name]> };

/** The feature's steps that an expectation proves, by their numbers from 1. */
const covers = z.array(z.int().min(1)).optional();

const pointer = { at: place.optional(), modifiers: z.array(z.enum(MODIFIERS)).optional() };
const button = z.enum(["left", "right", "middle"]).optional();
/** What the stub answers: the app's server at a `path` of STUB_URL, or the page at a `url` of another site. */
const stubbed = { path: text.optional(), url: address.optional() };
const PATH_OR_URL = 'needs either "path" or "url"';

const file = z.strictObject({
  name: text.optional(),
  content: z.string().optional(),
  fixture: text.optional(),
  /** Pads the file to this size. */
  bytes: z.int().min(0).max(100e6).optional(),
});
const NOT_A_FILE = 'needs either "name" and "content", or "fixture"';

export type GivenFile = z.infer<typeof file>;

const state = { target, not: compared.not };
const flag = { ...state, equals: z.boolean().optional() };

const BOX_NAMES = [
  ...(["top", "left", "right", "bottom", "width", "height", "x", "y", "center_x", "center_y"] as const),
  ...(["scroll_top", "scroll_left", "scroll_width", "scroll_height", "overflow_x", "overflow_y"] as const),
] as const;

export type BoxName = (typeof BOX_NAMES)[number];

export const ACTIONS = [
  action("goto", { path: text }),
  action("reload", {}),
  action("back", {}),
  action("close", {}),
  action("blur", {}),
  action("restart_app", {}),
  action("click", { target, button, ...pointer }),
  action("dblclick", { target, ...pointer }),
  action("hover", { target, ...pointer }),
  action("mouse_down", { target: target.optional(), button, ...pointer }),
  action("mouse_move", { target: target.optional(), by: distance.optional(), ...pointer }).refine(
    ({ target, at, by }) => Boolean(target ?? at) !== Boolean(by),
    'needs either "target" or "at", or else "by"',
  ),
  action("mouse_up", {}),
  action("wheel", { target: target.optional(), by: distance, ...pointer }),
  action("tap", { target, at: place.optional(), hold_ms: z.int().min(0).max(5000).optional() }),
  action("swipe", {
    target: target.optional(),
    at: place.optional(),
    to: z.union([z.enum(["left", "right", "up", "down"]), target, distance], {
      error: 'must be "left", "right", "up", "down", a target, or a distance such as {"x": -200}',
    }),
  }),
  action("fill", { target, value: scalar }),
  action("type", { target: target.optional(), value: scalar }),
  action("select", { target, value: z.union([scalar, z.array(scalar)]) }),
  action("press", { key: text, target: target.optional() }),
  action("drag", {
    target,
    ...pointer,
    /** Places in the target that the pointer passes through. */
    path: z.array(place).min(1).max(200).optional(),
    to: z.union([target, distance], { error: 'must be a target, or a distance such as {"x": 80, "y": 0}' }).optional(),
    /** The place in `to`, or else in the target, at which to let go. */
    to_at: place.optional(),
  })
    .refine(({ to, to_at, path }) => to ?? to_at ?? path, 'needs "to", "to_at" or "path"')
    .refine(({ to, to_at }) => !to || !to_at || isTarget(to), '"to_at" is a place in a target, and "to" is a distance'),
  action("scroll", {
    target: target.optional(),
    to: z
      .union([z.enum(["top", "bottom", "left", "right"]), z.number(), target], {
        error: 'must be "top", "bottom", "left", "right", pixels from the top, or a target',
      })
      .optional(),
  }).refine((step) => step.target !== undefined || step.to !== undefined, 'needs "target" or "to"'),
  action("upload", {
    target,
    ...file.shape,
    /** Several at once, in place of the one. */
    files: z.array(file.refine(isFile, NOT_A_FILE)).min(1).max(20).optional(),
    /** `hover` drags the file over the target, and does not let go. */
    via: z.enum(["drop", "paste", "hover"]).optional(),
  }).refine((step) => (step.files ? !step.name && !step.fixture : isFile(step)), `${NOT_A_FILE}, or "files"`),
  action("click_notification", {}),
  action("dialog", { accept: z.boolean().optional(), value: scalar.optional() }),
  action("emulate", {
    width: pixels.optional(),
    height: pixels.optional(),
    offline: z.boolean().optional(),
    color_scheme: z.enum(["light", "dark", "no-preference"]).optional(),
    reduced_motion: z.boolean().optional(),
    /** Delays every answer, so that a check can see a page while it loads. */
    latency_ms: z.int().min(0).max(10_000).optional(),
    touch: z.boolean().optional(),
    timezone: text.refine(isTimeZone, 'must be a time zone, such as "Asia/Tokyo"').optional(),
    locale: text.refine(isLocale, 'must be a language tag, such as "de-DE"').optional(),
    /** `false` refuses the permission. */
    location: z
      .union(
        [
          z.strictObject({ latitude: z.number().min(-90).max(90), longitude: z.number().min(-180).max(180) }),
          z.literal(false),
        ],
        { error: 'must be false, or such as {"latitude": 48.86, "longitude": 2.35}' },
      )
      .optional(),
    /** With `ask`, the permission is given once the page asks for it. */
    notifications: z.union([z.boolean(), z.literal("ask")], { error: 'must be true, false or "ask"' }).optional(),
  }),
  action("clock", {
    set: text.refine((time) => time.includes("{{") || timeOf(time) !== undefined, NOT_A_TIME).optional(),
    advance_ms: z.int().min(1).max(CENTURY_MS).optional(),
  }).refine(
    (step) => (step.set === undefined) !== (step.advance_ms === undefined),
    'needs either "set" or "advance_ms"',
  ),
  action("request", {
    method: z
      .string()
      .regex(/^[A-Za-z]+$/, "must be an HTTP method")
      .optional(),
    path: text,
    json: json.optional(),
    body: z.string().optional(),
    /** `false` stops at a redirect. */
    follow: z.boolean().optional(),
    headers: z.record(z.string(), z.string()).optional(),
  }),
  action("run", { command: text }),
  action("stub", {
    ...stubbed,
    status: status.optional(),
    headers: z.record(z.string().regex(/^[\w-]+$/), headerValue).optional(),
    body: json.optional(),
    chunks: z.array(json).optional(),
    delay_ms: milliseconds.optional(),
  })
    .refine(({ path, url }) => !path !== !url, PATH_OR_URL)
    .refine((step) => step.body === undefined || !step.chunks, 'takes "body" or "chunks", not both'),
  action("look", { claim: text }),
  action("flow", { name: text, times: z.int().min(1).max(1000).optional() }),
] as const;

export const EXPECTATIONS = [
  expectation("visible", state),
  expectation("hidden", state),
  expectation("focused", flag),
  expectation("checked", flag),
  expectation("enabled", flag),
  reading("text", { target }),
  reading("value", { target }),
  reading("count", { target }),
  expectation("attribute", { target, name: text, ...compared }),
  reading("style", { target, name: text }),
  reading("box", { target, name: z.enum(BOX_NAMES) }),
  expectation("pixel", {
    target,
    at: place.optional(),
    equals: text.optional(),
    /** How far each of red, green and blue may be off, of 255. */
    tolerance: z.int().min(0).max(64).optional(),
    not: compared.not,
    save: compared.save,
  }).refine((step) => step.equals ?? step.save, 'needs "equals", with a colour, or "save"'),
  expectation("accessible", { target: target.optional() }),
  reading("url", {}),
  reading("title", {}),
  reading("clipboard", {}),
  expectation("dialog", compared),
  expectation("notification", compared),
  expectation("download", { name: text.optional(), ...compared }),
  reading("response", { status: status.optional(), header: text.optional() }, "status"),
  reading("output", { exit: z.int().optional() }, "exit"),
  expectation("received", { ...stubbed, nth: z.int().optional(), ...compared }).refine(
    ({ path, url }) => !path !== !url,
    PATH_OR_URL,
  ),
  expectation("mail", {
    to: text.optional(),
    subject: text.optional(),
    attachment: text.optional(),
    nth: z.int().optional(),
    ...compared,
  }),
] as const;

function action<Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) {
  return z.strictObject({ do: z.literal(name), ...shape, ...common });
}

function expectation<Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) {
  return z.strictObject({ expect: z.literal(name), ...shape, ...common, for_ms: milliseconds.optional(), covers });
}

/** An expectation that would say nothing without a comparison, or without its field `instead`. */
function reading<Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape, instead?: string) {
  const fields = [...(instead ? [instead] : []), ...OPERATORS, "save"];
  return expectation(name, { ...shape, ...compared }).refine(
    (step) => fields.some((field) => field in step),
    `needs one of ${fields.join(", ")}`,
  );
}

function isFile({ name, content, fixture, bytes }: GivenFile): boolean {
  return fixture ? content === undefined : Boolean(name) && (content ?? bytes) !== undefined;
}

/** Newer versions of Node also take an offset, which the browser does not. */
function isTimeZone(name: string): boolean {
  return /^[a-z]/i.test(name) && succeeds(() => timeZoneOf(name));
}

function isLocale(tag: string): boolean {
  return succeeds(() => new Intl.Locale(tag));
}

function isPattern(source: string): boolean {
  return succeeds(() => toPattern(source));
}

function succeeds(make: () => unknown): boolean {
  try {
    return Boolean(make());
  } catch {
    return false;
  }
}
