import { Option } from "commander";
import { worker } from "../../operations/fleet/worker.ts";
import { Exit } from "../../platform/errors.ts";
import { addExamples, type Define, wholeNumber } from "../command.ts";
import { inTerminal } from "../sessions.ts";

interface WorkerFlags {
  slots: number;
  json?: boolean;
  withServer?: boolean;
}

export const define: Define = (command, action) => {
  addExamples(command, "TEMPORAL_ADDRESS=temporal.internal:7233 lha worker --slots 4")
    .option("--slots <n>", "how many sessions to run at once", wholeNumber, 1)
    .option("--json", "write one event a line to stdout")
    .addOption(new Option("--with-server").hideHelp())
    .action(
      action((invocation, flags: WorkerFlags) =>
        inTerminal(invocation, flags, async (options) => {
          await worker({ ...flags, ...options });
          return { exitCode: Exit.done, outcomes: [] };
        }),
      ),
    );
};
