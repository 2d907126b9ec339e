import { resolve } from "node:path";
import { verifyProject } from "../../operations/verify/verify.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { findProject } from "../../project/project.ts";
import { colorsFor } from "../../views/colors.ts";
import { jsonLine } from "../../views/json-line.ts";
import { renderJunit } from "../../views/junit.ts";
import { withNotices } from "../../views/notices.ts";
import { renderVerification } from "../../views/verify.ts";
import { addExamples, type Define, type Invocation, writeOutput } from "../command.ts";
import { abortOnSignals } from "../interrupts.ts";

interface Options {
  json?: boolean;
  junit?: string;
}

export const define: Define = (command, action) => {
  command
    .argument("[ids...]", "the features to check (default: all that have a check or are marked as passing)")
    .option("--json", "print the results as JSON")
    .option("--junit <file>", "also write the results as JUnit XML")
    .action(action(verify));
  addExamples(command, "lha verify", "lha verify F003 F007", "lha verify --junit reports/lha.xml");
};

async function verify({ cwd, env }: Invocation, ids: string[], { json, junit }: Options): Promise<ExitCode> {
  const dir = findProject(cwd);
  const settings = readSettings(env, dir);
  const signal = abortOnSignals();
  const verification = await withNotices(env, (notify) => verifyProject(dir, { ids, settings, notify, signal }));

  process.stdout.write(
    json ? `${jsonLine(verification)}\n` : renderVerification(verification, colorsFor(process.stdout)),
  );
  if (junit !== undefined) writeOutput(resolve(cwd, junit), renderJunit(verification), "--junit");
  const { results, unbuilt } = verification;
  const provesNothing = results.length === 0 && unbuilt.length > 0;
  return provesNothing || results.some(({ result }) => result !== "pass") ? Exit.failed : Exit.done;
}
