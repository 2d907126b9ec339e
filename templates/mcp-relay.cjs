// mcp-relay.cjs SOCKET [COMMAND...] joins lha's socket to its own stdio or, given a command, to that command's.
const { spawn } = require("node:child_process");
const { connect } = require("node:net");

const [path, program, ...args] = process.argv.slice(2);
const socket = connect(path);
if (program) {
  const server = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  server.on("error", ({ message }) => console.error(message)).on("close", (code) => process.exit(code ?? 1));
  // A server that has ended says why itself.
  server.stdin.on("error", () => {});
  server.stdout.pipe(socket).pipe(server.stdin);
} else {
  socket.on("close", () => process.stdout.write("", () => process.exit()));
  process.stdin.pipe(socket).pipe(process.stdout);
}
