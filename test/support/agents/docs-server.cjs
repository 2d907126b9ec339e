// An MCP server with no packages, since it runs in the sandbox. `read` gives a file, and `write` makes one.
const { readFileSync, writeFileSync } = require("node:fs");
const { createInterface } = require("node:readline");

const inputSchema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const tools = {
  read: ({ path }) => `${process.env.GREETING} ${readFileSync(path, "utf8")}`,
  "write.file": ({ path }) => writeFileSync(path, "written") ?? "Written.",
  unlisted: () => "",
};
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "docs", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema })) }),
  "tools/call"({ name, arguments: input }) {
    try {
      return { content: [{ type: "text", text: tools[name](input) }] };
    } catch (error) {
      return { content: [{ type: "text", text: error.code }], isError: true };
    }
  },
};

createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: methods[method](params) }));
});
