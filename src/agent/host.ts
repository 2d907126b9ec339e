import type { Config } from "../project/config.ts";
import type { Sandbox } from "../workspace/sandbox.ts";

/** What it takes to run other programs for a role: an outside agent, or MCP servers. */
export interface Host {
  /** That of the checkout which the role's tools work on. */
  sandbox: Sandbox;
  config: Pick<Config, "prices" | "limits">;
  /** The name of a limit in dollars that the user has set, and that a model with no price would escape. */
  dollarLimit?: string;
}

export function hostOf({ host }: { host?: Host }): Host {
  if (!host) throw new Error("this conversation has no sandbox to run programs in");
  return host;
}
