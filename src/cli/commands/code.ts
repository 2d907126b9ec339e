import { type CodeOptions, code } from "../../index.ts";
import { addExamples, type Define } from "../command.ts";
import { addSessionFlags, inTerminal, type SessionFlags } from "../sessions.ts";

export const define: Define = (command, action) => {
  command
    .option("--feature <id>", "work on this feature instead of the next")
    .option("--keep-going", "exit with 0 after a failed attempt, for use in a loop")
    .option("--review", "put verified work on a branch for a person to merge")
    .option("--pr", "push verified work, and open a pull request on GitHub for it");
  addExamples(addSessionFlags(command), "lha code --feature F007", "while lha code --keep-going; do :; done");
  command.action(
    action((invocation, flags: SessionFlags & Partial<CodeOptions>) =>
      inTerminal(invocation, flags, (options) => code({ ...flags, ...options })),
    ),
  );
};
