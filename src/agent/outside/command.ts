import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../platform/errors.ts";
import { clipStart, shellWord } from "../../platform/text.ts";
import { timeOf } from "../../platform/time.ts";
import { areaAt } from "../../workspace/folders.ts";
import type { SandboxProcess } from "../../workspace/process.ts";
import type { Sandbox } from "../../workspace/sandbox.ts";
import type { Content } from "../mcp/server.ts";
import type { OutsideAgent } from "./choice.ts";
import { type AgentFault, type Launch, type Program, SERVER } from "./program.ts";

/** EX_TEMPFAIL of sysexits.h. */
const TRY_LATER = 75;
const NOT_FOUND = 127;
const ANSWER_BYTES = 4000;
const GRACE_MS = 1000;

type CommandAgent = Extract<OutsideAgent, { name: "command" }>;

/** A command of the user's own. lha cannot turn off whatever tools it brings, so it runs in the sandbox. */
export class Command implements Program {
  readonly ready = Promise.resolve(undefined);
  readonly remembers = false;
  readonly #agent: CommandAgent;
  readonly #launch: Launch;
  #process: Promise<SandboxProcess> | undefined;

  constructor(agent: CommandAgent, launch: Launch) {
    this.#agent = agent;
    this.#launch = launch;
  }

  tell(content: Content[]): void {
    const { report } = this.#launch;
    this.#process = this.#start(content);
    this.#process.then(
      async (child) => {
        await child.exited;
        if (child.exitCode === 0) report({ kind: "said", text: clipStart(child.output, ANSWER_BYTES) });
        report({ kind: "ended", fault: faultOf(child) });
      },
      (error: unknown) => report({ kind: "ended", fault: { kind: "crash", reason: messageOf(error) } }),
    );
  }

  async kill(): Promise<void> {
    await (await this.#process?.catch(() => undefined))?.stop(GRACE_MS);
  }

  async #start(content: Content[]): Promise<SandboxProcess> {
    const { host, role, system, effort, socket } = this.#launch;
    const { command, model, isUsers } = this.#agent;
    const { userEnv } = host.sandbox.settings;
    const prompt = join(socket.folder, "prompt.md");
    writeFileSync(prompt, [system, ...content.map((part, index) => textOf(part, socket.folder, index))].join("\n\n"));
    // Whoever can commit can name a command in the config, so that one gets none of the user's variables.
    const passed = (isUsers && userEnv.LHA_AGENT_ENV?.match(/\w+/g)) || [];
    const env = {
      ...Object.fromEntries(passed.map((name) => [name, userEnv[name]])),
      ...{ LHA_ROLE: role, LHA_MODEL: model, LHA_EFFORT: effort, LHA_PROMPT_FILE: prompt },
      ...{ LHA_MCP_COMMAND: socket.relay, LHA_MCP_CONFIG: socket.configFor(SERVER) },
    };
    const script = `exec <${shellWord(prompt)}\n${command}`;
    return this.#sandbox().start(script, { env, readable: [socket.folder] });
  }

  /** A role that only reads gets an empty one. In a candidate's, the code under review could set up its own reviewer. */
  #sandbox(): Sandbox {
    const { host, writes, socket } = this.#launch;
    return writes ? host.sandbox : host.sandbox.emptyAt(areaAt(socket.emptyFolder));
  }
}

function textOf(part: Content, folder: string, index: number): string {
  if (part.type === "text") return part.text;
  const file = join(folder, `${index}.${part.mimeType.replace("image/", "")}`);
  writeFileSync(file, part.data, "base64");
  return `[Image: ${file}]`;
}

function faultOf({ exitCode, output }: SandboxProcess): AgentFault | undefined {
  if (exitCode === 0) return undefined;
  const reason = `it ended with ${exitCode ? `exit code ${exitCode}` : "a signal"}. ${clipStart(output.trim(), 600)}`;
  if (exitCode === TRY_LATER)
    return { kind: "usage_limit", reason, resetsAt: timeOf(output.trim().split(/\s/).at(-1) ?? "") };
  const hint = "The agents that lha knows are claude-code and codex. Any other runs in the sandbox, so put it on PATH.";
  return exitCode === NOT_FOUND ? { kind: "fatal", reason, hint } : { kind: "crash", reason };
}
