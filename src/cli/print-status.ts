// Apart from the command, whose imports would keep the bundler from leaving anything out of quick-status.ts.
import { type StatusReport, statusJson } from "../operations/status.ts";
import { Exit, type ExitCode } from "../platform/errors.ts";
import { formatJson } from "../platform/json.ts";
import { renderStatus } from "../views/status.ts";
import { colorsFor } from "../views/terminal.ts";

export interface StatusFlags {
  json?: boolean;
  check?: boolean;
}

export function printStatus(report: StatusReport, { json, check }: StatusFlags): ExitCode {
  process.stdout.write(json ? formatJson(statusJson(report)) : renderStatus(report, colorsFor(process.stdout)));
  return check ? verdictOn(report) : Exit.done;
}

function verdictOn({ complete, queue, next }: StatusReport): ExitCode {
  if (complete) return Exit.done;
  // A flaky check is work for lha, but its feature is not among those that remain.
  return next && queue.some(({ isFlaky }) => !isFlaky) ? Exit.failed : Exit.needsPerson;
}
