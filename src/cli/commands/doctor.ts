import { examine } from "../../operations/doctor.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { tryFindProject } from "../../project/project.ts";
import { renderFindings } from "../../views/doctor.ts";
import { withNotices } from "../../views/live.ts";
import { colorsFor, jsonLine } from "../../views/terminal.ts";
import { addExamples, type Define, type Invocation } from "../command.ts";

export const define: Define = (command, action) => {
  command.option("--json", "print the findings as JSON").action(action(doctor));
  addExamples(command, "lha doctor", "lha -C my-project doctor --json");
};

async function doctor({ cwd, env }: Invocation, { json }: { json?: boolean }): Promise<ExitCode> {
  const dir = tryFindProject(cwd) ?? cwd;
  const settings = readSettings(env, dir);
  const findings = await withNotices(env, (notify) => examine(dir, settings, notify));
  process.stdout.write(json ? `${jsonLine({ findings })}\n` : renderFindings(findings, colorsFor(process.stdout)));
  return findings.some(({ state }) => state === "failed") ? Exit.badInput : Exit.done;
}
