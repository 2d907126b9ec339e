import { describeStrength, describeSurvivor } from "../checks/describe.ts";
import type { FeatureResult, Verification } from "../operations/verify.ts";
import { writeOutput } from "../platform/files.ts";
import { oneLine, plural, printable } from "../platform/text.ts";
import type { Colors } from "./terminal.ts";
import { duration } from "./units.ts";

type Attributes = Record<string, string | number>;

/** A line for each check, then the evidence of those that did not pass, then the sum. */
export function renderVerification({ results, skipped, unbuilt, shard }: Verification, c: Colors): string {
  const count = (result: FeatureResult["result"]): number => results.filter((one) => one.result === result).length;
  const sum = [
    `${count("pass")} passed`,
    `${count("fail")} failed`,
    count("error") > 0 && `${count("error")} could not run`,
    skipped.length > 0 && `${skipped.length} skipped`,
    unbuilt.length > 0 && `${plural(unbuilt.length, "feature")} not built yet`,
  ];
  const nothing = shard?.features
    ? "This shard is empty: there are more shards than features to check."
    : "Nothing was verified: no feature has a stored check yet.";
  const part =
    shard && `Shard ${shard.index}/${shard.total}, with ${results.length} of ${plural(shard.features, "feature")}: `;
  const sections = [
    results.map((result) => resultLine(result, c)).join("\n") || nothing,
    ...problems(results, c),
    (part ?? "") + sum.filter(Boolean).join(", "),
  ];
  return `${sections.join("\n\n")}\n`;
}

/** What a person needs in order to mend a failure. */
function evidenceOf({ message, evidence, screenshot }: FeatureResult): string {
  return [message, evidence, screenshot && `Screenshot: ${screenshot}`].filter(Boolean).join("\n");
}

function resultLine({ id, result, description, ms, warning, strength }: FeatureResult, c: Colors): string {
  const mark = { pass: c.green("pass "), fail: c.red("FAIL "), error: c.yellow("ERROR") }[result];
  const line = `${mark} ${oneLine(id)} ${oneLine(description, 100)}${ms > 0 ? c.dim(` (${duration(ms)})`) : ""}`;
  const notes = [
    ...(warning ? [`${c.yellow("warning:")} ${oneLine(warning, 600)}`] : []),
    ...(strength
      ? [describeStrength(strength), ...strength.survived.map((one) => c.yellow(describeSurvivor(one)))]
      : []),
  ];
  return [line, ...notes].join("\n      ");
}

/** An app that does not start gives every check the same reason, which is shown once. */
function problems(results: FeatureResult[], c: Colors): string[] {
  const idsByText = new Map<string, string[]>();
  for (const result of results.filter((one) => one.result !== "pass")) {
    const text = printable(evidenceOf(result));
    const ids = idsByText.get(text) ?? [];
    idsByText.set(text, ids);
    ids.push(result.id);
  }
  return [...idsByText].map(([text, ids]) => `${c.bold(oneLine(ids.join(", ")))}: ${text.replaceAll("\n", "\n  ")}`);
}

/** Writes the results as JUnit XML, in the form that CI services read. */
export function writeJunit(path: string, { project, results, skipped }: Verification): void {
  const totals = {
    name: project,
    tests: results.length + skipped.length,
    failures: results.filter(({ result }) => result === "fail").length,
    errors: results.filter(({ result }) => result === "error").length,
    skipped: skipped.length,
    time: seconds(results.reduce((sum, { ms }) => sum + ms, 0)),
  };
  const cases = [
    ...results.map((result) => testCase(project, result)),
    ...skipped.map((id) => element("testcase", { name: id, classname: project, time: 0 }, "<skipped/>")),
  ];
  const suite = element("testsuite", totals, `\n${cases.map((one) => `    ${one}\n`).join("")}  `);
  const root = element("testsuites", totals, `\n  ${suite}\n`);
  writeOutput(path, `<?xml version="1.0" encoding="UTF-8"?>\n${root}\n`, "--junit");
}

function testCase(project: string, verdict: FeatureResult): string {
  const { id, result, description, category, message, warning, screenshot, ms } = verdict;
  const problem =
    result === "pass" ? "" : element(result === "fail" ? "failure" : "error", { message }, asText(evidenceOf(verdict)));
  // Jenkins and GitLab show a file that is named in this way beside the test.
  const notes = [warning, screenshot && `[[ATTACHMENT|${screenshot}]]`].filter(Boolean).join("\n");
  return element(
    "testcase",
    { name: `${id} ${description}`, classname: category ? `${project}.${category}` : project, time: seconds(ms) },
    problem + (notes && element("system-out", {}, asText(notes))),
  );
}

function element(name: string, attributes: Attributes, content: string): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${asText(String(value)).replaceAll("\n", "&#10;")}"`,
  );
  return content ? `<${name}${pairs.join("")}>${content}</${name}>` : `<${name}${pairs.join("")}/>`;
}

/** XML cannot hold control characters or half a surrogate pair, not even escaped. */
function asText(text: string): string {
  const entities: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  const legal = text.toWellFormed().replace(/(?![\t\n])[\p{Cc}\uFFFE\uFFFF]/gu, "");
  return legal.replace(/[&<>"]/g, (character) => entities[character] ?? character);
}

function seconds(ms: number): string {
  return (ms / 1000).toFixed(3);
}
