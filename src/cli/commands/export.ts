import { relative, resolve } from "node:path";
import { Argument } from "commander";
import { exportPlaywright } from "../../operations/export.ts";
import { Exit, type ExitCode, LhaError } from "../../platform/errors.ts";
import { plural, printable, shellWord } from "../../platform/text.ts";
import { isStatePath } from "../../project/layout.ts";
import { findProject } from "../../project/project.ts";
import { addExamples, type Define, type Invocation } from "../command.ts";

export const define: Define = (command, action) => {
  command
    .addArgument(new Argument("<format>", "what to write the checks as").choices(["playwright"]))
    .option("--out <dir>", "the folder to write to (default: playwright, in the project)")
    .action(action(write));
  addExamples(command, "lha export playwright", "lha export playwright --out e2e");
};

async function write({ cwd }: Invocation, _format: string, { out }: { out?: string }): Promise<ExitCode> {
  if (out !== undefined && isStatePath(relative(findProject(cwd), resolve(cwd, out))))
    throw new LhaError(`--out ${out} is among the project's own files`, "Nothing was written. Name another folder.");
  const { folder, checks, gaps } = exportPlaywright(cwd, out === undefined ? undefined : resolve(cwd, out));
  const path = relative(cwd, folder) || ".";
  const lines = [
    `Wrote ${plural(checks, "check")} to ${path} as Playwright tests.`,
    gaps.length > 0 && `These have no equal in Playwright, so their tests fail there:`,
    ...gaps.map(({ where, step, reason }) => `  ${where} (${step}): ${reason}`),
    `Next: cd ${/^[\w./-]+$/.test(path) ? path : shellWord(path)} && npm install && npx playwright test`,
  ];
  process.stdout.write(printable(`${lines.filter(Boolean).join("\n")}\n`));
  return Exit.done;
}
