// A check that both passes and fails on one tree.
import { expect, test } from "vitest";
import { feature, readText, runs } from "../support/cheap-project.ts";
import { countedApp, itemCheck } from "../support/counted-app.ts";
import { gateOf, type Work } from "./support.ts";

const work = (more: Work = {}): Work => ({
  feature: "F002",
  checks: { F002: itemCheck("F002") },
  ...more,
  files: { "items/F002": "item F002", ...more.files },
});

async function judged(answer: (event: string, times: number) => boolean, change = work(), shape = {}) {
  const app = await countedApp({ built: 1, ...shape });
  app.answer = (event, times) => (answer(event, times) ? "no" : undefined);
  const { submit } = await gateOf(app.dir);
  const { verdict, rejection } = await submit(change);
  return { app, submit, verdict, rejection, replay: verdict.rules.find(({ rule }) => rule === 3) };
}

test.each([
  ["every other time", (times: number) => times % 2 === 1],
  ["twice in three times", (times: number) => times % 3 !== 0],
  ["once", (times: number) => times === 1],
])("one that fails %s, whatever the code, stops no work and is named", async (_, fails) => {
  const { verdict, replay } = await judged((event, times) => event === "check F001" && fails(times));
  expect(verdict.passed).toBe(true);
  expect(replay?.flaky).toEqual([{ feature: "F001", evidence: expect.stringContaining("nothing") }]);
});

/** A change with which F001 loses a race whenever the test says so. */
async function racing(shape = {}) {
  const hook = 'if (id === "F001" && String(await tell("race")) === "no") response.end("lost");';
  const app = await countedApp({ built: 1, ...shape });
  const server = readText(app.dir, "server.js").replace("  const file =", `  ${hook}\n  const file =`);
  return { app, change: work({ files: { "server.js": server } }), ...(await gateOf(app.dir)) };
}

test("one that is steady on the base and flaky on the candidate is a regression, also when it next passes first", async () => {
  const { app, submit, change } = await racing();
  app.answer = (event, times) => (event === "race" && times % 2 === 1 ? "no" : undefined);
  expect((await submit(change)).rejection).toMatch(/Rule 3.*only some of the time.*F001/s);
  app.events.length = 0;
  app.answer = (event, times) => (event === "race" && times % 2 === 0 ? "no" : undefined);
  expect((await submit(change)).rejection).toMatch(/Rule 3.*only some of the time.*F001/s);
});

test("it is one also beside a check that was failing already", async () => {
  const features = [1, 3, 2].map((number) => feature(number));
  const { app, submit, change } = await racing({ features, built: 2, files: { "items/F003": "broken" } });
  app.answer = (event, times) => (event === "race" && times % 2 === 1 ? "no" : undefined);
  expect((await submit(change)).rejection).toMatch(/Rule 3.*only some of the time.*F001/s);
});

test("a flaky check still guards its feature", async () => {
  const { rejection } = await judged(
    (event, times) => event === "check F001" && times % 2 === 1,
    work({ bash: "rm items/F001" }),
  );
  expect(rejection).toMatch(/Rule 3.*F001/s);
});

test("one that needs empty data is not flaky, and gets it at once the next time", async () => {
  const files = {
    ".lha/checks/F001.json": JSON.stringify(runs("touch $DATA_DIR/row")),
    ".lha/checks/F003.json": JSON.stringify([...itemCheck("F003"), ...runs("test ! -e $DATA_DIR/row")]),
  };
  const features = [1, 3, 2].map((number) => feature(number));
  const shape = { features, built: 2, files, config: { checks: { concurrency: 1 } } };
  const { app, submit, replay } = await judged(() => false, work(), shape);
  expect(replay).toMatchObject({ ok: true, flaky: [], warnings: [expect.stringContaining("with empty data")] });
  app.events.length = 0;
  await submit(work({ files: { notes: "" } }));
  expect(app.count("check F003")).toBe(1);
});
