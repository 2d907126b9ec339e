import type { FeatureResult, Verification } from "../operations/verify.ts";
import { oneLine, plural, printable } from "../platform/text.ts";
import type { Colors } from "./colors.ts";
import { duration } from "./units.ts";

/** A line for each check, then the evidence of those that did not pass, then the sum. */
export function renderVerification({ results, skipped, unbuilt }: Verification, c: Colors): string {
  const count = (result: FeatureResult["result"]): number => results.filter((one) => one.result === result).length;
  const sum = [
    `${count("pass")} passed`,
    `${count("fail")} failed`,
    count("error") > 0 && `${count("error")} could not run`,
    skipped.length > 0 && `${skipped.length} skipped`,
    unbuilt.length > 0 && `${plural(unbuilt.length, "feature")} not built yet`,
  ];
  const sections = [
    results.map((result) => resultLine(result, c)).join("\n") ||
      "Nothing was verified: no feature has a stored check yet.",
    ...problems(results, c),
    sum.filter(Boolean).join(", "),
  ];
  return `${sections.join("\n\n")}\n`;
}

/** What a person needs in order to mend a failure. */
export function evidenceOf({ message, evidence, screenshot }: FeatureResult): string {
  return [message, evidence, screenshot && `Screenshot: ${screenshot}`].filter(Boolean).join("\n");
}

function resultLine({ id, result, description, ms, warning }: FeatureResult, c: Colors): string {
  const mark = { pass: c.green("pass "), fail: c.red("FAIL "), error: c.yellow("ERROR") }[result];
  const line = `${mark} ${oneLine(id)} ${oneLine(description, 100)}${ms > 0 ? c.dim(` (${duration(ms)})`) : ""}`;
  return warning ? `${line}\n      ${c.yellow("warning:")} ${oneLine(warning, 600)}` : line;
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
