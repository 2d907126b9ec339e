// A fleet on shared services: Temporal behind TLS and an API key, as Temporal Cloud is, and one Milvus for all workers.
import { once } from "node:events";
import { connect, createSecureServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { leaseLite } from "../../src/memory/milvus/lite.ts";
import { newAuthority } from "../../src/workspace/network/certificates.ts";
import { contextOf } from "../memory/support.ts";
import { APPROVE, build } from "../support/cheap-project.ts";
import { scratch, scratchEnv, scratchSettings, writeFiles } from "../support/scratch.ts";
import { call, startStandIn } from "../support/stand-in.ts";
import { kill, projectWithRemote, start, startTemporal, startWorker } from "./fleet.ts";

const TEMPORAL_KEY = "temporal-key-for-tests";
const LESSON = "When the shelf shows an item: keep each item in a file of its own";

/** Passes gRPC calls that carry the key on to a real server. Gives the variables by which to reach it. */
async function behindLogin(address: string) {
  const authority = await newAuthority("Temporal's front");
  const upstream = connect(`http://${address}`).on("error", () => {});
  const front = createSecureServer(authority.issue("localhost")).listen(0, "127.0.0.1");
  front.on("stream", (stream, headers) => {
    stream.on("error", () => {});
    if (headers.authorization !== `Bearer ${TEMPORAL_KEY}`) {
      const refusal = { "content-type": "application/grpc", "grpc-status": 16, "grpc-message": "Invalid API key" };
      return stream.respond(refusal, { endStream: true });
    }
    const onward = upstream.request({ ...headers, ":scheme": "http" }).on("error", () => stream.close());
    const trailers = new Promise<object>((resolve) => onward.on("trailers", resolve));
    stream.on("close", () => onward.close()).pipe(onward);
    stream.on("wantTrailers", async () => stream.sendTrailers({ ...(await trailers) }));
    onward.on("response", (answer) => {
      if (stream.closed) return;
      stream.respond(answer, "grpc-status" in answer ? { endStream: true } : { waitForTrailers: true });
      onward.pipe(stream);
    });
  });
  await once(front, "listening");
  onTestFinished(() => void [front.close(), upstream.destroy()]);
  const folder = scratch();
  writeFiles(folder, { "ca.pem": authority.certificate });
  return {
    TEMPORAL_ADDRESS: `localhost:${(front.address() as AddressInfo).port}`,
    TEMPORAL_API_KEY: TEMPORAL_KEY,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(folder, "ca.pem"),
  };
}

test("workers log in to Temporal over TLS, keep its key from the model, and share their lessons", async () => {
  const [temporal, milvus] = await Promise.all([startTemporal(), leaseLite(contextOf(scratchSettings()))]);
  const model = await startStandIn(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    if (turn === 0) return { calls: [...build("F001"), ["bash", { command: "env" }]] };
    return call("submit", { summary: "Added the item.", lessons: [LESSON] });
  });
  onTestFinished(async () => void (await Promise.all([model.close(), temporal.close(), milvus.release()])));
  const login = await behindLogin(temporal.env.TEMPORAL_ADDRESS);
  const run = (env: object) =>
    start(
      projectWithRemote({ features: 1, config: { memory: {} } }).dir,
      ["run", "--fleet"],
      scratchEnv({ ...login, ...env }),
    ).ended;

  expect(await run({ TEMPORAL_API_KEY: "another-key-for-tests" })).toMatchObject({
    exitCode: 7,
    stderr: expect.stringMatching(/Invalid API key.*TEMPORAL_API_KEY/s),
  });
  expect(await run({ TEMPORAL_NAMESPACE: "elsewhere" })).toMatchObject({
    exitCode: 7,
    stderr: expect.stringMatching(/elsewhere.*TEMPORAL_NAMESPACE/s),
  });

  const shared = { ...login, ...model.env, MILVUS_ADDRESS: milvus.address, MILVUS_TOKEN: milvus.token };
  for (const name of ["ann", "bob"]) {
    const worker = await startWorker(name, 1, { ...shared, XDG_DATA_HOME: scratch() });
    onTestFinished(() => kill(worker));
    const { exitCode, output } = await run({});
    expect(exitCode, output).toBe(0);
    expect(output).not.toContain("asks for no login");
    worker.signal("SIGTERM");
    await worker.ended;
  }
  const briefs = model.requests.filter(({ role, turn }) => role === "coder" && turn === 0);
  expect(briefs.map(({ body }) => JSON.stringify(body).includes(LESSON))).toEqual([false, true]);
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/TEMPORAL|temporal-key/);
});
