import { isDeepStrictEqual } from "node:util";
import { assertKnownFormat, type JsonPath, jsonFault, parseJson, parseJsonAs } from "../platform/json.ts";
import { FILES, idOfFile, listProjectFolder, type ProjectFiles, readProjectText } from "../project/layout.ts";
import { compares, type ValueComparison } from "./compare.ts";
import { CHECK_FORMAT, type Check, type Do, fileSchema, type Step, stepProblem } from "./schema.ts";

export interface Suite {
  checks: Map<string, Check>;
  flows: Flows;
}

export type Flows = Map<string, Step[]>;

/** A step that does its own work: any but `flow`. */
export type PlainStep = Exclude<Step, Do<"flow">>;

/** A step with the place where a person finds it. */
export interface PlacedStep {
  step: PlainStep;
  /** Its number in the check, or that of the `flow` step that brought it. The setup flow has none. */
  number?: number;
  /** Such as `step 3, flow "send" step 2`. */
  place: string;
  /** For sabotage: what the pages send during this step does not reach the server. */
  withholdsWrites?: boolean;
  /** For sabotage: it waits no longer than this for its condition. */
  patienceMs?: number;
}

const SETUP_FLOW = "setup";
const MAX_FILE_BYTES = 20e6;
const MAX_STEPS = 10_000;

export function readSuite(files: ProjectFiles, folders: { checks: string; flows: string } = FILES): Suite {
  const flows = readFolder(files, folders.flows).map(([name, flow]) => [name, flow.steps] as const);
  return { checks: new Map(readFolder(files, folders.checks)), flows: new Map(flows) };
}

/** One step a line, so that an amendment is a small diff. */
export function formatCheck({ steps, fresh, setup, reviewer_checks = [] }: Check): string {
  const lines = (steps: Step[], indent: string): string =>
    steps
      .map((step) => indent + JSON.stringify(step, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", "))
      .join(",\n");
  const added = reviewer_checks.map((steps) => `    [\n${lines(steps, "      ")}\n    ]`).join(",\n");
  return [
    "{",
    `  "format": ${CHECK_FORMAT},`,
    ...(fresh ? ['  "fresh": true,'] : []),
    ...(setup === false ? ['  "setup": false,'] : []),
    '  "steps": [',
    lines(steps, "    "),
    ...(added ? ["  ],", '  "reviewer_checks": [', added] : []),
    "  ]",
    "}\n",
  ].join("\n");
}

/** A check's own steps, and then each reviewer's, as checks of their own. */
export function partsOf({ reviewer_checks = [], ...own }: Check): [Check, ...Check[]] {
  return [own, ...reviewer_checks.map((steps) => ({ ...own, steps }))];
}

/** The check with more reviewers' steps. A list that it has already is not added again. */
export function withReviewerChecks(check: Check, lists: readonly Step[][]): Check {
  const own = check.reviewer_checks ?? [];
  const reviewer_checks = [...own, ...withoutLists(lists, own)];
  return reviewer_checks.length > 0 ? { ...check, reviewer_checks } : check;
}

export function withoutLists(lists: readonly Step[][], others: readonly Step[][] = []): Step[][] {
  return lists.filter((steps) => !others.some((other) => isDeepStrictEqual(steps, other)));
}

export function formatFlow(steps: Step[]): string {
  return formatCheck({ steps });
}

/** Why this check can never pass, whatever the app does. */
export function checkProblem(check: Check, flows: Flows): string | undefined {
  for (const [index, part] of partsOf(check).entries()) {
    const placed = placeSteps(part, flows);
    if ("problem" in placed) return nameOfPart(index) + placed.problem;
    if (!placed.steps.some(({ step, number }) => number !== undefined && asserts(step)))
      return `${nameOfPart(index)}the check has no "expect" step that asserts something, so it proves nothing`;
  }
  return undefined;
}

/** What a message about one of `partsOf` begins with. */
export function nameOfPart(index: number): string {
  return index === 0 ? "" : `reviewer's check ${index}, `;
}

/** The steps that would run, the reviewers' too. A check whose flows cannot be written out is given as it stands. */
export function expandSteps(check: Check, flows: Flows): Step[] {
  return partsOf(check).flatMap((part) => {
    const placed = placeSteps(part, flows);
    return "problem" in placed ? part.steps : placed.steps.map(({ step }) => step);
  });
}

/** A check's own steps as they would run. One with a problem has none. */
export function stepsOf(check: Check, flows: Flows): PlacedStep[] {
  const placed = placeSteps(check, flows);
  return "steps" in placed ? placed.steps : [];
}

/** Saving the address or the title holds on any page. */
export function asserts(step: Step): boolean {
  if (!("expect" in step)) return false;
  const onlyReads = ["url", "title", "count", "pixel"].includes(step.expect);
  return !onlyReads || compares(step as ValueComparison);
}

function readFolder(files: ProjectFiles, folder: string): [string, Check][] {
  return listProjectFolder(files, folder).flatMap((file) => {
    const id = idOfFile(file);
    return id === undefined ? [] : [[id, readCheck(files, `${folder}/${file}`)]];
  });
}

function readCheck(files: ProjectFiles, name: string): Check {
  const source = { name, text: readProjectText(files, name, MAX_FILE_BYTES) ?? "" };
  const value = parseJson(source);
  assertKnownFormat(name, value, CHECK_FORMAT);
  const bare = Array.isArray(value);
  const {
    format: _format,
    $schema: _schema,
    ...check
  } = bare ? fileSchema.parse({ steps: value }) : parseJsonAs(source, fileSchema);
  const assertValid = (steps: unknown[], path: JsonPath): void => {
    for (const [index, step] of steps.entries()) {
      const problem = stepProblem(step);
      if (problem) throw jsonFault(source, [...path, index], `step ${index + 1}: ${problem}`);
    }
  };
  assertValid(check.steps, bare ? [] : ["steps"]);
  for (const [index, steps] of (check.reviewer_checks ?? []).entries()) assertValid(steps, ["reviewer_checks", index]);
  return check as Check;
}

/** Writes out the flows in a check's own steps, the setup flow first. */
export function placeSteps(check: Check, flows: Flows): { steps: PlacedStep[] } | { problem: string } {
  const steps: PlacedStep[] = [];

  function add(step: Step, number: number | undefined, place: string, open: string[]): string | undefined {
    if (!("do" in step) || step.do !== "flow") {
      return steps.push({ step, number, place }) > MAX_STEPS ? `it has over ${MAX_STEPS} steps` : undefined;
    }
    const flow = flows.get(step.name);
    if (!flow) return `${place}: no flow is called "${step.name}" (flows: ${[...flows.keys()].join(", ") || "none"})`;
    if (open.includes(step.name)) return `${place}: the flow "${step.name}" calls itself`;
    for (let round = 1; round <= (step.times ?? 1); round++) {
      for (const [index, inner] of flow.entries()) {
        const where = `${place && `${place}, `}flow "${step.name}" step ${index + 1}`;
        const problem = add(inherit(inner, step, round), number, where, [...open, step.name]);
        if (problem) return problem;
      }
    }
    return undefined;
  }

  let problem: string | undefined;
  if (check.setup !== false && flows.has(SETUP_FLOW))
    problem = add({ do: "flow", name: SETUP_FLOW }, undefined, "", []);
  for (const [index, step] of check.steps.entries()) problem ??= add(step, index + 1, `step ${index + 1}`, []);
  return problem ? { problem } : { steps };
}

/** A flow's steps act as its caller, wait as long, and know the round as `{{round}}`. */
function inherit(step: Step, { as, timeout_ms }: Do<"flow">, round: number): Step {
  const text = JSON.stringify({ ...step, as: step.as ?? as, timeout_ms: step.timeout_ms ?? timeout_ms });
  return JSON.parse(text.replaceAll("{{round}}", String(round))) as Step;
}
