import { once } from "node:events";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openEmbedder } from "../../../src/memory/backend.ts";
import { modelFiles } from "../../../src/memory/embedder/onnx.ts";
import { probeEmbedder } from "../../../src/memory/probe.ts";
import { readSettings } from "../../../src/platform/settings.ts";
import { memoryConfigSchema } from "../../../src/project/config.ts";
import { scratch, scratchEnv, scratchSettings } from "../../support/scratch.ts";
import { closeAll, contextOf, embeddingService, serve } from "../support.ts";

afterAll(closeAll);

const configOf = (embedder: object) => memoryConfigSchema.parse({ embedder: { type: "onnx", ...embedder } });
let installed: Awaited<ReturnType<typeof modelFiles>>;
beforeAll(async () => {
  installed = await modelFiles(configOf({}).embedder, ".", contextOf(scratchSettings()));
});

/** A hub that serves the default model's files under any name, or `weights` in their place. */
async function mirror(weights?: string) {
  const requests: string[] = [];
  const url = await serve(({ url = "" }, response) => {
    requests.push(url);
    const file = join(installed.dir, url.split("/resolve/main/")[1]);
    if (existsSync(file)) response.end((url.endsWith(".onnx") && weights) || readFileSync(file));
    else response.writeHead(404).end();
  });
  return { requests, settings: scratchSettings({ HF_ENDPOINT: `${url}/`, XDG_CACHE_HOME: scratch() }) };
}

test("downloads another model once from HF_ENDPOINT, and knows it by its weights", async () => {
  const { requests, settings } = await mirror();
  const download = () => modelFiles(configOf({ model: "acme/small" }).embedder, ".", contextOf(settings));
  const [first] = await Promise.all([download(), download()]);
  expect(first.sha256).toBe(installed.sha256);
  const files = ["tokenizer.json", "tokenizer_config.json", "onnx/model_quantized.onnx"];
  expect(requests).toEqual(files.map((file) => `/acme/small/resolve/main/${file}`));
  rmSync(join(first.dir, "tokenizer.json"));
  await download();
  expect(requests).toHaveLength(6);
});

test("downloads go through the user's proxy", async () => {
  const hub = new URL((await mirror()).settings.env.HF_ENDPOINT ?? "");
  const asked = new Set<string | undefined>();
  const proxy = createServer().on("connect", (request, socket) => {
    asked.add(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(Number(hub.port), hub.hostname), socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  // Loopback's usual names go direct, so the hub gets another one of its addresses.
  const env = { HF_ENDPOINT: `http://127.0.0.2:${hub.port}`, no_proxy: "", NO_PROXY: "", XDG_CACHE_HOME: scratch() };
  const settings = scratchSettings({ ...env, http_proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` });
  expect((await modelFiles(configOf({}).embedder, ".", contextOf(settings))).sha256).toBe(installed.sha256);
  expect([...asked]).toEqual([`127.0.0.2:${hub.port}`]);
});

test("a file that the hub lacks is named, with the fix", async () => {
  const { settings } = await mirror();
  await expect(probeEmbedder(settings, configOf({ file: "none.onnx" }), () => {})).rejects.toMatchObject({
    message: expect.stringContaining("none.onnx: HTTP 404"),
    hint: expect.stringContaining("HF_ENDPOINT"),
  });
});

test("a damaged download is not kept", async () => {
  const { settings } = await mirror("<html>Please sign in</html>");
  const { dir } = await modelFiles(configOf({}).embedder, ".", contextOf(settings));
  await expect(probeEmbedder(settings, configOf({}), () => {})).rejects.toThrow("does not run");
  expect(existsSync(dir)).toBe(false);
});

test("a model in a folder embeds texts of any length, with its own prefixes", async () => {
  const dir = scratch();
  symlinkSync(installed.dir, join(dir, "model"));
  const config = configOf({ model: "./model", query_prefix: "query: " }).embedder;
  const embedder = await openEmbedder(config, dir, contextOf(scratchSettings()));
  const [long, prefixed] = await embedder.embed(["word ".repeat(2000), "query: cats"], "passage");
  expect(long).toHaveLength(384);
  expect(Math.hypot(...(long as number[]))).toBeCloseTo(1);
  expect(await embedder.embed(["cats"], "query")).toEqual([prefixed]);
  embedder.close();
});

test("an endpoint's address and key come from the environment, never from the project", async () => {
  const service = await embeddingService();
  const config = configOf({ type: "openai", model: "words" });
  const dotEnv = Object.entries(service.env).map((pair) => pair.join("="));
  const fromFile = readSettings(scratchEnv(), scratch({ ".env": dotEnv.join("\n") }));
  await expect(probeEmbedder(fromFile, config, () => {})).rejects.toThrow("LHA_EMBEDDING_URL is not set");
  expect(() => configOf({ type: "openai", model: "words", url: "http://127.0.0.1" })).toThrow("url");
  expect(service.embedded).toEqual([]);
  expect(await probeEmbedder(scratchSettings(service.env), config, () => {})).toMatch(/^words at .*256 dimensions$/);
});
