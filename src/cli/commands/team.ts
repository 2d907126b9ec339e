import { team } from "../../operations/code.ts";
import { addExamples, type Define } from "../command.ts";
import { addSessionFlags, inTerminal, type SessionFlags } from "../sessions.ts";

export const define: Define = (command, action) => {
  command
    .argument("<role>", "tester, qa, cleanup, docs, perf, or a role of your own in .lha/roles/")
    .option("--review", "put verified work on a branch for a person to merge");
  addExamples(addSessionFlags(command), "lha team tester");
  command.action(
    action((invocation, role: string, flags: SessionFlags & { review?: boolean }) =>
      inTerminal(invocation, flags, (options) => team({ ...flags, ...options, role })),
    ),
  );
};
