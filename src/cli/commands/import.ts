import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { importPlan } from "../../operations/steer/import.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { plural } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import { readProject } from "../../project/project.ts";
import { readSpec } from "../../project/spec.ts";
import { statusOf } from "../../project/state.ts";
import { describeCounts } from "../../project/summary.ts";
import { addExamples, type Define, type Invocation } from "../command.ts";

export const define: Define = (command, action) => {
  command.argument("<file>", "a JSON plan, such as Ralph's prd.json, or a Markdown checklist").action(action(adopt));
  addExamples(command, "lha import scripts/ralph/prd.json", "lha import TODO.md");
};

async function adopt({ cwd, env }: Invocation, file: string): Promise<ExitCode> {
  const dir = await importPlan(cwd, readSettings(env, cwd).env, resolve(cwd, file));
  const { features, counts } = statusOf(readProject(dir));
  const lines = [
    `${FILES.plan} holds ${plural(features.length, "feature")}: ${describeCounts(counts)}.`,
    counts.claimed > 0 && "A claimed feature counts as passing once lha has a check for it.",
    !existsSync(join(dir, FILES.init)) &&
      `There is no ${FILES.init} to start the app. Write one, or \`lha code\` first has a model write it.`,
    !readSpec(dir) && `There is no ${FILES.spec}, so sessions know only the plan. Write one to say what you are after.`,
    "Next: lha code",
  ];
  process.stdout.write(`${lines.filter(Boolean).join("\n")}\n`);
  return Exit.done;
}
