import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { itemCheck } from "../support/cheap-project.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { makeProject, TEXT_SEARCH_ONLY } from "../support/project.ts";
import { call } from "../support/stand-in.ts";
import { scripted } from "./support.ts";

test("a build that was made with the sandbox off, and holds its path, is not used with it on", async () => {
  const app = { build: "pwd > where", start: 'cd "$(cat where)" && exec node server.js' };
  const dir = makeProject({ built: 1, config: { memory: TEXT_SEARCH_ONLY, app } }, itemCheck);
  const { run, env } = await scripted(() => call("give_up", { reason: "No." }));
  await lhaInProcess(dir, ["code"], { ...env, LHA_SANDBOX: "off" });
  await run(dir, "code");
  expect(readRecords(dir).map(({ kind }) => kind)).toEqual(["feature", "feature"]);
});
