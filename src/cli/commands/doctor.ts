import { examine } from "../../operations/doctor.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { tryFindProject } from "../../project/project.ts";
import { renderFindings } from "../../views/doctor.ts";
import { withNotices } from "../../views/live.ts";
import { colorsFor, jsonLine } from "../../views/terminal.ts";
import { addExamples, agentOption, type Define, type Invocation } from "../command.ts";

export const define: Define = (command, action) => {
  command.addOption(agentOption()).option("--json", "print the findings as JSON").action(action(doctor));
  addExamples(command, "lha doctor", "lha -C my-project doctor --json");
};

async function doctor(
  { cwd, env }: Invocation,
  { json, agent = env.LHA_AGENT }: { json?: boolean; agent?: string },
): Promise<ExitCode> {
  const dir = tryFindProject(cwd) ?? cwd;
  const settings = readSettings({ ...env, LHA_AGENT: agent }, dir);
  const findings = await withNotices(env, (notify) => examine(dir, settings, notify));
  process.stdout.write(json ? `${jsonLine({ findings })}\n` : renderFindings(findings, colorsFor(process.stdout)));
  return findings.some(({ state }) => state === "failed") ? Exit.badInput : Exit.done;
}
