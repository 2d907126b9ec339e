// The public API, as a program that depends on the package gets it.
import { mkdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packagePath } from "../src/platform/paths.ts";
import { scripted } from "./operations/support.ts";
import { buildAtOnce, feature, makeProject, outcomesOf, readText, write } from "./support/cheap-project.ts";
import { TEXT_SEARCH_ONLY } from "./support/project.ts";
import { scratch } from "./support/scratch.ts";

const lha: typeof import("../src/index.ts") = createRequire(import.meta.url)("lha");

test("init, code and run build a project, and status and verify give what --json prints", async () => {
  const dir = scratch({ ".lha/config.json": JSON.stringify({ app: false, memory: TEXT_SEARCH_ONLY }) });
  const setUp = [
    write("init.sh", "true"),
    ["add_features", { features: [feature(1), feature(2)] }],
    ["finish_setup", { spec: "Items." }],
  ];
  const { env, run } = await scripted((request) =>
    request.role === "initializer" ? { calls: setUp as never } : buildAtOnce(request),
  );
  const types = new Set<string>();
  const options = { dir, env, onEvent: ({ type }) => types.add(type) };

  expect(await lha.init({ ...options, prompt: "a shelf", features: 2 })).toMatchObject({
    exitCode: 0,
    outcomes: [{ kind: "done" }],
  });
  expect(await lha.code({ ...options, feature: "F002" })).toMatchObject({
    exitCode: 0,
    outcomes: [{ kind: "passed" }],
  });
  expect(await lha.run({ ...options, budget: 5 })).toMatchObject({
    exitCode: 0,
    message: expect.stringContaining("2 of 2"),
  });
  expect([...types]).toEqual(expect.arrayContaining(["session_started", "reply", "gate_rule", "session_finished"]));

  expect(await lha.status(options)).toStrictEqual(JSON.parse((await run(dir, "status", "--json")).stdout));
  const printed = JSON.parse((await run(dir, "verify", "F001", "--json")).stdout);
  const results = printed.results.map((result) => ({ ...result, ms: expect.any(Number) }));
  expect(await lha.verify({ ...options, ids: ["F001"], junit: "out/j.xml" })).toStrictEqual({ ...printed, results });
  expect(readText(dir, "out/j.xml")).toContain("<testcase");
});

test("an abort rejects with its reason, and keeps the session for the next call", async () => {
  const dir = makeProject({ features: 1 });
  const controller = new AbortController();
  const { env, model } = await scripted((request) => {
    if (model.requests.length !== 2) return buildAtOnce(request);
    controller.abort();
    return { text: "Too late.", delayMs: 60_000 };
  });
  await expect(lha.run({ dir, env, signal: controller.signal })).rejects.toMatchObject({ name: "AbortError" });
  await expect(lha.status({ dir, env, signal: controller.signal })).rejects.toMatchObject({ name: "AbortError" });
  expect(outcomesOf(dir)).toEqual(["interrupted"]);
  expect((await lha.code({ dir, env })).exitCode).toBe(0);
  expect(model.requests.filter(({ role }) => role === "coder")).toHaveLength(1);
});

test.each([
  [{ dir: undefined }, "dir"],
  [{ budget: "5" }, "budget"],
  [{ budget: Number.NaN }, "budget"],
  [{ parallel: 1.5 }, "parallel"],
  [{}, "not an lha project"],
])("%o is refused with the command's exit code", async (options, cause) => {
  const error = await lha.run({ dir: scratch(), ...options } as never).catch((error) => error);
  expect(error).toBeInstanceOf(lha.LhaError);
  expect(error).toMatchObject({ exitCode: 2, message: expect.stringContaining(cause), hint: expect.any(String) });
});

test("its types reach a TypeScript program", async () => {
  const dir = scratch({
    "use.mts": `import { code, status, verify } from "lha";
      const passing: number = (await status({ dir: "." })).passing;
      const result: "pass" | "fail" | "error" = (await verify({ dir: "." })).results[0].result;
      await code({ dir: ".", onEvent: (event) => event.type === "reply" && event.usage.output });
      // @ts-expect-error
      await code({ dir: ".", budget: "5" });`,
  });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(packagePath(), join(dir, "node_modules/lha"));
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "use.mts"];
  const { exitCode, stdout } = await execa(packagePath("node_modules/.bin/tsc"), flags, { cwd: dir, reject: false });
  expect([exitCode, stdout]).toEqual([0, ""]);
});
