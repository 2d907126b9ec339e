import { onTestFinished } from "vitest";
import { type Script, type StandInReply, startStandIn } from "../support/stand-in.ts";
import { type Options, sessionAt } from "../support/stand-in-session.ts";

export * from "../support/stand-in-session.ts";

/** A session against the stand-in. A list of replies is served in order. */
export async function session(script: Script | StandInReply[], options: Options = {}) {
  const queue = Array.isArray(script) ? [...script] : [];
  const server = await startStandIn(Array.isArray(script) ? () => queue.shift() as StandInReply : script, options);
  onTestFinished(server.close);
  return { server, ...sessionAt(server.url, { ...options, env: { ...server.env, ...options.env } }) };
}
