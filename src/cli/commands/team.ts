import { Exit } from "../../platform/errors.ts";
import { findProject } from "../../project/project.ts";
import { readSpecialist } from "../../session/roles.ts";
import { codeOnce } from "../../sessions/code.ts";
import { addExamples, type Define } from "../command.ts";
import { addSessionFlags, assertKey, hostSessions, type SessionFlags, sayStanding, withProject } from "../sessions.ts";

export const define: Define = (command, action) => {
  command
    .argument("<role>", "tester, qa, cleanup, docs, perf, or a role of your own in .lha/roles/")
    .option("--review", "put verified work on a branch for a person to merge");
  addExamples(addSessionFlags(command), "lha team tester");
  command.action(
    action(({ cwd, env }, role: string, flags: SessionFlags) => {
      const dir = findProject(cwd);
      const specialist = readSpecialist(dir, role).name;
      return hostSessions(dir, env, flags, async (host) => {
        assertKey(host.options);
        const outcome = await withProject(host, (services) => codeOnce(services, { specialist }));
        if (!outcome) return sayStanding(host);
        host.say(outcome.message);
        return outcome.kind === "failed" ? Exit.failed : Exit.done;
      });
    }),
  );
};
