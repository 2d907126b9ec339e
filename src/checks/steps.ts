import { z } from "zod";
import { OPERATORS, toPattern, type ValueComparison } from "./compare.ts";

const text = z.string().min(1);
const words = z.string().regex(/\S/, "must not be empty").optional();
const scalar = z.union([z.string(), z.number()]);
const json = z.unknown();
const status = z.int().min(100).max(599);
const milliseconds = z.int().min(0).max(3_600_000);
const pixels = z.int().min(100).max(4000);
const pattern = z.string().refine(isPattern, "is not a valid regular expression");

export const TARGET_KINDS = ["role", "label", "placeholder", "text", "testid", "css"] as const;

/** Names an element the way a person would. */
export interface Target {
  role?: string;
  name?: string;
  label?: string;
  placeholder?: string;
  text?: string;
  testid?: string;
  css?: string;
  /** `false` matches a part of the name or text. */
  exact?: boolean;
  within?: Target;
  /** Keeps the matches that hold this. */
  has?: Target;
  /** From 0; -1 is the last. */
  nth?: number;
}

const target: z.ZodType<Target> = z
  .strictObject({
    role: words,
    name: words,
    label: words,
    placeholder: words,
    text: words,
    testid: words,
    css: words,
    exact: z.boolean().optional(),
    get within() {
      return target.optional();
    },
    get has() {
      return target.optional();
    },
    nth: z.int().optional(),
  })
  .refine(({ name, role }) => name === undefined || role !== undefined, '"name" goes with "role"')
  .refine(
    (given) => TARGET_KINDS.filter((kind) => given[kind] !== undefined).length === 1,
    `a target has exactly one of ${TARGET_KINDS.join(", ")}; narrow it with "within", "has" or "nth"`,
  )
  .meta({ id: "target", oneOf: TARGET_KINDS.map((kind) => ({ required: [kind] })) });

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
  action("click", { target, button: z.enum(["left", "right", "middle"]).optional() }),
  action("dblclick", { target }),
  action("hover", { target }),
  action("fill", { target, value: scalar }),
  action("select", { target, value: z.union([scalar, z.array(scalar)]) }),
  action("press", { key: text, target: target.optional() }),
  action("drag", {
    target,
    to: z.union([target, z.strictObject({ x: z.number().optional(), y: z.number().optional() })], {
      error: 'must be a target, or a distance such as {"x": 80, "y": 0}',
    }),
  }),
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
    name: text.optional(),
    content: z.string().optional(),
    fixture: text.optional(),
    /** Pads the file to this size. */
    bytes: z.int().min(0).max(100e6).optional(),
    /** `hover` drags the file over the target, and does not let go. */
    via: z.enum(["drop", "paste", "hover"]).optional(),
  }).refine(
    (step) => (step.fixture ? step.content === undefined : step.name && (step.content ?? step.bytes) !== undefined),
    'needs either "name" and "content", or "fixture"',
  ),
  action("dialog", { accept: z.boolean().optional(), value: scalar.optional() }),
  action("emulate", {
    width: pixels.optional(),
    height: pixels.optional(),
    offline: z.boolean().optional(),
    color_scheme: z.enum(["light", "dark", "no-preference"]).optional(),
  }),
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
    path: text,
    status: status.optional(),
    body: json.optional(),
    chunks: z.array(json).optional(),
    delay_ms: milliseconds.optional(),
  }).refine((step) => step.body === undefined || !step.chunks, 'takes "body" or "chunks", not both'),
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
  reading("url", {}),
  reading("title", {}),
  reading("clipboard", {}),
  expectation("dialog", compared),
  expectation("download", { name: text.optional(), ...compared }),
  reading("response", { status: status.optional(), header: text.optional() }, "status"),
  reading("output", { exit: z.int().optional() }, "exit"),
  expectation("received", { path: text, nth: z.int().optional(), ...compared }),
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

function isPattern(source: string): boolean {
  try {
    return Boolean(toPattern(source));
  } catch {
    return false;
  }
}
