// What `lha doctor` tries of the other programs that a project uses: outside agents, and MCP servers.
import { delimiter } from "node:path";
import { z } from "zod";
import { type Agent, runAgent } from "../agent/agent.ts";
import { Meter } from "../agent/meter.ts";
import { assertStartable, chooseAgent, nameOf, type OutsideAgent, type Player } from "../agent/outside/choice.ts";
import { defineTool } from "../agent/tool.ts";
import { withModelKeys } from "../model/choice.ts";
import { Models } from "../model/model.ts";
import { LhaError } from "../platform/errors.ts";
import type { Settings } from "../platform/settings.ts";
import { oneLine, plural } from "../platform/text.ts";
import { assertLendable, type McpServers } from "../project/agents.ts";
import type { Config } from "../project/config.ts";
import { listRoles } from "../session/roles.ts";
import type { Notify } from "../trace/events.ts";
import { NO_SPEND } from "../trace/spend.ts";
import { Trace } from "../trace/trace.ts";
import { confinementOf } from "../workspace/confinement.ts";
import { readWorkingTree } from "../workspace/working-tree.ts";
import { borrowCheckout } from "../workspace/workspace.ts";
import { withTrial } from "./trials/trial.ts";

interface Place {
  dir: string;
  config: Config;
  settings: Settings;
  notify: Notify;
}

type Probe = [name: string, probe: () => Promise<string>];

const LIMITS = { session_steps: 3, session_minutes: 2, outage_minutes: 0 };

const readyTool = defineTool({
  name: "ready",
  description: "Say that you can call tools.",
  schema: z.object({}),
  run: async () => ({ text: "Thank you.", value: true }),
});

/** One for each outside agent of these roles, and for each server. */
export function probesOfPrograms(roles: string[], place: Place): Probe[] {
  const players = roles.flatMap((name) => chooseAgent({ name }, place.config, place.settings) ?? []);
  const distinct = new Map(players.map((player) => [JSON.stringify(player.outside), player]));
  return [
    ...[...distinct.values()].map((player): Probe => ["agent", () => probeAgent(player, place)]),
    ...Object.entries(place.config.mcp).map(([name, entry]): Probe => ["mcp", () => probeServer(name, entry, place)]),
  ];
}

/** A conversation of one step, held as a session's would be. */
async function probeAgent(player: Player & { outside: OutsideAgent }, place: Place): Promise<string> {
  // The sandbox is another folder's, and the config may name the program.
  const hidden = [place.settings.env.LHA_HIDE || [], place.dir].flat().join(delimiter);
  const settings = { ...place.settings, env: { ...place.settings.env, LHA_HIDE: hidden } };
  assertStartable(player.outside, settings);
  const config = { ...place.config, limits: { ...place.config.limits, ...LIMITS } };
  return withTrial(settings, confinementOf(config), async ({ root, sandbox }) => {
    const trace = new Trace(root, "doctor", { secrets: settings.secrets, listener() {} });
    const never = new AbortController().signal;
    const agent: Agent<boolean> = {
      ...{ ...player, id: "main", role: "doctor", system: "You are being tested.", tools: [readyTool] },
      brief: async () => [{ type: "text", text: "Call the tool ready." }],
      finishWith: "Call ready.",
    };
    const outcome = await runAgent(agent, {
      ...{ trace, meter: new Meter(trace, config.limits, () => NO_SPEND), stop: { soon: never, now: never } },
      ...{ models: new Models(settings, config), contextTokens: config.context_tokens },
      host: { sandbox, config },
    });
    const name = nameOf(player.outside);
    if (outcome.kind === "failed")
      throw new LhaError(
        `${name} did not call lha's tool: ${outcome.reason}`,
        "See docs/agents.md for what lha asks of it.",
      );
    const model = trace.events.find((event) => event.type === "reply")?.model;
    const how = player.outside.name === "command" ? "from the sandbox" : `with ${model}, and has none of its own`;
    return `${name} called lha's tool ${how}`;
  });
}

async function probeServer(
  name: string,
  entry: McpServers[string],
  { dir, config, notify, ...place }: Place,
): Promise<string> {
  assertLendable(config.mcp, listRoles(dir));
  const settings = withModelKeys(place.settings, config);
  const tree = await readWorkingTree(dir, settings);
  const { checkout, release } = await borrowCheckout({
    settings,
    root: tree.root,
    dir,
    copy: config.copy,
    confinement: confinementOf(config),
    notify,
  });
  const server = new (await import("../agent/mcp/lend.ts")).LentServer(name, entry);
  try {
    checkout.mirror(tree);
    const tools = await server.start(checkout.sandbox, true);
    return `${name} lends ${plural(tools.length, "tool")}: ${oneLine(tools.map((tool) => tool.name).join(", "))}`;
  } finally {
    await server.close().finally(release);
  }
}
