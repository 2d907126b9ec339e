import { delimiter } from "node:path";
import type { ModelChoice } from "../../model/model.ts";
import { LhaError } from "../../platform/errors.ts";
import { findProgram } from "../../platform/programs.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { Config } from "../../project/config.ts";

/** A program that plays a role in place of lha's own loop. */
export type OutsideAgent = {
  /** Left out, the program chooses. */
  model?: string;
} & (
  | { name: keyof typeof PROGRAMS }
  /** With `isUsers`, the user gave it themselves, and no file of a project did. */
  | { name: "command"; command: string; isUsers: boolean }
);

/** Who plays a role: a model in lha's own loop, unless there is an `outside`. */
export type Player = ModelChoice & { outside?: OutsideAgent };

const PROGRAMS = {
  "claude-code": { file: "claude", npm: "@anthropic-ai/claude-code" },
  codex: { file: "codex", npm: "@openai/codex" },
};

/**
 * The outside agent of a role, if it has one. `--agent` decides for the coder, and for every role whose own entry names
 * no agent or provider. A subagent `follows` the coder.
 */
export function chooseAgent(
  role: { name: string; follows?: string },
  config: Pick<Config, "agent" | "model" | "web" | "roles">,
  settings: Pick<Settings, "agent" | "model">,
): (Player & { outside: OutsideAgent }) | undefined {
  const own = config.roles[role.name] ?? {};
  const flag = { agent: settings.agent, model: undefined };
  const entryOf = (name = "") => (name === "coder" && flag.agent ? flag : (config.roles[name] ?? {}));
  const layers: Config["roles"][string][] = [entryOf(role.name), entryOf(role.follows), flag, { agent: config.agent }];
  const decisive = layers.find(({ agent, provider }) => agent !== undefined || provider !== undefined);
  const agent = decisive?.agent;
  if (!agent) return undefined;
  if (own.web ?? config.web) {
    throw new LhaError(
      `the config turns on web for the ${role.name}, but an outside agent gets only lha's tools`,
      `Set roles.${role.name}.web to false, or lend it a server under mcp.`,
    );
  }
  // A model that was named for lha's own loop may mean nothing to the agent.
  const named = [{ ...own, agent: own.agent ?? config.agent }, config.roles[role.follows ?? ""] ?? {}, config];
  const model = settings.model ?? named.find((layer) => layer.agent === agent && layer.model)?.model;
  const outside: OutsideAgent =
    agent === "claude-code" || agent === "codex"
      ? { name: agent, model }
      : { name: "command", command: agent, isUsers: agent === settings.agent, model };
  return { outside, provider: "anthropic", model: model ?? outside.name, effort: own.effort };
}

/** The agent's name in messages. */
export function nameOf(agent: OutsideAgent): string {
  return agent.name === "command" ? `the agent \`${oneLine(agent.command, 80)}\`` : agent.name;
}

/** Where the user has installed an agent that lha knows. */
export function findAgent(name: keyof typeof PROGRAMS, { env }: Settings): string {
  const { file, npm } = PROGRAMS[name];
  // `npx` and `npm run` put a project's own programs on PATH, and this one runs outside the sandbox.
  const folders = env.PATH?.split(delimiter).filter((folder) => !folder.endsWith("node_modules/.bin"));
  const path = findProgram(file, { PATH: folders?.join(delimiter) });
  if (path) return path;
  throw new LhaError(
    `the agent ${name} is chosen, but ${file} is not on PATH`,
    `Install it with \`npm install --global ${npm}\`, and run it once to set it up.`,
  );
}

/** Refuses an agent that is not there, or that could not be confined. */
export function assertStartable(agent: OutsideAgent, settings: Settings): void {
  if (agent.name !== "command") findAgent(agent.name, settings);
  else if (settings.sandbox === "off") {
    throw new LhaError(
      `${nameOf(agent)} cannot be confined: lha cannot turn off its own tools, and LHA_SANDBOX is off`,
      "Unset LHA_SANDBOX, or choose claude-code or codex.",
    );
  }
}

/** Refuses an agent on which a limit that the user has set, in dollars or in tokens, could not hold. */
export function assertMetered(
  agent: OutsideAgent,
  dollarLimit: string | undefined,
  stated: Partial<Config["limits"]>,
): void {
  const inTokens = Object.keys(stated).find((name) => name.endsWith("_tokens"));
  const limit = dollarLimit ?? (inTokens && `limits.${inTokens}`);
  if (limit === undefined || agent.name !== "command") return;
  throw new LhaError(
    `${limit} cannot hold, because ${nameOf(agent)} does not tell lha what it spends`,
    "Bound it with limits.session_steps, limits.session_minutes, --max-sessions and --max-minutes instead.",
  );
}
