import { followFleet } from "../../operations/follow-fleet.ts";
import { readStatus } from "../../operations/status.ts";
import { addExamples, type Define } from "../command.ts";
import { printStatus, type StatusFlags } from "../print-status.ts";

// Flags that quick-status.ts does not know still work, but without its speed.
export const define: Define = (command, action) => {
  addExamples(command, "lha status", "lha status --json | jq .next", "lha status --check && echo all pass")
    .option("--json", "print one JSON object")
    .option("--check", "exit 0 if all features pass, 1 if some remain, 4 if those need a person")
    .action(
      action(async ({ cwd: dir, env }, flags: StatusFlags) => {
        await followFleet({ dir, env });
        return printStatus(readStatus({ dir, env }), flags);
      }),
    );
};
