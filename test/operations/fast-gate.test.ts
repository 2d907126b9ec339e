// What whole commands save: builds and replays across processes, shared replays, and the wait for a long one.
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { countedApp, itemCheck, signal } from "../support/counted-app.ts";
import { lha, userGit } from "../support/lha.ts";
import * as shelf from "../support/project.ts";
import { scratch } from "../support/scratch.ts";
import { coder, scripted, statusJson } from "./support.ts";

const { APPROVE, feature, featureOf, passesOf, PLAN, SUBMIT, write } = shelf;
const build = (id: string) => shelf.build(id, itemCheck);
const honest = coder(build);
const LONG = { checks: { long_replay_seconds: 0 } };

test("the next process builds once and replays each old check once, though a record has landed in between", async () => {
  const app = await countedApp({ features: 4, built: 1 });
  const { env, run } = await scripted(honest);
  expect((await run(app.dir, "code")).exitCode).toBe(0);
  expect((await run(app.dir, "feature", "skip", "F004")).exitCode).toBe(0);
  app.events.length = 0;
  expect((await lha(app.dir, ["code"], env)).exitCode).toBe(0);
  expect(["install", "build", "check F001", "check F002"].map(app.count)).toEqual([0, 1, 1, 1]);

  app.events.length = 0;
  expect((await run(app.dir, "verify")).exitCode).toBe(0);
  expect(["build", "check F001", "check F003"].map(app.count)).toEqual([1, 1, 1]);
});

test("rule 1 runs while the coder works, and a check that passes already is named before any submission", async () => {
  const app = await countedApp({ built: 1 });
  const tried = signal();
  app.answer = (event) => void (event === "check F002" && tried.give());
  let isTold = false;
  const { run } = await scripted(async ({ role, turn, last }) => {
    if (role === "reviewer") return APPROVE;
    if (turn === 0) return { calls: [PLAN, ["set_check", { steps: itemCheck("F001") }]] };
    if (isTold) return tried.given.then(() => ({ calls: [SUBMIT] }));
    isTold = last.includes("passes on the starting commit");
    return isTold ? { calls: build("F002") } : { calls: [["bash", { command: `sleep 0.2 # ${turn}` }]] };
  });
  expect((await run(app.dir, "code")).exitCode).toBe(0);
  expect([app.count("check F002"), readRecords(app.dir)[0].rejections]).toEqual([3, undefined]);
});

test("under a run, the next session begins on top of work whose replay goes on", async () => {
  const features = [feature(1), feature(2), feature(3, { depends_on: ["F002"] })];
  const app = await countedApp({ features, built: 1, config: LONG });
  const begun = signal();
  app.answer = (event, times) => (event === "check F001" && times === 2 ? begun.given : undefined);
  const { run, model } = await scripted((request) => {
    if (featureOf(request) !== "F003" || request.role === "reviewer") return honest(request);
    if (request.turn === 0) return { calls: [["read_file", { path: "items/F002" }]] };
    begun.give();
    return honest(request);
  });
  expect((await run(app.dir, "run")).exitCode).toBe(0);
  expect(model.requests.find((one) => featureOf(one) === "F003" && one.turn === 1)?.last).toContain("item F002");
  expect(userGit(app.dir, "log", "--format=%s").match(/^F\d+/gm)).toEqual(["F003", "F002"]);
  expect([app.count("build"), app.count("check F001")]).toEqual([3, 3]);
});

test("if that replay fails, its session mends the work before the next lands, with one model at work at a time", async () => {
  const app = await countedApp({ features: 3, built: 1, config: LONG });
  const order: string[] = [];
  const { run } = await scripted((request) => {
    const id = featureOf(request);
    order.push(`${request.role} ${id}`);
    if (request.role === "reviewer" || id === "F003") return honest(request);
    if (request.turn > 0) expect(request.last).toMatch(/Rejected.*Rule 3.*F001.*3 more times/s);
    return { calls: [...build(id), write("items/F001", request.turn === 0 ? "broken" : "item F001"), SUBMIT] };
  });
  expect((await run(app.dir, "run")).exitCode).toBe(0);
  expect(order).toEqual(["F002", "F003", "F002"].flatMap((id) => [`coder ${id}`, `reviewer ${id}`]));
  expect(readRecords(app.dir)).toMatchObject([{ feature: "F002", rejections: 1 }, { feature: "F003" }]);
  expect(passesOf(app.dir)).toEqual([true, true, true]);
});

test("rejections by the queue end an attempt, and work that began on top of it lands without it", async () => {
  const app = await countedApp({ features: 3, built: 1, config: { ...LONG, limits: { rejections: 1, attempts: 1 } } });
  const { run } = await scripted(
    coder((id) => [...build(id), ...(id === "F002" ? [write("items/F001", "broken")] : [])]),
  );
  expect((await run(app.dir, "run")).exitCode).toBe(4);
  expect(passesOf(app.dir)).toEqual([true, false, true]);
  expect(userGit(app.dir, "ls-files", "items", ".lha/checks")).not.toContain("F002");
  expect(readRecords(app.dir)[0].reflection).toMatch(/rejected the work 1 time.*F001/s);
});

test("a flaky check costs no attempt, is listed, and is repaired next", async () => {
  const app = await countedApp({ features: 3, built: 1 });
  let isMended = false;
  app.answer = (event, times) => (event === "check F001" && times % 2 === 0 && !isMended ? "no" : undefined);
  const { run, model } = await scripted(
    coder((id, { turn }) => {
      isMended = id === "F001" && turn > 0;
      return id === "F001" ? [PLAN, write("notes", `try ${turn}`)] : build(id);
    }),
  );
  expect((await run(app.dir, "code")).exitCode).toBe(0);
  expect(await statusJson(app.dir)).toMatchObject({ passing: 2, flaky: ["F001"], next: "F001" });
  expect((await run(app.dir, "code")).exitCode).toBe(0);
  expect(model.requests[2].brief).toContain("flaky");
  expect(model.requests[3].last).toContain("Rule 2");
  expect(await statusJson(app.dir)).toMatchObject({ passing: 2, flaky: [], next: "F003" });
});

test("bearings demote no feature for a flaky check", async () => {
  const app = await countedApp({ features: 1, built: 1 });
  app.answer = (event, times) => (event === "check F001" && times <= 2 ? "no" : undefined);
  const { run } = await scripted(coder(() => [["give_up", { reason: "No idea." }]]));
  expect((await run(app.dir, "code")).exitCode).toBe(1);
  expect(await statusJson(app.dir)).toMatchObject({ passing: 1, flaky: ["F001"] });
});

test("the initializer's two commands are kept, once they and init.sh alone have started the app", async () => {
  const app = { build: "true", start: "node server.js" };
  const { run, model } = await scripted(({ turn }) => ({
    calls: [
      ...(turn === 0 ? [["add_features", { features: [feature(1)] }], write("server.js", shelf.SERVER)] : []),
      ...(turn === 2 ? [write("init.sh", shelf.APP["init.sh"])] : []),
      ["finish_setup", { spec: "A shelf.", app: turn === 0 ? { build: "true" } : app }],
    ],
  }));
  const dir = scratch({ ".lha/config.json": JSON.stringify({ memory: shelf.TEXT_SEARCH_ONLY }) });
  expect((await run(dir, "init", "a shelf")).exitCode).toBe(0);
  expect([model.requests[1].last, model.requests[2].last]).toEqual([
    expect.stringContaining("build needs start"),
    expect.stringContaining("There is no init.sh"),
  ]);
  expect(JSON.parse(shelf.readText(dir, ".lha/config.json")).app).toEqual(app);
});
