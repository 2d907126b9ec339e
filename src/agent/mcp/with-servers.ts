import { LhaError } from "../../platform/errors.ts";
import { allEnded } from "../../platform/tasks.ts";
import type { Agent, AgentContext } from "../conversation.ts";
import { hostOf } from "../host.ts";
import type { Tool } from "../tool.ts";
import { LentServer } from "./lend.ts";

/** Gives `work` the agent with the tools of the servers that are lent to its role, which run for that long. */
export async function withServers<Value, T>(
  agent: Agent<Value>,
  context: AgentContext,
  work: (agent: Agent<Value>) => Promise<T>,
): Promise<T> {
  const { trace, meter, stop } = context;
  const servers = Object.entries(agent.servers ?? {}).map(([name, entry]) => new LentServer(name, entry));
  const readOnly = !agent.tools.some(({ name }) => name === "bash");
  const doWithout = (error: unknown): Tool[] => {
    // Once there is work, it may be what has broken the server, and only the session can mend that.
    if (!(error instanceof LhaError) || stop.now.aborted || meter.spend().steps === 0) throw error;
    trace.emit({ type: "warning", message: `The ${agent.role} goes on without a server: ${error.message}` });
    return [];
  };
  try {
    const starts = servers.map((server) => server.start(hostOf(context).sandbox, readOnly, stop.now).catch(doWithout));
    await meter.offTheClock(() => allEnded(starts));
    return await work({ ...agent, tools: [...agent.tools, ...(await Promise.all(starts)).flat()] });
  } finally {
    await Promise.all(servers.map((server) => server.close()));
  }
}
