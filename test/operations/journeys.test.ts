import { expect, test } from "vitest";
import { firstConfig, parseConfig } from "../../src/project/config.ts";
import { readRecords } from "../../src/project/records.ts";
import * as shelf from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { call, type StandInReply, type StandInRequest } from "../support/stand-in.ts";
import { scripted, statusJson } from "./support.ts";

const { APPROVE, buildAtOnce, featureOf, makeProject, PLAN, passesOf, planOf, runs, SUBMIT, write } = shelf;
const AT_END = { roles: { tester: { at_end: true } } };
const isTester = ({ brief }: StandInRequest) => brief.includes("tester specialist");
const journey = (description: string, command: string): [string, unknown] => [
  "add_journey",
  { description, steps: ["Go through it"], check: runs(command) },
];
const rounds = (dir: string) => readRecords(dir).filter(({ at_end }) => at_end);

test("a run goes on until a round finds nothing, and the finished project calls no model", async () => {
  const dir = makeProject({ features: 1, config: AT_END });
  const found: StandInReply[] = [
    {
      calls: [
        journey("Items are kept", "cat items/F001"),
        journey("Typo", "cta items/F001"),
        journey("Totals add up", "cat total"),
      ],
    },
    { calls: [journey("Typo", "ls items"), SUBMIT] },
    { calls: [SUBMIT] },
  ];
  const { run, model } = await scripted((request) => {
    if (isTester(request)) return found.shift() ?? { text: "One round too many." };
    return featureOf(request) === "F004" && request.role === "coder"
      ? { calls: [PLAN, write("total", "1"), SUBMIT] }
      : buildAtOnce(request);
  });
  expect((await run(dir, "run", "--max-sessions", "1")).exitCode).toBe(1);
  expect(await statusJson(dir)).toMatchObject({ complete: true, at_end: "tester" });
  const { exitCode, stderr } = await run(dir, "run");
  expect(exitCode, stderr).toBe(0);

  expect(model.requests.find((one) => isTester(one) && one.turn === 1)?.last).toMatch(
    /stored as F002.*becomes the feature F003.*cta/s,
  );
  expect(rounds(dir).map(({ added, journeys }) => [added, journeys])).toEqual([
    [
      ["F002", "F003", "F004"],
      ["F002", "F003"],
    ],
    [undefined, undefined],
  ]);
  expect(await statusJson(dir)).toMatchObject({ total: 4, passing: 4, at_end: null });
  const asked = model.requests.length;
  expect((await run(dir, "run")).exitCode).toBe(0);
  expect(model.requests).toHaveLength(asked);
});

test("a stored journey guards later landings", async () => {
  const dir = makeProject({ features: 2, built: 1, files: { total: "1" } });
  const { run, model } = await scripted((request) => {
    if (isTester(request)) return { calls: [journey("Totals add up", "cat total"), SUBMIT] };
    if (request.turn > 0) return call("give_up", { reason: "No." });
    return { calls: [...shelf.build("F002"), ["bash", { command: "rm total" }], SUBMIT] };
  });
  await run(dir, "team", "tester");
  await run(dir, "code");
  expect(model.requests.at(-1)?.last).toMatch(/Rule 3.*F003 failed/s);
  expect([passesOf(dir), planOf(dir)[2].category, rounds(dir)]).toEqual([[true, false, true], "journey", []]);
});

test("a journey that a person's commit breaks before the landing is not stored as passing", async () => {
  const dir = makeProject({ features: 1, built: 1, files: { total: "1" } });
  const { run } = await scripted(({ turn }) => {
    if (turn === 1) {
      userGit(dir, "rm", "-q", "total");
      userGit(dir, "commit", "-qm", "Drop the total");
    }
    return {
      calls: [[journey("Totals add up", "cat total")], [SUBMIT], [journey("Totals add up", "cat total"), SUBMIT]][turn],
    };
  });
  expect((await run(dir, "team", "tester")).exitCode).toBe(0);
  expect(passesOf(dir)).toEqual([true, false]);
});

test("rounds that keep finding faults, or keep failing, stop at the limit", async () => {
  const dir = makeProject({ features: 1, built: 1, config: { ...AT_END, limits: { end_rounds: 2 } } });
  const { run } = await scripted((request) => {
    if (request.role === "reviewer") return APPROVE;
    if (!isTester(request)) return { calls: [PLAN, write("total", "1"), SUBMIT] };
    return rounds(dir).length === 0
      ? call("give_up", { reason: "Lost." })
      : { calls: [journey("Totals", "cat total"), SUBMIT] };
  });
  const { exitCode, stderr, stdout } = await run(dir, "run");
  expect([exitCode, rounds(dir).map(({ outcome }) => outcome), passesOf(dir)]).toEqual([
    0,
    ["failed", "done"],
    [true, true],
  ]);
  expect(stdout + stderr).toContain("The tester has had its 2 rounds, and the last was not clean");
});

test("init turns the tester on, unless the user has chosen", () => {
  const dir = scratch();
  expect(parseConfig(firstConfig(dir, "new", {})).roles.tester).toEqual({ at_end: true });
  writeFiles(dir, { ".lha/config.json": '{ // Mine\n"roles": {"tester": {"at_end": false}, "qa": {"every": 2}}}' });
  const text = firstConfig(dir, "new", {});
  expect([parseConfig(text).roles, text]).toEqual([
    { tester: { at_end: false }, qa: { every: 2 } },
    expect.stringContaining("// Mine"),
  ]);
  expect(parseConfig("{}").roles).toEqual({});
});
