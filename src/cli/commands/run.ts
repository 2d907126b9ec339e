import { type RunOptions, run } from "../../index.ts";
import { addExamples, type Define, positiveNumber, wholeNumber } from "../command.ts";
import { addRequestFlags, addSessionFlags, inTerminal, type SessionFlags, wordsOf } from "../sessions.ts";

export const define: Define = (command, action) => {
  addRequestFlags(command.argument("[prompt]", "what to build, if the folder has no plan yet"))
    .option("--max-sessions <n>", "stop after this many sessions, not counting init", wholeNumber)
    .option("--max-minutes <n>", "stop after the step that is under way at this time", positiveNumber)
    .option("--parallel <n>", "work on this many independent features at once", wholeNumber)
    .option("--fleet", "have workers do the sessions, through Temporal")
    .option("--remote <name>", "the git remote that the fleet works on (default: origin)")
    .option("--review", "put verified work on branches for a person to merge")
    .option("--pr", "push verified work, and open a pull request on GitHub for it");
  addExamples(
    addSessionFlags(command),
    'lha run "build a chat app" --budget 50',
    "lha run --parallel 4 --max-minutes 300",
  );
  command.action(
    action(async (invocation, prompt: string | undefined, flags: SessionFlags & Partial<RunOptions>) => {
      const words = await wordsOf(prompt, flags);
      return inTerminal(invocation, flags, (options) => run({ ...flags, ...words, ...options }));
    }),
  );
};
