import { statSync } from "node:fs";
import { resolve } from "node:path";
import { readStatusWith } from "../operations/status.ts";
import { cachedFacts, type FactsReader } from "../operations/status-cache.ts";
import type { ExitCode } from "../platform/errors.ts";
import { isFresh } from "../project/fleet-view.ts";
import { printStatus } from "./print-status.ts";

/**
 * `lha status` without commander, and from the cache without zod. For other arguments than the usual ones, and after
 * any error, it prints and gives nothing: the whole program then runs, and explains.
 */
export function quickStatus(args: readonly string[], reader: FactsReader): ExitCode | undefined {
  const at = args.indexOf("-C");
  const folder = at < 0 ? "." : args[at + 1];
  const words = at < 0 ? args : args.toSpliced(at, 2);
  const [command, ...flags] = words;
  if (!folder || command !== "status" || flags.some((flag) => flag !== "--json" && flag !== "--check"))
    return undefined;
  try {
    if (!statSync(folder).isDirectory()) return undefined;
    const options = { dir: resolve(folder), env: process.env };
    const report = readStatusWith(options, (dir, settings) => cachedFacts(dir, settings, reader));
    if (report.fleet && !isFresh(report.fleet)) return undefined;
    // A reader that has had enough, such as `head`, is no fault.
    process.stdout.on("error", () => {});
    return printStatus(report, { json: flags.includes("--json"), check: flags.includes("--check") });
  } catch {
    return undefined;
  }
}
