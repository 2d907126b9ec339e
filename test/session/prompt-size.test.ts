import { expect, test } from "vitest";
import { makeProject, TEXT_SEARCH_ONLY, withModel } from "../support/project.ts";
import { call } from "../support/stand-in.ts";

test("the part of a coder's request that never changes stays under 13 KB", async () => {
  const { model, run } = await withModel(() => call("give_up", { reason: "Measured." }));
  await run(makeProject({ config: { memory: TEXT_SEARCH_ONLY } }), "code").finally(model.close);
  const [{ role, body }] = model.requests;
  expect(role).toBe("coder");
  expect(Buffer.byteLength(JSON.stringify([body.system, body.tools]))).toBeLessThan(13_000);
});
