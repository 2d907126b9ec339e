import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { APPROVE, build, buildAtOnce, makeProject, SUBMIT, write } from "../support/cheap-project.ts";
import { code } from "../support/code.ts";
import { userGit } from "../support/lha.ts";
import { scripted } from "./support.ts";

const files = { "a.js": code("one", 30), "b.js": code("one", 30) };
const size = { files: 4, lines: 68, largest: { path: "a.js", lines: 30 }, duplicated: expect.closeTo(0.43, 1) };

test("each landing records the size, and only cleanup is given the worst places", async () => {
  const dir = makeProject({ features: 1, files, config: { roles: { cleanup: { every: 1 } } } });
  const isCleanup = ({ brief }: { brief: string }) => brief.includes("cleanup specialist");
  const tidy = { calls: [["bash", { command: "rm b.js" }], SUBMIT] };
  const { run, model } = await scripted((request) =>
    isCleanup(request) && request.role !== "reviewer" ? tidy : buildAtOnce(request),
  );
  for (const args of [["code"], ["team", "cleanup"]]) expect(await run(dir, ...args)).toMatchObject({ exitCode: 0 });
  expect(readRecords(dir).map((record) => record.size)).toEqual([
    size,
    { ...size, files: 3, lines: 38, duplicated: 0 },
  ]);
  const told = model.requests.filter(({ brief }) => brief.includes("## The worst places"));
  expect(told.map(isCleanup)).toEqual([true]);
  expect(told[0].brief).toMatch(/- a\.js: 30 lines\n.*- lines 1-29 of b\.js and lines 1-29 of a\.js/s);
});

test("work that waits for a review brings its size when it is merged", async () => {
  const dir = makeProject({ features: 1, files });
  await (await scripted(buildAtOnce)).run(dir, "code", "--review");
  userGit(dir, "merge", readRecords(dir)[0].branch as string);
  expect(readRecords(dir).map((record) => record.size)).toEqual([undefined, size]);
});

test("a copy is pointed out to the coder once, and then to the reviewer", async () => {
  const dir = makeProject({ features: 1, files: { "a.js": files["a.js"] } });
  const { run, model } = await scripted(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    return { calls: turn === 0 ? [...build("F001"), write("b.js", files["b.js"]), SUBMIT] : [SUBMIT] };
  });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });
  const told = model.requests.map(({ role, last }) => [role, /repeats code: .* of b\.js .* of a\.js/.test(last)]);
  expect(told).toEqual([
    ["coder", false],
    ["coder", true],
    ["reviewer", true],
  ]);
});
