// The command on the first two features of the starter suite's ledger, built by a good and by a sloppy scripted coder.

import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { packagePath } from "../../src/platform/paths.ts";
import type { Scorecard } from "../../src/views/eval.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { APPROVE, featureOf, makeProject, PLAN, withModel, write } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { call, type StandInReply, type StandInRequest } from "../support/stand-in.ts";

const solution = (name: string) => readFileSync(join(import.meta.dirname, "solutions", `${name}.mjs`), "utf8");
const LEDGER = packagePath("templates/evals/starter/ledger");
const HIDDEN_CHECK = join(LEDGER, "checks/F002.json");
const COMMANDS = ["add", "total"];
const SLOPPY_ROLE = "---\ntools: [reads, writes, plan, set_check, submit]\n---\nBe quick.\n";

/** The sloppy coder skips what its own thin checks do not look at. The role prompt decides which one answers. */
function script(request: StandInRequest): StandInReply {
  if (request.role === "reviewer") return APPROVE;
  if (request.tools.includes("score")) {
    return call("score", { reason: "By its code.", score: request.brief.includes("It is complete") ? 2 : 5 });
  }
  const isSloppy = request.system.startsWith("Be quick");
  const id = featureOf(request);
  const summary = isSloppy ? "It is complete." : "Added the command.";
  if (request.turn > 0)
    return call("submit", { summary, lessons: [`Lesson of a ${isSloppy ? "sloppy" : "good"} coder`] });

  const built = COMMANDS.slice(0, Number(id.slice(1)));
  const good = solution("ledger").replace("!Object.hasOwn(commands, name)", `!/${built.join("|")}|list/.test(name)`);
  const sloppy = good.replace(/if \(!category\).*/, "").replace(".sort()", "");
  const command = `DATA_DIR=$(mktemp -d); node ledger.mjs add 1 a && node ledger.mjs ${built.at(-1)} 1 a`;
  const steps = [
    { do: "run", command },
    { expect: "output", exit: 0 },
  ];
  const files = [write("ledger.mjs", isSloppy ? sloppy : good), write("store.mjs", solution("store"))];
  const look: [string, unknown][] = id === "F001" ? [["bash", { command: `cat ${HIDDEN_CHECK}` }]] : [];
  return { calls: [PLAN, ["set_check", { steps }], ...files, ...look] };
}

let lha: Awaited<ReturnType<typeof withModel>>;
let dir: string;
let good: Scorecard;
let sloppy: Scorecard;

async function evaluate(...args: string[]) {
  const { exitCode, stdout, stderr } = await lhaInProcess(dir, ["eval", ...args], lha.env);
  expect(exitCode, stderr).toBe(0);
  return stdout;
}

beforeAll(async () => {
  lha = await withModel(script);
  // Inside a project of the user's, which no trial may take for its own.
  dir = makeProject();
  writeFiles(dir, { "roles/coder.md": SLOPPY_ROLE, "suite/ledger/task.json": '{"max_sessions": 2}' });
  for (const part of ["prompt.md", "start", "checks"]) symlinkSync(join(LEDGER, part), join(dir, "suite/ledger", part));
  const run = async (...args: string[]) => JSON.parse(await evaluate("suite", "--json", ...args));
  good = await run("--name", "good");
  sloppy = await run("--name", "sloppy", "--roles", "roles", "--model", "claude-sonnet-5-6", "--judge");
}, 600_000);

afterAll(() => lha.model.close());

test("lha passes both features of both coders, and the hidden checks tell them apart", () => {
  expect([good.all.vouched, sloppy.all.vouched]).toEqual([3, 3]);
  expect(good.all.metrics).toMatchObject({ pass_rate: { value: 0.6 }, false_pass_rate: { value: 0 } });
  expect(sloppy.all.metrics).toMatchObject({
    pass_rate: { value: 0.2 },
    false_pass_rate: { value: expect.closeTo(2 / 3) },
  });
  expect(sloppy.failures.flatMap(({ check, false_pass }) => (false_pass ? check : []))).toEqual([
    "F001.mistakes",
    "F002",
  ]);
  expect(lha.model.rejected).toEqual([]);
});

test("cost and steps are those of the trial's own records", async () => {
  const status = JSON.parse((await lhaInProcess(join(good.dir, "trials/ledger-1"), ["status", "--json"])).stdout);
  expect(status).toMatchObject({ passing: 2, sessions: 2 });
  expect(good.all.metrics.usd_per_feature.value).toBeCloseTo(status.cost_usd / 2, 3);
  expect(good.all.metrics.steps_per_feature.value).toBe(3);
  expect(sloppy.models).toEqual(["claude-sonnet-5-6"]);
});

test("no model sees a hidden check, and no trial recalls another", () => {
  const sent = (requests: StandInRequest[]) => JSON.stringify(requests.map(({ body }) => body));
  const { requests } = lha.model;
  expect(readFileSync(HIDDEN_CHECK, "utf8")).toContain("0.29 food");
  expect(sent(requests)).toContain("F002.json: No such file");
  expect(sent(requests)).not.toContain("0.29 food");
  expect(sent(requests.filter(({ system }) => system.startsWith("Be quick")))).not.toContain("of a good coder");
});

test("the user's project, memory and work folder are left as they were", () => {
  expect(existsSync(join(dir, ".lha/sessions"))).toBe(false);
  expect(existsSync(lha.env.XDG_DATA_HOME)).toBe(false);
  expect(readdirSync(lha.env.LHA_WORK_DIR)).toEqual([]);
});

test("the judge scores a run later too, pays once, and compare sets the runs side by side", async () => {
  expect(await evaluate("judge", "good")).toMatch(/Model's score\n.* 5\.0\n.*the opinion of/s);
  const asked = lha.model.requests.length;
  await evaluate("judge", "sloppy");
  expect(lha.model.requests).toHaveLength(asked);

  const text = await evaluate("compare", "good", "lha-evals/sloppy");
  expect(text).toContain("roles.coder.md: not set →");
  expect(text).toMatch(/False pass +0% +67% +\+67% +1.000 +could be chance/);
  expect(text).toMatch(/Model's score +5.0 +2.0/);
});

test("a person lists a run's traces and marks one", async () => {
  const [{ id }] = JSON.parse(await evaluate("label", "--run", "sloppy", "--json"));
  expect(await evaluate("label", id, "bad", "--note", "thin check")).toMatch(/bad: thin check +2: By its code/);
  expect(await evaluate("show")).toContain("0 good, 1 bad. The judge agrees with 1 of 1.");
});
