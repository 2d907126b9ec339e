import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import * as shelf from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { call, type StandInReply } from "../support/stand-in.ts";
import { scripted } from "./support.ts";

const { APPROVE, build, itemCheck, makeProject, outcomesOf, passesOf, readText, runs, SUBMIT, write } = shelf;
const PRICED = runs("cat price");
const BUILD = { calls: [...build("F001"), SUBMIT] };
const withCheck = (approve: boolean, check: object[] = PRICED) =>
  call("verdict", { approve, reason: "And a price?", check });
const storedIn = (dir: string) => JSON.parse(readText(dir, ".lha/checks/F001.json")).reviewer_checks;

/** Each role's replies in order, over all its conversations. */
async function playing(coder: StandInReply[], reviewer: StandInReply[]) {
  const { run, model } = await scripted(({ role }) =>
    role === "reviewer" ? (reviewer.shift() ?? APPROVE) : (coder.shift() ?? { text: "Done." }),
  );
  const requestsOf = (name: string) => model.requests.filter(({ role }) => role === name);
  return { run, requestsOf };
}

test("steps that pass land with the feature, and guard it in verify and at the gate", async () => {
  const dir = makeProject();
  const priced = { calls: [...build("F001"), write("price", "3"), SUBMIT] };
  const breaks = { calls: [...build("F002"), ["bash", { command: "rm price" }], SUBMIT] } as StandInReply;
  const { run, requestsOf } = await playing([priced, breaks, call("give_up", { reason: "No." })], [withCheck(true)]);
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(storedIn(dir)).toEqual([PRICED]);
  expect(readRecords(dir)[0]).toMatchObject({ verified: expect.any(String), verdict: { approve: true } });
  expect(readRecords(dir)[0].amendments).toBeUndefined();
  expect(requestsOf("reviewer")).toHaveLength(1);

  await run(dir, "code");
  expect(requestsOf("coder").at(-1)?.last).toMatch(/Rule 3.*F001 failed: reviewer's check 1, step 2/s);
  userGit(dir, "rm", "-q", "price");
  expect((await run(dir, "verify")).exitCode).toBe(1);
});

test.each([true, false])(
  "steps that fail reject the work, and set_check cannot shed them (approve: %s)",
  async (approve) => {
    const dir = makeProject({ features: 1 });
    const { run, requestsOf } = await playing(
      [BUILD, BUILD, { calls: [write("price", "3"), SUBMIT] }],
      [withCheck(approve)],
    );
    expect((await run(dir, "code")).exitCode).toBe(0);
    const told = requestsOf("coder").map(({ last }) => last);
    expect(told[1]).toMatch(/Rejected. Rule 5.*reviewer's check 1.*No such file.*And a price\?.*amend_check/s);
    expect(told[2]).toMatch(/Rejected. Rule 2.*reviewer's check 1/s);
    expect(storedIn(dir)).toEqual([PRICED]);
  },
);

test("a veto stands though its steps pass, and they are kept", async () => {
  const dir = makeProject({ features: 1 });
  const { run, requestsOf } = await playing([BUILD, { calls: [SUBMIT] }], [withCheck(false, runs("true"))]);
  await run(dir, "code");
  expect(requestsOf("coder")[1].last).toMatch(/Rule 5.*And a price\?/s);
  expect(storedIn(dir)).toEqual([runs("true")]);
});

test("wrong steps are amended away, under the next reviewer's eyes", async () => {
  const dir = makeProject({ features: 1 });
  const amend = { feature: "F001", steps: itemCheck("F001"), reason: "No price is asked for." };
  const { run, requestsOf } = await playing([BUILD, { calls: [["amend_check", amend], SUBMIT] }], [withCheck(false)]);
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(requestsOf("reviewer")[1].brief).toMatch(/Reason given: No price is asked for.\nBefore:.*cat price.*After:/s);
  expect(storedIn(dir)).toBeUndefined();
  expect(readRecords(dir)[0].amendments).toEqual([{ target: "F001", reason: amend.reason }]);
});

test("they bind the next attempt, until a person rewords the feature", async () => {
  const dir = makeProject({ features: 1, config: { limits: { rejections: 1 } } });
  const { run, model } = await scripted(({ role, turn }) => {
    if (role !== "reviewer") return turn === 0 ? BUILD : { text: "It wants a price." };
    return readRecords(dir).length === 0 ? withCheck(false) : APPROVE;
  });
  await run(dir, "code");
  await run(dir, "code");
  expect(outcomesOf(dir)).toEqual(["failed", "failed"]);
  expect(readRecords(dir)[1]).toMatchObject({
    reviewer_checks: [PRICED],
    reflection: expect.stringContaining("reviewer's check 1"),
  });
  expect(model.requests.findLast(({ turn }) => turn === 0)?.brief).toContain("cat price");

  writeFiles(dir, { "feature_list.json": readText(dir, "feature_list.json").replace("shows", "lists") });
  await run(dir, "code");
  expect([passesOf(dir), storedIn(dir)]).toEqual([[true], undefined]);
});

test("they do not stand in for a check that fails without the change", async () => {
  const dir = makeProject({ features: 1 });
  const hollow = { calls: [["set_check", { steps: runs("true") }], write("price", "3"), SUBMIT] } as StandInReply;
  const { run, requestsOf } = await playing([BUILD, hollow, call("give_up", { reason: "No." })], [withCheck(false)]);
  await run(dir, "code");
  expect(requestsOf("coder")[2].last).toContain("Rule 1");
});

test("steps that are no check go back to the reviewer, and those that wait for a person's review are on its branch", async () => {
  const dir = makeProject({ features: 1 });
  const verdicts = [withCheck(true, [{ do: "run", command: "true" }]), withCheck(true, runs("true"))];
  const { run, requestsOf } = await playing([BUILD], verdicts);
  await run(dir, "code", "--review");
  expect(requestsOf("reviewer")[1].last).toContain("proves nothing");
  userGit(dir, "merge", "-q", readRecords(dir)[0].branch ?? "");
  expect(storedIn(dir)).toEqual([runs("true")]);
});

test("covers is held to the feature's steps", async () => {
  const dir = makeProject({ features: 1 });
  const covering = (covers: number[]) => call("set_check", { steps: runs("cat items/F001", { covers }) });
  const { run, requestsOf } = await playing([covering([3]), covering([2]), call("give_up", { reason: "No." })], []);
  await run(dir, "code");
  expect(requestsOf("coder")[1].last).toContain('"covers" names step 3, but the feature has 2 steps');
  expect(requestsOf("coder")[2].last).toContain("No expect covers the feature's step 1.");
});

test("they outlast a person's rejection of the work", async () => {
  const dir = makeProject({ features: 1 });
  const priced = { calls: [...build("F001"), write("price", "3"), SUBMIT] };
  const { run } = await playing([priced, priced], [withCheck(true)]);
  await run(dir, "code", "--review");
  await run(dir, "feature", "reject", "F001");
  await run(dir, "code");
  expect(storedIn(dir)).toEqual([PRICED]);
});

test("the reviewer sees a flow into which an amendment moves a check's steps", async () => {
  const dir = makeProject({ built: 1 });
  const hollowed: [string, unknown][] = [
    ["set_flow", { name: "look", steps: runs("echo anything") }],
    ["amend_check", { feature: "F001", steps: [{ do: "flow", name: "look" }], reason: "Share the steps" }],
  ];
  const { run, requestsOf } = await playing([{ calls: [...build("F002"), ...hollowed, SUBMIT] }], []);
  await run(dir, "code");
  expect(requestsOf("reviewer")[0].brief).toContain("echo anything");
});
