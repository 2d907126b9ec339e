import { readStatus, type StatusReport, statusJson } from "../../operations/status.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { formatJson } from "../../platform/json.ts";
import { renderStatus } from "../../views/status.ts";
import { colorsFor } from "../../views/terminal.ts";
import { addExamples, type Define } from "../command.ts";

export const define: Define = (command, action) => {
  addExamples(command, "lha status", "lha status --json | jq .next", "lha status --check && echo all pass")
    .option("--json", "print one JSON object")
    .option("--check", "exit 0 if all features pass, 1 if some remain, 4 if those need a person")
    .action(
      action(async ({ cwd, env }, options: { json?: boolean; check?: boolean }) => {
        const report = readStatus({ dir: cwd, env });
        process.stdout.write(
          options.json ? formatJson(statusJson(report)) : renderStatus(report, colorsFor(process.stdout)),
        );
        return options.check ? verdictOn(report) : Exit.done;
      }),
    );
};

function verdictOn({ status, next }: StatusReport): ExitCode {
  if (status.complete) return Exit.done;
  // A flaky check is work for lha, but its feature is not among those that remain.
  return next && status.queue.some(({ flaky }) => !flaky) ? Exit.failed : Exit.needsPerson;
}
