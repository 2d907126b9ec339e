import { Exit, LhaError } from "../../platform/errors.ts";
import { FILES } from "../../project/layout.ts";
import { findProject, readProject } from "../../project/project.ts";
import { findUnfinished } from "../../project/unfinished.ts";
import { extendProject } from "../../sessions/planning/add.ts";
import { withServices } from "../../sessions/services.ts";
import { addExamples, type Define } from "../command.ts";
import { addRequestFlags, type RequestFlags, readRequest } from "../planning.ts";
import { addSessionFlags, assertKey, hostSessions, type SessionFlags } from "../sessions.ts";

export const define: Define = (command, action) => {
  addSessionFlags(
    addRequestFlags(command.argument("[prompt]", "what else to build; without one, an interrupted add goes on")),
  );
  addExamples(command, 'lha add "let users pin messages"');
  command.action(
    action(async ({ cwd, env }, prompt: string | undefined, flags: RequestFlags & SessionFlags) => {
      const project = readProject(findProject(cwd));
      const request = await readRequest(cwd, prompt, flags);
      if (!request && !findUnfinished(project).some(({ kind }) => kind === "add")) {
        throw new LhaError("no prompt was given", 'Say what to add, as in: lha add "let users pin messages"');
      }
      return hostSessions(project.dir, env, flags, async ({ options, say }) => {
        assertKey(options);
        const outcome = await withServices(options, { lock: FILES.addLock }, (services) =>
          extendProject(services, request),
        );
        say(outcome.message);
        return outcome.kind === "done" ? Exit.done : Exit.failed;
      });
    }),
  );
};
