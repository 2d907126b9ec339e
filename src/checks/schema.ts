import { z } from "zod";
import { ACTIONS, EXPECTATIONS } from "./steps.ts";

export type ActionStep = z.infer<(typeof ACTIONS)[number]>;
export type Expectation = z.infer<(typeof EXPECTATIONS)[number]>;
export type Step = ActionStep | Expectation;
export type Do<Name extends ActionStep["do"]> = Extract<ActionStep, { do: Name }>;
export type Expect<Name extends Expectation["expect"]> = Extract<Expectation, { expect: Name }>;

export interface Check {
  steps: Step[];
  /** Needs a newly started app with empty data. */
  fresh?: boolean;
  /** `false` leaves out the setup flow. */
  setup?: boolean;
  /** Lists of steps that reviewers have added. Each runs after `steps`, with new users. */
  reviewer_checks?: Step[][];
}

export const CHECK_FORMAT = 1;

const MAX_PROBLEMS = 5;
const actions = new Map<unknown, z.ZodObject>(ACTIONS.map((schema) => [schema.shape.do.value, schema]));
const expectations = new Map<unknown, z.ZodObject>(EXPECTATIONS.map((schema) => [schema.shape.expect.value, schema]));

/** A check's or a flow's file, with steps that are yet to be read. */
export const fileSchema = z.object({
  $schema: z.string().optional(),
  format: z.literal(CHECK_FORMAT).optional(),
  fresh: z.boolean().optional(),
  setup: z.boolean().optional(),
  steps: z.array(z.unknown()),
  reviewer_checks: z.array(z.array(z.unknown())).optional(),
});

/** Steps and checks that lha has validated once, and reads back from its own files. */
export const savedStepsSchema = z.array(z.custom<Step>((step) => typeof step === "object"));
export const savedCheckSchema = z.object({
  steps: savedStepsSchema,
  fresh: z.boolean().optional(),
  setup: z.boolean().optional(),
  reviewer_checks: z.array(savedStepsSchema).optional(),
});

/** Reads steps that a model wrote. A problem says what to write instead. */
export function parseSteps(value: unknown): { steps: Step[] } | { problem: string } {
  if (!Array.isArray(value) || value.length === 0) {
    return { problem: 'steps must be a list of objects, such as [{"do": "goto", "path": "/"}]' };
  }
  const problems = value.flatMap((step, index) => {
    const problem = stepProblem(step);
    return problem ? [`step ${index + 1}: ${problem}`] : [];
  });
  return problems.length > 0 ? { problem: problems.slice(0, MAX_PROBLEMS).join("\n") } : { steps: value as Step[] };
}

/** Why `value` is not a step. A union's own error would list the faults of every kind. */
export function stepProblem(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null || "do" in value === "expect" in value) {
    return 'a step is an object with either "do" or "expect"';
  }
  const verb = "do" in value ? "do" : "expect";
  const name = (value as Record<string, unknown>)[verb];
  const known = verb === "do" ? actions : expectations;
  const schema = known.get(name);
  if (!schema) {
    const advice = /wait|sleep/.test(String(name)) ? '. There is no sleep: steps wait, and "for_ms" holds' : "";
    return `"${verb}" is ${JSON.stringify(name)}, but must be one of ${[...known.keys()].join(", ")}${advice}`;
  }
  const issue = schema.safeParse(value, { reportInput: true }).error?.issues[0];
  return issue && `${verb} ${name}: ${explain(issue, Object.keys(schema.shape).slice(1))}`;
}

/** What editors get, as templates/check.schema.json. */
export function checkJsonSchema(): object {
  const steps = z.array(z.union([...ACTIONS, ...EXPECTATIONS]));
  return z.toJSONSchema(
    fileSchema.extend({ steps, reviewer_checks: z.array(steps).optional() }).meta({ title: "An lha check or flow" }),
    { io: "input" },
  );
}

function explain(issue: z.core.$ZodIssue, fields: string[]): string {
  const path = issue.path.join(".");
  if (issue.code === "unrecognized_keys") {
    const known = path ? "" : `; its fields are ${fields.join(", ")}`;
    return `${path || "it"} has no field "${issue.keys[0]}"${known}`;
  }
  if (issue.code === "invalid_key") return `"${path}" is not a valid name`;
  if (path && issue.input === undefined) return `"${path}" is missing`;
  if (issue.code === "invalid_type" && /(target|within|has)$/.test(path)) {
    return `"${path}" must be an object, such as {"role": "button", "name": "Send"} or {"text": "Hello"}`;
  }
  return path ? `"${path}": ${issue.message}` : issue.message;
}
