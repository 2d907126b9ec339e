// A run that is under way must survive a change of the workflows. To record anew, after a change that `patched()` guards
// or that comes with a new version: RECORD_HISTORIES=FILE npx vitest run test/fleet -t "two workers", and gzip the file.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Sdk } from "../../src/fleet/sdk.ts";
import { installRuntime } from "../../src/fleet/serve.ts";
import { scratchSettings } from "../support/scratch.ts";

test("the workflows replay their recorded histories", async () => {
  const recorded = JSON.parse(String(gunzipSync(readFileSync(new URL("histories.json.gz", import.meta.url)))));
  const context = { settings: scratchSettings(), notify() {}, signal: new AbortController().signal };
  const sdk = await Sdk.open(context);
  installRuntime(sdk, context);
  const options = { workflowBundle: { codePath: await sdk.workflows() } };
  const histories = recorded.map(({ workflowId, history }) => ({ workflowId, history: JSON.parse(history) }));
  const errors: unknown[] = [];
  for await (const { error } of sdk.load("worker").Worker.runReplayHistories(options, histories)) errors.push(error);
  expect(errors).toEqual(histories.map(() => undefined));
  expect(new Set(recorded.map(({ type }) => type))).toEqual(new Set(["project", "step", "replay"]));
});
