// The config's entries for outside agents and MCP servers.
import { z } from "zod";
import { LhaError } from "../platform/errors.ts";
import { FILES } from "./layout.ts";

/** `claude-code`, `codex` or a command. `false` is lha's own loop. */
export const agentSchema = z.union([z.string().trim().min(1), z.literal(false)], {
  error: 'expected "claude-code", "codex", a command or false',
});

/** An MCP server on stdio, which runs in the sandbox. */
const serverSchema = z.strictObject({
  command: z.string().trim().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string().regex(/^[a-z_]\w*$/i, "expected a name of letters, digits and _"), z.string()).default({}),
  /** Those that get its tools. */
  roles: z.array(z.string()).min(1),
  /** By default, all that it has. */
  tools: z.array(z.string()).min(1).optional(),
});

export const mcpSchema = z.record(
  z.string().regex(/^[a-z][\w-]{0,19}$/i, "expected a name of up to 20 letters, digits, - and _"),
  serverSchema,
);

export type McpServers = z.infer<typeof mcpSchema>;

export function serversLentTo(role: string, servers: McpServers): McpServers | undefined {
  const lent = Object.entries(servers).filter(([, { roles }]) => roles.includes(role));
  return lent.length > 0 ? Object.fromEntries(lent) : undefined;
}

export function assertLendable(servers: McpServers, known: readonly string[]): void {
  for (const [name, { roles }] of Object.entries(servers)) {
    const unknown = roles.find((role) => !known.includes(role));
    if (unknown === undefined) continue;
    throw new LhaError(
      `${FILES.config}: mcp.${name} is lent to "${unknown}", which is no role`,
      `Choose from ${known.join(", ")}.`,
    );
  }
}
