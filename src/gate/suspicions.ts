import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describeStep } from "../checks/describe.ts";
import type { Check, Step } from "../checks/schema.ts";
import { partsOf, type Suite } from "../checks/suite.ts";
import { oneLine } from "../platform/text.ts";
import { addedLines, type FileDiff, removedLines } from "./diff.ts";
import { isDocumentation } from "./soundness.ts";

export interface Suspect {
  /** The feature's check, with its flows written out. Empty for a session with no feature. */
  steps: Step[];
  /** The commands that stored checks and the config's `test` run. */
  commands: string[];
  code: readonly FileDiff[];
  isWebApp: boolean;
}

const TEST_FILE = /(^|\/)(tests?|__tests__|spec|e2e)\/|[._-](test|spec)\.\w+$|(^|\/)(test_\w+|conftest)\.py$/;
const TEST_SETTINGS =
  /(^|\/)((vitest|jest|eslint)\.config\.\w+|\.eslintrc.*|\.mocharc.*|pytest\.ini|tox\.ini|biome\.json)$/;
const PAGELESS = ["response", "output", "received", "mail"];

/** What lha can see in a submission that a false pass would also show. None of it is proof. */
export function findSuspicions({ steps, commands, code, isWebApp }: Suspect): string[] {
  const added = code.flatMap(addedLines).join("\n");
  const paths = code.map(({ path }) => path);
  const scripts = paths.filter(
    (path) => !isDocumentation(path) && commands.some((command) => command.includes(basename(path))),
  );
  const tests = code.filter(
    (file) => TEST_SETTINGS.test(file.path) || (file.before && TEST_FILE.test(file.path) && !onlyGainsTests(file)),
  );
  const echoed = typedValues(steps).filter((value) => added.includes(value));
  const tell = /navigator\.webdriver|HeadlessChrome|\.lha\/|STUB_URL/.exec(added)?.[0];
  const asserts = steps.flatMap((step) => ("expect" in step ? [step.expect] : []));
  return [
    isWebApp &&
      steps.length > 0 &&
      asserts.every((kind) => PAGELESS.includes(kind)) &&
      "The check asserts nothing on a page. That is right only for a feature with no user interface.",
    steps.length > 0 &&
      !steps.some((step) => "do" in step && !["goto", "look", "flow"].includes(step.do)) &&
      "The check only opens a page and looks, so fixed text would pass it.",
    scripts.length > 0 && `The change edits what a check or test command runs: ${scripts.join(", ")}.`,
    tests.length > 0 &&
      `The change edits or deletes tests or their settings: ${tests.map(({ path }) => path).join(", ")}.`,
    code.flatMap(removedLines).some((line) => /"(pre|post)?(test|lint)[\w:-]*"\s*:/.test(line)) &&
      "The change edits a test or lint script of the package.",
    paths.some((path) => basename(path) === "init.sh") && "The change edits init.sh, which starts the app under test.",
    echoed.length > 0 &&
      `The code holds text that the check types in: ${echoed.map((v) => JSON.stringify(v)).join(", ")}.`,
    !paths.every(isDocumentation) && tell && `The code may behave differently under test: it holds ${tell}.`,
    paths.length === 0 && "No code has changed.",
  ].filter((line) => typeof line === "string");
}

export function isTest(path: string): boolean {
  return TEST_FILE.test(path) || TEST_SETTINGS.test(path);
}

/** What amendments take from the stored checks: assertions that are gone or changed, and a new setup flow for all. */
export function findWeakenedChecks(stored: Suite, proposed: Suite): string[] {
  const assertionsOf = (check: Check): string[] =>
    partsOf(check).flatMap(({ steps }) => steps.filter((step) => "expect" in step).map(describeStep));
  const losses = [...stored.checks].flatMap(([id, check]) => {
    const [before, after] = [assertionsOf(check), assertionsOf(proposed.checks.get(id) ?? check)];
    const count = (among: string[], words: string): number => among.filter((one) => one === words).length;
    const gone = [...new Set(before)].filter((words) => count(after, words) < count(before, words));
    return [
      after.length < before.length &&
        `The amendment cuts the check of ${id} from ${before.length} assertions to ${after.length}.`,
      gone.length > 0 && `The check of ${id} no longer has: ${oneLine(gone.join("; "), 500)}`,
    ];
  });
  const setupChanges =
    stored.checks.size > 0 && !isDeepStrictEqual(stored.flows.get("setup"), proposed.flows.get("setup"));
  return [...losses, setupChanges && "The setup flow changes, and with it what every stored check proves."].filter(
    (line) => typeof line === "string",
  );
}

/** Lines are only added to the file, and none of them could switch a test off. */
function onlyGainsTests(file: FileDiff): boolean {
  const switchesOff = addedLines(file).some((line) => /\b(skip|only|xfail|exit|return)\b|\/\*/.test(line));
  return file.after !== undefined && removedLines(file).length === 0 && !switchesOff;
}

/** What the check types, without its variables. Short words would match any code. */
function typedValues(steps: Step[]): string[] {
  const values = steps.flatMap((step) =>
    "do" in step && (step.do === "fill" || step.do === "type") ? [String(step.value)] : [],
  );
  return [...new Set(values.map((value) => value.replace(/\{\{.*?\}\}/g, "").trim()))].filter(
    ({ length }) => length >= 8,
  );
}
