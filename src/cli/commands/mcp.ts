import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { serveProject } from "../../operations/mcp.ts";
import { Exit } from "../../platform/errors.ts";
import { addExamples, agentOption, type Define, positiveNumber } from "../command.ts";

export const define: Define = (command, action) => {
  command
    .option("--budget <usd>", "the most that the project may cost in all", positiveNumber)
    .addOption(agentOption("let claude-code, codex or a command of your own be the reviewer"));
  addExamples(command, "claude mcp add lha -- lha mcp", "codex mcp add lha -- lha mcp --agent codex");
  command.action(
    action(async ({ cwd, env }, flags: { budget?: number; agent?: string }) => {
      const transport = new StdioServerTransport();
      const close = (): Promise<void> => transport.close();
      process.stdin.once("end", close);
      process.once("SIGINT", close).once("SIGTERM", close).once("SIGHUP", close);
      await serveProject({ ...flags, dir: cwd, env }, transport);
      return Exit.done;
    }),
  );
};
