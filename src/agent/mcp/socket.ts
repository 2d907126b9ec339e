import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { type Socket as Connection, createServer, type Server } from "node:net";
import { join } from "node:path";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { LhaError } from "../../platform/errors.ts";
import { readTemplate } from "../../platform/paths.ts";
import type { Settings } from "../../platform/settings.ts";
import { shellWord } from "../../platform/text.ts";
import { makeFolders, removeTree } from "../../workspace/folders.ts";
import { privateFolder } from "../../workspace/workspace.ts";

/** What macOS allows. Linux has four more. */
const LONGEST_PATH = 103;

/**
 * MCP between lha and one other program, which may be in a sandbox. The socket lies in a folder that only that program
 * is shown. On a port, the app under review could call the reviewer's tools.
 */
export class Socket {
  /** To show to the program. */
  readonly folder: string;
  /** A program that joins the socket to its stdio, or to that of the command in its arguments. */
  readonly relay: string;
  /** For the program to start in. */
  readonly emptyFolder: string;
  readonly #base: string;
  readonly #path: string;
  readonly #server: Server;
  readonly #connections = new Set<Connection>();

  constructor({ dirs }: Settings, onConnection: (transport: Transport) => unknown) {
    this.#base = mkdtempSync(`${privateFolder(dirs.work, "mcp")}/`);
    this.folder = join(this.#base, "lha");
    this.emptyFolder = join(this.#base, "own");
    this.relay = join(this.folder, "relay");
    this.#path = join(this.folder, "socket");
    this.#server = createServer((connection) => {
      // Despite its name, it is MCP on any pair of streams.
      const transport = new StdioServerTransport(connection, connection);
      this.#connections.add(connection.on("error", () => {}).on("close", () => transport.close()));
      onConnection(transport);
    });
  }

  async listen(): Promise<void> {
    if (Buffer.byteLength(this.#path) > LONGEST_PATH) {
      throw new LhaError(`${this.#path} is too long a path for a socket`, "Set LHA_WORK_DIR to a shorter one.");
    }
    makeFolders(this.folder, this.emptyFolder);
    const script = join(this.folder, "relay.cjs");
    writeFileSync(script, readTemplate("mcp-relay.cjs"));
    const words = [process.execPath, script, this.#path].map(shellWord).join(" ");
    writeFileSync(this.relay, `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o700 });
    await once(this.#server.listen(this.#path), "listening");
  }

  /** A file that names this socket as the server `name`, in the format that most MCP clients read. */
  configFor(name: string): string {
    const file = join(this.folder, "mcp.json");
    writeFileSync(file, JSON.stringify({ mcpServers: { [name]: { command: this.relay, args: [] } } }));
    return file;
  }

  close(): void {
    this.#server.close();
    for (const connection of this.#connections) connection.destroy();
    removeTree(this.#base);
  }
}
