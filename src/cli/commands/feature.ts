import type { Decision } from "../../operations/steer/decisions.ts";
import { Exit, type ExitCode } from "../../platform/errors.ts";
import { formatJson } from "../../platform/json.ts";
import { readSettings } from "../../platform/settings.ts";
import { printable } from "../../platform/text.ts";
import { findProject, readProject } from "../../project/project.ts";
import { findFeature, statusOf } from "../../project/state.ts";
import { describeDecision, describeFeature, featureDetails } from "../../views/feature.ts";
import { addExamples, type Define, type Invocation } from "../command.ts";

export const define: Define = (command, action) => {
  const examples = {
    show: "lha feature show F012",
    retry: "lha feature retry F012",
    skip: 'lha feature skip F012 "not for this release"',
    answer: 'lha feature answer F012 "use SQLite"',
  };
  const subcommand = (name: keyof typeof examples, summary: string) =>
    addExamples(command.command(name).description(summary), examples[name]);
  const record = (outcome: Decision["outcome"]) =>
    action((invocation, feature: string | undefined, words: unknown) =>
      decideOn(invocation, { outcome, feature, words: Array.isArray(words) ? words.join(" ") : undefined }),
    );

  subcommand("show", "Show a feature's state, steps, check and attempts")
    .argument("<id>")
    .option("--json", "print it as JSON")
    .action(action(show));
  subcommand("retry", "Give a blocked, skipped, waiting or flaky feature new attempts")
    .argument("[id]", "without one: every blocked or flaky feature, and a stopped project")
    .action(record("retried"));
  subcommand("skip", "Leave a feature out until it is retried")
    .argument("<id>")
    .argument("[reason...]")
    .action(record("skipped"));
  subcommand("answer", "Answer the question that a feature waits on")
    .argument("<id>")
    .argument("<answer...>")
    .action(record("answered"));
  addExamples(command, ...Object.values(examples));
};

async function show({ cwd }: Invocation, id: string, options: { json?: boolean }): Promise<ExitCode> {
  const project = readProject(findProject(cwd));
  const status = statusOf(project);
  const details = featureDetails(project, status, findFeature(status, id));
  process.stdout.write(options.json ? formatJson(details) : printable(describeFeature(details)));
  return Exit.done;
}

async function decideOn({ cwd, env }: Invocation, decision: Decision): Promise<ExitCode> {
  const dir = findProject(cwd);
  const { decide } = await import("../../operations/steer/decisions.ts");
  process.stdout.write(printable(describeDecision(decision, await decide(dir, readSettings(env, dir), decision))));
  return Exit.done;
}
