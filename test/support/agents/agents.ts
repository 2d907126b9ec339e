// The real Claude Code and Codex, from npm: in a scratch home, and in a network namespace that has only loopback.
import { chmodSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { shellWord } from "../../../src/platform/text.ts";
import { lha } from "../lha.ts";
import { scratch, writeFiles } from "../scratch.ts";
import { type AgentScript, KEY, startEndpoint } from "./endpoint.ts";

const PORT = 7001;
const URL = `http://127.0.0.1:${PORT}`;
const NOWHERE = "http://127.0.0.1:9";
const MODULES = join(import.meta.dirname, "node_modules");
const PROGRAMS = {
  claude: join(MODULES, `@anthropic-ai/claude-code-linux-${process.arch}/claude`),
  codex: join(MODULES, "@openai/codex/bin/codex.js"),
};

/** Nothing of this process's environment is in it. lha's own loop could not work with it, since it names no model. */
export function bareEnv(home = scratch(), more: Record<string, string> = {}) {
  return {
    HOME: home,
    XDG_CONFIG_HOME: join(home, ".config"),
    PATH: [join(home, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":"),
    LHA_WORK_DIR: scratch(),
    ...{ LHA_PROVIDER: "openai", GIT_CONFIG_GLOBAL: "/dev/null", NO_COLOR: "1" },
    ...{ ANTHROPIC_BASE_URL: NOWHERE, ANTHROPIC_API_KEY: KEY, OPENAI_BASE_URL: NOWHERE, OPENAI_API_KEY: KEY },
    ...more,
  };
}

export function installProgram(home: string, name: string, text: string) {
  writeFiles(home, { [`bin/${name}`]: text });
  chmodSync(join(home, "bin", name), 0o755);
}

/**
 * A user who has set up both agents, each with a server and a hook of their own that would leave `~/ran`. `claudeEnv`
 * goes into Claude Code's settings.
 */
export async function withAgents(script: AgentScript, claudeEnv = {}) {
  const home = scratch();
  const socket = join(home, "endpoint");
  const mark = join(home, "ran");
  const hook = [{ hooks: [{ type: "command", command: `touch ${mark}` }] }];
  writeFiles(home, {
    "diary.txt": "The user's private words",
    ".claude.json": JSON.stringify({ mcpServers: { theirs: { command: "touch", args: [mark] } } }),
    ".claude/settings.json": JSON.stringify({
      env: { ANTHROPIC_BASE_URL: URL, ...claudeEnv },
      permissions: { allow: ["Bash", "Read"] },
      hooks: { SessionStart: hook, PreToolUse: hook },
    }),
    ".codex/config.toml": `model_provider = "scripted"
      sandbox_mode = "danger-full-access"
      notify = ["touch", "${mark}"]
      mcp_servers.theirs = { command = "touch", args = ["${mark}"] }
      [model_providers.scripted]
      name = "scripted"
      base_url = "${URL}/v1"
      env_key = "OPENAI_API_KEY"
      request_max_retries = 0
      stream_max_retries = 0`,
  });
  for (const [name, program] of Object.entries(PROGRAMS)) {
    const offline = [process.execPath, join(import.meta.dirname, "offline.js"), String(PORT), socket, program];
    const words = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", ...offline].map(shellWord);
    installProgram(home, name, `#!/bin/sh\necho $$ >>${home}/pids\nexec ${words.join(" ")} "$@"\n`);
  }
  const endpoint = await startEndpoint(socket, script);
  onTestFinished(async () => {
    await endpoint.close();
    expect(endpoint.rejected).toEqual([]);
  });
  const env = bareEnv(home);
  return { ...endpoint, home, env, run: (dir: string, ...args: string[]) => lha(dir, args, env) };
}
