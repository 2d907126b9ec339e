import { add } from "../../operations/init.ts";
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
  addSessionFlags(
    addRequestFlags(command.argument("[prompt]", "what else to build; without one, an interrupted add goes on")),
  );
  addExamples(command, 'lha add "let users pin messages"', 'lha add "a settings page" --image settings.png');
  command.action(
    action(async (invocation, prompt: string | undefined, flags: RequestFlags & SessionFlags) => {
      const words = await wordsOf(prompt, flags);
      return inTerminal(invocation, flags, (options) => add({ ...flags, ...words, ...options }));
    }),
  );
};
