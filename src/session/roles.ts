import { parse } from "yaml";
import { z } from "zod";
import type { Agent } from "../agent/agent.ts";
import { chooseAgent, type Player } from "../agent/outside/choice.ts";
import type { SubagentRole } from "../agent/subagents.ts";
import type { Tool } from "../agent/tool.ts";
import { chooseModel } from "../model/choice.ts";
import { LhaError, messageOf } from "../platform/errors.ts";
import { listFolder } from "../platform/files.ts";
import { assertKnownFormat } from "../platform/json.ts";
import { packagePath, readTemplate } from "../platform/paths.ts";
import type { Settings } from "../platform/settings.ts";
import { assertLendable, serversLentTo } from "../project/agents.ts";
import type { Config } from "../project/config.ts";
import { FILES, listProjectFolder, type ProjectFiles, readProjectText } from "../project/layout.ts";
import { TOOL_NAMES, type Toolbox } from "../tools/toolbox.ts";

const ROLE_FORMAT = 1;

const headSchema = z.strictObject({
  format: z.literal(ROLE_FORMAT).optional(),
  description: z.string().default(""),
  /** Names of tools, and the groups `reads`, `writes`, `uses_app` and `subagents`. */
  tools: z.array(z.string()).min(1),
  /** Used unless the config or LHA_MODEL names one. */
  model: z.string().optional(),
  /** What a specialist's work may touch. */
  changes: z.enum(["code", "docs", "none"]).default("code"),
});

/** A prompt and a tool list, from `.lha/roles/NAME.md` or else from lha's templates. */
export interface Role extends z.infer<typeof headSchema> {
  name: string;
  /** The file's name, for messages. */
  file: string;
  prompt: string;
}

/** The roles that lha's own workflows start. Any other is a specialist. */
const CORE_ROLES = "initializer extender coder reviewer explorer planner second-reader executor".split(" ");
/** The name by which the coder asks for a subagent, and the role that answers. */
const SUBAGENT_ROLES = { explorer: "explorer", planner: "planner", reviewer: "second-reader", executor: "executor" };
const WRITING = ["writes", "write_file", "edit_file", "bash"];
const SPEAKS_CHECKS = ["uses_app", "browser", "set_check", "amend_check", "add_faults", "add_journey"];

/** A project's roles, with the models that the user has chosen for them. */
export class Roles {
  readonly #files: ProjectFiles;
  readonly #config: Config;
  readonly #settings: Settings;

  constructor(files: ProjectFiles, config: Config, settings: Settings) {
    this.#files = files;
    this.#config = config;
    this.#settings = settings;
  }

  read(name: string): Role {
    return readRole(this.#files, name);
  }

  /** The parts of an agent that its role decides. They are the same in every session, which keeps the cache warm. */
  agentOf(role: Role): Player & Pick<Agent<never>, "role" | "system" | "servers"> {
    const language = role.tools.some((tool) => SPEAKS_CHECKS.includes(tool)) ? readTemplate("check-language.md") : "";
    const follows = Object.values(SUBAGENT_ROLES).includes(role.name) ? "coder" : undefined;
    return {
      ...(chooseAgent({ ...role, follows }, this.#config, this.#settings) ??
        chooseModel({ ...role, follows }, this.#config, this.#settings)),
      servers: serversLentTo(role.name, this.#config.mcp),
      role: role.name,
      system: `${role.prompt}\n\n${language}`.trim(),
    };
  }

  /** Every model that a session of this role may call. */
  modelsOf(name: string): Player[] {
    assertLendable(this.#config.mcp, listRoles(this.#files));
    const role = this.read(name);
    const others = [
      ...(role.tools.includes("submit") ? ["reviewer"] : []),
      ...(role.tools.includes("subagents") ? Object.values(SUBAGENT_ROLES) : []),
    ];
    return [role, ...others.map((other) => this.read(other))].map((one) => this.agentOf(one));
  }
}

/** The tools that a role lists: those of the toolbox, and those of `offered`, which depend on the kind of session. */
export function toolsOf<Value>(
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

export function subagentsOf(roles: Roles, toolbox: Toolbox): Record<string, SubagentRole> {
  const make = (name: string): ReturnType<SubagentRole> => {
    const role = roles.read(name);
    return { ...roles.agentOf(role), tools: toolsOf<never>(role, toolbox, {}), writes: writes(role) };
  };
  return Object.fromEntries(Object.entries(SUBAGENT_ROLES).map(([asked, name]) => [asked, () => make(name)]));
}

export function writes(role: Role): boolean {
  return role.tools.some((name) => WRITING.includes(name));
}

export function readRole(files: ProjectFiles, name: string): Role {
  const file = `${FILES.roles}/${name}.md`;
  const text = readProjectText(files, file, 1e5) ?? readTemplate(`roles/${name}.md`);
  const [, head, prompt] = /^---[ \t]*\n(.*?)\n---[ \t]*\n(.*\S.*)$/s.exec(text.replace(/\r\n?/g, "\n").trim()) ?? [];
  if (head === undefined || prompt === undefined)
    throw roleFault(file, "expected a head between --- lines, then a prompt");
  return { ...parseHead(file, head), name, file, prompt: prompt.trim() };
}

export function listRoles(files: ProjectFiles): string[] {
  const all = [...listFolder(packagePath("templates/roles")), ...listProjectFolder(files, FILES.roles)];
  const names = all.flatMap((file) => /^([\w-]+)\.md$/.exec(file)?.[1] ?? []);
  return [...new Set(names)];
}

export function readSpecialist(files: ProjectFiles, name: string): Role {
  const known = listRoles(files).filter((role) => !CORE_ROLES.includes(role));
  if (!known.includes(name)) {
    throw new LhaError(
      `no specialist is called "${name}"`,
      `Choose from ${known.join(", ")}, or write your own under ${FILES.roles}/.`,
    );
  }
  const role = readRole(files, name);
  if (!role.tools.includes("submit")) throw roleFault(role.file, "tools: a specialist needs submit");
  return role;
}

export function roleFault(file: string, cause: string): LhaError {
  return new LhaError(`${file}: ${cause}`, "Correct the file. lha's own, in templates/roles/, are examples.");
}

function parseHead(file: string, yaml: string): z.infer<typeof headSchema> {
  let value: unknown;
  try {
    value = parse(`\n${yaml}`); // The blank line stands for "---", so that errors count lines as the file does.
  } catch (error) {
    throw roleFault(file, messageOf(error));
  }
  assertKnownFormat(file, value, ROLE_FORMAT);
  const head = headSchema.safeParse(value);
  if (head.success) return head.data;
  throw roleFault(file, head.error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
}
