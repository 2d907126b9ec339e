import { followFleet } from "../../operations/follow-fleet.ts";
import { readStatus, type StatusReport, statusJson } from "../../operations/status.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { formatJson } from "../../platform/json.ts";
import { renderStatus } from "../../views/status.ts";
import { colorsFor } from "../../views/terminal.ts";
import { addExamples, type Define } from "../command.ts";

interface StatusFlags {
  json?: boolean;
  check?: boolean;
}

// Flags that quick-status.ts does not know still work, but without its speed.
export const define: Define = (command, action) => {
  addExamples(command, "lha status", "lha status --json | jq .next", "lha status --check && echo all pass")
    .option("--json", "print one JSON object")
    .option("--check", "exit 0 if all features pass, 1 if some remain, 4 if those need a person")
    .action(
      action(async ({ cwd: dir, env }, flags: StatusFlags) => {
        await followFleet({ dir, env });
        return printStatus(readStatus({ dir, env }), flags);
      }),
    );
};

export function printStatus(report: StatusReport, { json, check }: StatusFlags): ExitCode {
  process.stdout.write(json ? formatJson(statusJson(report)) : renderStatus(report, colorsFor(process.stdout)));
  return check ? verdictOn(report) : Exit.done;
}

function verdictOn({ complete, queue, next }: StatusReport): ExitCode {
  if (complete) return Exit.done;
  // A flaky check is work for lha, but its feature is not among those that remain.
  return next && queue.some(({ isFlaky }) => !isFlaky) ? Exit.failed : Exit.needsPerson;
}
