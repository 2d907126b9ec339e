#!/usr/bin/env node
// A user's own agent with no model: own-agent SCRIPT. The script is the body of an async function, with `call`, `brief`
// and `require`. It has no packages, since it runs in the sandbox.
const { spawn } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");

const [{ command, args }] = Object.values(JSON.parse(readFileSync(process.env.LHA_MCP_CONFIG, "utf8")).mcpServers);
const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
let id = 0;

async function ask(method, params) {
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
  return JSON.parse((await lines.next()).value).result;
}

async function call(name, input) {
  const { content } = await ask("tools/call", { name, arguments: input });
  return content.map(({ text }) => text).join("\n");
}

async function main() {
  await ask("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "own", version: "1" },
  });
  await new main.constructor("call", "brief", "require", process.argv[2])(call, readFileSync(0, "utf8"), require);
  process.exit();
}

main();
