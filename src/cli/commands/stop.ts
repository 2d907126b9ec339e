import { requestStop } from "../../operations/steer/stop.ts";
import { Exit } from "../../platform/errors.ts";
import { findProject } from "../../project/project.ts";
import { addExamples, type Define } from "../command.ts";

export const define: Define = (command, action) => {
  addExamples(command, "lha stop")
    .option("--now", "do not wait for the step that is under way")
    .action(
      action(async ({ cwd }, { now }: { now?: boolean }) => {
        process.stdout.write(`${requestStop(findProject(cwd), now ? "now" : "soon")}\n`);
        return Exit.done;
      }),
    );
};
