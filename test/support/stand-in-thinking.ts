// A signature binds its thinking to the system prompt, the tools, every earlier message and the thinking before it.
import { createHash, type Hash } from "node:crypto";
import { blocksOf, unmarked, type WireBlock, type WireRequest, wireText } from "../../src/model-server/wire.ts";

export function signedThinking(request: WireRequest, thinking = ""): WireBlock {
  const { hash, previous } = walk(request);
  return { type: "thinking", thinking, signature: sign(hash, thinking, previous) };
}

export function signatureProblem(request: WireRequest) {
  return walk(request).problem;
}

function walk({ system, tools = [], messages }: WireRequest) {
  const hash = createHash("sha1").update(JSON.stringify([wireText(system), tools.map(unmarked).sort()]));
  let previous = "";
  let problem: string | undefined;
  for (const [m, message] of messages.entries()) {
    for (const [b, block] of blocksOf(message.content).entries()) {
      if (block.type !== "thinking") {
        hash.update(message.role + unmarked(block));
        continue;
      }
      // Thinking may be dropped from the start, so the first block that is left may name any predecessor.
      const named = block.signature?.split(".")[1] ?? "";
      if (block.signature !== sign(hash, block.thinking ?? "", previous || named)) {
        problem ??= `messages.${m}.content.${b}: Invalid signature in thinking block: bound to a different conversation`;
      }
      previous = block.signature?.split(".")[0] ?? "";
    }
  }
  return { hash, previous, problem };
}

function sign(prefix: Hash, thinking: string, previous: string) {
  return `${prefix.copy().update(`${thinking}\0${previous}`).digest("base64url")}.${previous}`;
}
