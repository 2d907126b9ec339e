// What lha's loop and the driver of an outside agent know of each other.
import type { Billed, BilledUsage } from "../../model/prices.ts";
import type { Effort } from "../../project/config.ts";
import type { Host } from "../host.ts";
import type { Content } from "../mcp/server.ts";
import type { Socket } from "../mcp/socket.ts";

/** The name of lha's MCP server. Not "lha", which the user may have given to `lha mcp`. */
export const SERVER = "harness";

export interface Launch {
  host: Host;
  role: string;
  system: string;
  effort?: Effort;
  /** Whether the role may run commands in the checkout. */
  writes: boolean;
  /** Where lha's tools are served. */
  socket: Socket;
  report(news: Report): void;
}

export type Report =
  | { kind: "said"; text: string }
  /** What one request to its model took. */
  | { kind: "used"; model: string; usage: BilledUsage }
  /** It has answered what it was told, or cannot. */
  | { kind: "ended"; fault?: AgentFault };

export type AgentFault = { reason: string } & (
  | { kind: "usage_limit"; resetsAt?: number }
  /** Its service fails, and it has given up trying. */
  | { kind: "outage" }
  | { kind: "refusal" }
  /** A new start may help, if this one got anywhere. */
  | { kind: "crash" }
  | { kind: "fatal"; hint: string }
);

/** A running agent. */
export interface Program {
  /** Settles once it is known to be confined, before it has spent anything. Gives its model, if it tells. */
  ready: Promise<Billed | undefined>;
  /** Whether it can be told more after it has answered. */
  remembers: boolean;
  tell(content: Content[]): void;
  /** Settles once the reply that is under way has been reported. An agent may call a tool before that. */
  replied?(): Promise<void>;
  /** Has it leave off, and settles once it has reported all that it used. */
  interrupt?(): Promise<unknown>;
  kill(): Promise<void>;
}

export function unconfined(what: string): AgentFault {
  return {
    kind: "fatal",
    reason: `it cannot be held to lha's tools: ${what}`,
    hint: "Update it, and see whether managed settings force tools on it. Or give it as a command, which runs in the sandbox.",
  };
}
