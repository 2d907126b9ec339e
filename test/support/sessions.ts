import { afterAll, expect } from "vitest";
import { type Lease, leaseLite } from "../../src/memory/milvus/lite.ts";
import { withModel } from "./project.ts";
import { scratch, scratchSettings } from "./scratch.ts";
import type { StandIn } from "./stand-in.ts";

const models: StandIn[] = [];
let memory: { XDG_DATA_HOME: string; lease: Promise<Lease> } | undefined;

/**
 * `withModel` for a test file. Its projects share one running Milvus Lite, as a user's do, so that each command need not
 * start one. Afterwards each stand-in is closed, and must not have had to reject a request.
 */
export const scripted: typeof withModel = async (script, extraEnv) => {
  const started = await withModel(script, { ...(await sharedLite()), ...extraEnv });
  models.push(started.model);
  return started;
};

/** The environment that leads lha to the test file's one Milvus Lite. */
export async function sharedLite() {
  memory ??= startMemory();
  await memory.lease;
  return { XDG_DATA_HOME: memory.XDG_DATA_HOME };
}

function startMemory() {
  const XDG_DATA_HOME = scratch();
  const settings = scratchSettings({ XDG_DATA_HOME });
  return {
    XDG_DATA_HOME,
    lease: leaseLite({ settings, notify() {}, signal: new AbortController().signal, insist: true }),
  };
}

afterAll(async () => {
  (await memory?.lease)?.release();
  await Promise.all(models.map((model) => model.close()));
  expect(models.flatMap(({ rejected }) => rejected)).toEqual([]);
});
