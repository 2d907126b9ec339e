import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, expect, test } from "vitest";
import { installLite } from "../../../src/memory/milvus/lite.ts";
import { scratch, scratchSettings } from "../../support/scratch.ts";
import { closeAll, contextOf, embeddingService, hosted, open, project, recordFiles } from "../support.ts";

afterAll(closeAll);

const STOCK_SERVER = `
import sys
from milvus_lite.adapter.grpc.server import start_server_in_thread
server, db, port = start_server_in_thread(sys.argv[1], "127.0.0.1", 0, 1)
print(port, flush=True)
sys.stdin.read()`;

test("MILVUS_ADDRESS uses a server that was started separately, and text search once it is gone", async () => {
  const python = await installLite(contextOf(scratchSettings()));
  const server = execa(python, ["-I", "-c", STOCK_SERVER, scratch()], { reject: false });
  const address = `127.0.0.1:${String(await once(server.stdout, "data")).trim()}`;
  const { env } = await embeddingService();
  const [mine, theirs] = [1, 2].map(() =>
    scratchSettings({ ...env, MILVUS_ADDRESS: address, XDG_CACHE_HOME: scratch() }),
  );
  const lessons = ["Keep prices as integer cents"];
  const { memory, warnings } = open(project("shop", { ...hosted("words"), ...recordFiles({ lessons }) }), mine);
  try {
    expect(await memory.reindex()).toMatchObject({ entries: 1, server: `Milvus Lite 3.2.2 at ${address}` });
    expect(await open(project("blog", hosted("words")), theirs).texts("prices")).toEqual(lessons);
    expect(existsSync(join(mine.dirs.data, "milvus/db")) || existsSync(mine.dirs.cache)).toBe(false);
  } finally {
    server.kill("SIGKILL");
    await server;
  }
  expect(await memory.recall("prices", 3)).toMatchObject({ engine: "text", hits: [{ text: lessons[0] }] });
  expect(warnings).toEqual([expect.stringMatching(/cannot be used.*MILVUS_ADDRESS/)]);
});
