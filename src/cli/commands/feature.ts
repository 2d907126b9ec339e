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
    move: "lha feature move F012 first",
    approve: "lha feature approve F012",
    reject: 'lha feature reject F012 "keep the old layout"',
    change: 'lha feature change F012 "sort the list by date"',
    undo: 'lha feature undo F012 "it is too slow"',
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
  subcommand("move", "Move a feature in the plan, whose order is the priority")
    .argument("<id>")
    .argument("<place>", "first, last, up, down, or a number")
    .action(action(move));
  subcommand("approve", "Land work that waits on a branch, through the gate")
    .argument("<id>", "the feature, or the branch")
    .action(action(approve));
  subcommand("reject", "Turn down work that waits on a branch, and have it done again")
    .argument("<id>", "the feature, or the branch")
    .argument("[reason...]")
    .action(action(reject));
  subcommand("change", "Ask for a change to a passing feature")
    .argument("<id>")
    .argument("<text...>")
    .action(action(change));
  subcommand("undo", "Revert a feature's code, drop its check and open it again")
    .argument("<id>")
    .argument("[reason...]")
    .action(action(undo));
  addExamples(command, ...Object.values(examples));
};

async function show({ cwd, env }: Invocation, id: string, options: { json?: boolean }): Promise<ExitCode> {
  const project = readProject(findProject(cwd));
  const status = statusOf(project);
  const feature = findFeature(status, id);
  const { findRepository, readWaiting } = await import("../../views/waiting.ts");
  const work = feature.wait && (await readWaiting(await findRepository({ dir: project.dir, env }), feature.wait));
  const details = featureDetails(project, status, feature, work?.suite);
  process.stdout.write(options.json ? formatJson(details) : printable(describeFeature(details)));
  return Exit.done;
}

async function decideOn({ cwd, env }: Invocation, decision: Decision): Promise<ExitCode> {
  const dir = findProject(cwd);
  const { decide } = await import("../../operations/steer/decisions.ts");
  process.stdout.write(printable(describeDecision(decision, await decide(dir, readSettings(env, dir), decision))));
  return Exit.done;
}

async function move({ cwd, env }: Invocation, id: string, place: string): Promise<ExitCode> {
  const dir = findProject(cwd);
  return say(await (await import("../../operations/steer/plan.ts")).move(dir, readSettings(env, dir), id, place));
}

async function change({ cwd, env }: Invocation, id: string, words: string[]): Promise<ExitCode> {
  const dir = findProject(cwd);
  const { change } = await import("../../operations/steer/plan.ts");
  return say(await change(dir, readSettings(env, dir), id, words.join(" ")));
}

async function reject({ cwd, env }: Invocation, id: string, words: string[]): Promise<ExitCode> {
  const dir = findProject(cwd);
  const { reject } = await import("../../operations/steer/review.ts");
  return say(await reject(dir, readSettings(env, dir), id, words.join(" ")));
}

async function approve(invocation: Invocation, id: string): Promise<ExitCode> {
  const [{ approve }, { inTerminal }] = await Promise.all([
    import("../../operations/steer/review.ts"),
    import("../sessions.ts"),
  ]);
  return inTerminal(invocation, {}, async (options) => ({ ...(await approve(options, id)), outcomes: [] }));
}

async function undo(invocation: Invocation, id: string, words: string[]): Promise<ExitCode> {
  const [{ undo }, { inTerminal }] = await Promise.all([
    import("../../operations/steer/undo.ts"),
    import("../sessions.ts"),
  ]);
  return inTerminal(invocation, {}, async (options) => {
    // With no session to keep, the first Ctrl-C stops it.
    const message = await undo({ ...options, signal: options.pauseSignal }, id, words.join(" "));
    return { exitCode: Exit.done, message, outcomes: [] };
  });
}

function say(message: string): ExitCode {
  process.stdout.write(`${printable(message)}\n`);
  return Exit.done;
}
