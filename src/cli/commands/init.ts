import { Exit, init } from "../../index.ts";
import { describeNewPlan } from "../../operations/standing.ts";
import { hasPlan } from "../../project/plan/plan.ts";
import { readProject } from "../../project/project.ts";
import { addExamples, type Define } from "../command.ts";
import {
  addRequestFlags,
  addSessionFlags,
  inTerminal,
  type RequestFlags,
  type SessionFlags,
  wordsOf,
} from "../sessions.ts";

export const define: Define = (command, action) => {
  addSessionFlags(addRequestFlags(command.argument("[prompt]", "what to build")));
  addExamples(command, 'lha init "build a chat app"', "lha init --spec idea.md --features 40");
  command.action(
    action(async (invocation, prompt: string | undefined, flags: RequestFlags & SessionFlags) => {
      const words = await wordsOf(prompt, flags);
      return inTerminal(invocation, flags, async (options) => {
        const result = await init({ ...flags, ...words, ...options });
        if (result.exitCode !== Exit.done || !hasPlan(options.dir)) return result;
        return { ...result, message: describeNewPlan(readProject(options.dir), flags.budget, process.stdout.isTTY) };
      });
    }),
  );
};
