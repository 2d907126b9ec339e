// What bearings find, and the sessions that follow.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import * as shelf from "../support/cheap-project.ts";
import { commitAll } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { coder, scripted } from "./support.ts";

const { APPROVE, build, featureOf, makeProject, passesOf, PLAN, SUBMIT, write } = shelf;

test("three features broken at once are demoted and repaired first, the last with no model call", async () => {
  const dir = makeProject({ features: 4, built: 3 });
  rmSync(join(dir, "items"), { recursive: true });
  const culprit = commitAll(dir, "Tidy up");
  const mends: Record<string, string[]> = { F001: ["F001"], F002: ["F002", "F003"] };
  const { run, model } = await scripted(
    coder((id) => (mends[id] ? [PLAN, ...mends[id].map((one) => write(`items/${one}`, `item ${one}`))] : build(id))),
  );
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(passesOf(dir)).toEqual([true, false, false, false]);
  expect(readRecords(dir)[0].demoted?.[1]).toMatchObject({
    feature: "F002",
    commits: expect.arrayContaining([`${culprit} Tidy up`]),
  });

  expect((await run(dir, "run")).exitCode).toBe(0);
  expect(readRecords(dir).map(({ kind, feature }) => `${kind} ${feature}`)).toEqual([
    "repair F001",
    "repair F002",
    "repair F003",
    "feature F004",
  ]);
  expect(model.requests.find((request) => featureOf(request) === "F002")?.brief).toContain("Tidy up");
  expect(model.requests.map(featureOf)).not.toContain("F003");
});

test("a repair cannot replace its locked check, but can amend it to follow a person's change", async () => {
  const dir = makeProject({ features: 1, built: 1 });
  writeFiles(dir, { "items/F001": "item one" });
  commitAll(dir, "Spell the number out");
  const steps = shelf.runs("cat items/F001", { contains: "item one" });
  const { run, model } = await scripted((request) => {
    if (request.role === "reviewer") return APPROVE;
    if (request.turn === 0) return { calls: [PLAN, ["set_check", { steps }]] };
    return { calls: [["amend_check", { feature: "F001", steps, reason: "Renamed on purpose" }], SUBMIT] };
  });
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(model.requests[1].last).toContain("locked");
  for (const { brief } of model.requests) expect(brief).toContain("+item one");
  expect(readRecords(dir)).toMatchObject([
    { outcome: "passed", amendments: [{ target: "F001", reason: "Renamed on purpose" }] },
  ]);
  expect(shelf.readText(dir, "items/F001")).toBe("item one");
});

test("an app that does not start is one repair, and demotes nothing", async () => {
  const dir = makeProject({ features: 4, built: 3, files: { "init.sh": "echo no such table; exit 1" } });
  const { run, model } = await scripted(coder(() => [PLAN, write("init.sh", "true")]));
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(model.requests[0].brief).toContain("no such table");
  expect(readRecords(dir)).toMatchObject([{ kind: "startup", outcome: "done" }]);
  expect(passesOf(dir)).toEqual([true, true, true, false]);
});

test("bearings run the test commands, and one that a person broke is named to them and to the coder", async () => {
  const dir = makeProject({ features: 1, config: { test: ["echo 2 of 3 failed; exit 3"] } });
  const { run, model } = await scripted(coder((id) => build(id)));
  const { exitCode, stderr } = await run(dir, "code");
  expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/guards nothing.*exited with 3.*F001 The shelf/s)]);
  expect(model.requests[0].brief).toMatch(/fail already.*2 of 3 failed/s);
  expect(model.requests[1].brief).toContain("did not pass before it either");
});

test("a rejection is mended in the same session, and rule 1 is not tried twice on one check", async () => {
  const dir = makeProject({ features: 1 });
  const { run } = await scripted(coder((id, { turn }) => build(id).slice(0, turn === 0 ? 2 : 3)));
  const { stdout } = await run(dir, "code", "--json");
  const rules = stdout.split("\n").flatMap((line) => JSON.parse(line).rule ?? []);
  expect(rules).toEqual([4, 1, 2, 4, 2, 3, 5]);
  expect(readRecords(dir)).toMatchObject([{ outcome: "passed", rejections: 1, verified: expect.any(String) }]);
});

test("a feature that a person mends during another's repair is guarded again, and not demoted", async () => {
  const dir = makeProject({ built: 2, files: { "items/F001": "broken", "items/F002": "broken" } });
  const { run } = await scripted(
    coder(() => {
      writeFiles(dir, { "items/F002": "item F002" });
      commitAll(dir);
      return [PLAN, write("items/F001", "item F001")];
    }),
  );
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect([passesOf(dir), readRecords(dir)[0].verified]).toEqual([[true, true], expect.any(String)]);
});
