import { z } from "zod";
import { decide } from "../../operations/steer/decisions.ts";
import { addNote, removeNote } from "../../operations/steer/notes.ts";
import { change, move } from "../../operations/steer/plan.ts";
import { approve, reject } from "../../operations/steer/review.ts";
import { requestStop } from "../../operations/steer/stop.ts";
import { Exit, LhaError } from "../../platform/errors.ts";
import { type Env, readSettings } from "../../platform/settings.ts";
import { describeDecision } from "../feature.ts";

const words = z.string().default("");
const id = z.string();

const actionSchema = z.discriminatedUnion("do", [
  z.object({ do: z.literal("retry"), id: id.optional(), words }),
  z.object({ do: z.enum(["answer", "skip", "change", "undo"]), id, words }),
  z.object({ do: z.literal("move"), id, place: z.string() }),
  /** `commit` and `wait` name the work that the page showed. */
  z.object({ do: z.literal("approve"), id, commit: z.string() }),
  z.object({ do: z.literal("reject"), id, wait: z.string(), words }),
  z.object({ do: z.literal("note"), words }),
  z.object({ do: z.literal("remove_note"), note: z.int() }),
  z.object({ do: z.literal("stop"), urgency: z.enum(["soon", "now"]) }),
]);

/** What a person can ask for on the page. */
export type PageAction = z.input<typeof actionSchema>;

const OUTCOMES = { retry: "retried", answer: "answered", skip: "skipped" } as const;

/** Calls the operation that the command of the same name calls, and gives what that would print. */
export async function perform(
  request: unknown,
  options: { dir: string; env: Env; signal: AbortSignal },
): Promise<string> {
  const { data: action } = actionSchema.safeParse(request);
  if (!action) throw new LhaError("this is no action that lha ui knows", "Reload the page.");
  const { dir } = options;
  const settings = readSettings(options.env, dir);
  switch (action.do) {
    case "retry":
    case "answer":
    case "skip": {
      const decision = { outcome: OUTCOMES[action.do], feature: action.id, words: action.words };
      return describeDecision(decision, await decide(dir, settings, decision));
    }
    case "change":
      return change(dir, settings, action.id, action.words);
    case "undo":
      return (await import("../../operations/steer/undo.ts")).undo(options, action.id, action.words);
    case "move":
      return move(dir, settings, action.id, action.place);
    case "approve": {
      const { exitCode, message } = await approve(options, action.id, action.commit);
      if (exitCode !== Exit.done) throw new LhaError(message, "", exitCode);
      return message;
    }
    case "reject":
      return reject(dir, settings, action.id, action.words, action.wait);
    case "note":
      return `Later sessions will be told note ${(await addNote(dir, settings, action.words)).id}.`;
    case "remove_note":
      return `Removed note ${(await removeNote(dir, settings, action.note)).id}.`;
    case "stop":
      return requestStop(dir, action.urgency);
  }
}
