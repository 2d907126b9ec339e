import { z } from "zod";

const words = z.string().regex(/\S/, "must not be empty").optional();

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

export const target: z.ZodType<Target> = z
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

export function isTarget(to: object): to is Target {
  return TARGET_KINDS.some((kind) => kind in to);
}
