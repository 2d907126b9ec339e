// Rule 3: what is guarded, and what earns an excuse.
import { expect, test } from "vitest";
import { feature, itemCheck, makeProject, runs } from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { gateOf, type Work } from "./support.ts";

const building = (id: string, work: Work = {}): Work => ({
  feature: id,
  ...work,
  files: { [`items/${id}`]: `item ${id}`, ...work.files },
  checks: { [id]: itemCheck(id), ...work.checks },
});

test("a test of an earlier command's output is not excused for want of that output", async () => {
  const config = { test: ["mkdir -p out && cp source out/built", "grep -q good out/built"] };
  const { submit } = await gateOf(makeProject({ config, files: { source: "good", ".gitignore": "out" } }));
  expect((await submit(building("F001", { files: { source: "bad" } }))).rejection).toMatch(/Rule 3.*grep -q good/s);
});

test("a check is not excused for want of the data that an earlier one leaves", async () => {
  const checks = {
    ".lha/checks/F001.json": JSON.stringify(runs("touch $DATA_DIR/row")),
    ".lha/checks/F002.json": JSON.stringify(runs("test -f $DATA_DIR/row && cat items/F002")),
  };
  const dir = makeProject({ features: 3, built: 2, files: checks, config: { checks: { concurrency: 1 } } });
  const { rejection } = await (await gateOf(dir)).submit(building("F003", { bash: "rm items/F002" }));
  expect(rejection).toMatch(/Rule 3.*F002/s);
});

test("old checks start from empty data, not from what the new check has left", async () => {
  const files = { "list.sh": "true", ".lha/checks/F001.json": JSON.stringify(runs("bash list.sh")) };
  const { submit } = await gateOf(makeProject({ built: 1, files }));
  const check = runs("touch $DATA_DIR/row && bash list.sh");
  const { rejection } = await submit({
    feature: "F002",
    files: { "list.sh": "cat $DATA_DIR/row" },
    checks: { F002: check },
  });
  expect(rejection).toMatch(/Rule 3.*F001/s);
});

test("nor from what the app has written among its files", async () => {
  const files = {
    "items/F001": "item F001",
    ".lha/checks/F001.json": JSON.stringify(runs("bash list.sh")),
    "list.sh": "true",
  };
  const { submit } = await gateOf(makeProject({ built: 1, files }));
  const seedsAtSecondStart = "test -f started && touch seeded; touch started";
  const work = building("F002", { files: { "init.sh": seedsAtSecondStart, "list.sh": "! test -f seeded" } });
  expect((await submit(work)).verdict.rules.at(-2)).toMatchObject({ rule: 3, ok: true, warnings: [] });
});

test("a candidate cannot earn an excuse by damaging the dependencies that the base runs with", async () => {
  const init = "mkdir -p node_modules; bash setup.sh";
  const files = { "init.sh": init, "setup.sh": "true", ".gitignore": "node_modules" };
  const { submit } = await gateOf(makeProject({ files, config: { test: ["test ! -f node_modules/broken"] } }));
  expect((await submit(building("F001", { files: { "setup.sh": "touch node_modules/broken" } }))).rejection).toMatch(
    /Rule 3/,
  );
});

test("a test command that was already red stops nothing, and the reviewer is told", async () => {
  const { submit } = await gateOf(makeProject({ config: { test: ["exit 3", "true"] } }));
  const { verdict } = await submit(building("F001"));
  expect(verdict).toMatchObject({ passed: true, complete: true });
  expect(verdict.rules.at(-2)?.warnings).toEqual(["exit 3 fails with this change, and did not pass before it either."]);
});

test("many old failures hide no new one behind them", async () => {
  const dir = makeProject({ features: 8, built: 7, config: { checks: { concurrency: 1 } } });
  userGit(dir, "rm", ...[1, 2, 3, 4, 5, 6].map((number) => `items/F00${number}`));
  commitAll(dir);
  const { submit } = await gateOf(dir);
  expect((await submit(building("F008", { bash: "rm items/F007" }))).rejection).toMatch(/1 regression.*F007/s);
  expect((await submit(building("F008"))).verdict).toMatchObject({ passed: true, complete: false });
});

test("a repair of the start-up is excused old checks, but not one that it amends, or a test command that passed", async () => {
  const files = { "init.sh": "exit 1", "items/F001": "gone" };
  const { submit } = await gateOf(makeProject({ built: 1, files, config: { test: ["test ! -f broken"] } }));
  const repair: Work = { kind: "startup", files: { "init.sh": "true" } };
  expect((await submit(repair)).verdict).toMatchObject({ passed: true, complete: false });
  expect((await submit({ ...repair, checks: { F001: itemCheck("none") } })).rejection).toMatch(/Rule 3.*F001/s);
  expect((await submit({ ...repair, bash: "touch broken" })).rejection).toMatch(/Rule 3.*broken/s);
  expect((await submit(building("F002", repair.files && { files: repair.files }))).rejection).toMatch(/Rule 3.*F001/s);
});

test("the guarded checks and commands are those of the commit, whatever lies uncommitted", async () => {
  const dir = makeProject({ built: 1, config: { test: ["test ! -f broken"] } });
  writeFiles(dir, { "feature_list.json": JSON.stringify([feature(1), feature(2)]), ".lha/config.json": "{}" });
  const { rejection } = await (await gateOf(dir)).submit(building("F002", { bash: "rm items/F001; touch broken" }));
  expect(rejection).toMatch(/2 regressions.*F001.*broken/s);
});
