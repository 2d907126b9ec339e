import { resolve } from "node:path";
import { Exit, type ExitCode, verify } from "../../index.ts";
import { withNotices } from "../../views/live.ts";
import { colorsFor, jsonLine } from "../../views/terminal.ts";
import { renderVerification, writeJunit } from "../../views/verify.ts";
import { addExamples, type Define, type Invocation } from "../command.ts";
import { abortOnSignals } from "../interrupts.ts";

interface VerifyFlags {
  json?: boolean;
  junit?: string;
}

export const define: Define = (command, action) => {
  command
    .argument("[ids...]", "the features to check (default: all that have a check or are marked as passing)")
    .option("--json", "print the results as JSON")
    .option("--junit <file>", "also write the results as JUnit XML")
    .action(action(replay));
  addExamples(command, "lha verify", "lha verify F003 F007", "lha verify --junit reports/lha.xml");
};

async function replay({ cwd, env }: Invocation, ids: string[], { json, junit }: VerifyFlags): Promise<ExitCode> {
  const signal = abortOnSignals();
  const verification = await withNotices(env, (_, onEvent) => verify({ dir: cwd, env, ids, signal, onEvent }));

  process.stdout.write(
    json ? `${jsonLine(verification)}\n` : renderVerification(verification, colorsFor(process.stdout)),
  );
  // After the results, which a file that cannot be written must not take along.
  if (junit !== undefined) writeJunit(resolve(cwd, junit), verification);
  const { results, unbuilt } = verification;
  const provesNothing = results.length === 0 && unbuilt.length > 0;
  return provesNothing || results.some(({ result }) => result !== "pass") ? Exit.failed : Exit.done;
}
