import type { Agent } from "../agent/agent.ts";
import type { Tool } from "../agent/tool.ts";
import { DEFAULT_MODEL } from "../model/prices.ts";
import { readTemplate } from "../platform/paths.ts";
import { type Role, roleFault } from "../session/roles.ts";
import { TOOL_NAMES, type Toolbox } from "../tools/toolbox.ts";
import type { Site } from "./site.ts";

const WRITING = ["writes", "write_file", "edit_file", "bash"];

const SPEAKS_CHECKS = ["uses_app", "browser", "set_check", "amend_check", "add_faults"];

/** The parts of an agent that its role decides. They are the same in every session, which keeps the cache warm. */
export function cast(
  { config, services }: Site,
  role: Role,
): Pick<Agent<never>, "role" | "model" | "effort" | "system"> {
  const own = config.roles[role.name];
  const language = role.tools.some((tool) => SPEAKS_CHECKS.includes(tool)) ? readTemplate("check-language.md") : "";
  return {
    role: role.name,
    model: services.settings.model ?? own?.model ?? config.model ?? role.model ?? DEFAULT_MODEL,
    effort: own?.effort,
    system: `${role.prompt}\n\n${language}`.trim(),
  };
}

/** The tools that a role lists: those of the toolbox, and those of `offered`, which depend on the kind of session. */
export function equip<Value>(
  role: Role,
  toolbox: Toolbox,
  offered: Record<string, () => Tool<Value> | Tool<Value>[]>,
): Tool<Value>[] {
  const tools = role.tools.flatMap((name): Tool<Value> | Tool<Value>[] => {
    if (TOOL_NAMES.includes(name)) return toolbox.pick([name]);
    const make = Object.hasOwn(offered, name) ? offered[name] : undefined;
    if (make) return make();
    const known = [...TOOL_NAMES, ...Object.keys(offered)].join(", ");
    throw roleFault(role.file, `tools: this role cannot have "${name}", only ${known}`);
  });
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

export function writes(role: Role): boolean {
  return role.tools.some((name) => WRITING.includes(name));
}
