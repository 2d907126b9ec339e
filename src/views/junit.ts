import type { FeatureResult, Verification } from "../operations/verify.ts";
import { writeOutput } from "../platform/files.ts";
import { evidenceOf } from "./verify.ts";

type Attributes = Record<string, string | number>;

export function writeJunit(path: string, verification: Verification): void {
  writeOutput(path, renderJunit(verification), "--junit");
}

/** The results as JUnit XML, in the form that CI services read. */
function renderJunit({ project, results, skipped }: Verification): string {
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
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, `\n  ${suite}\n`)}\n`;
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
