import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { approve } from "../../src/operations/steer/review.ts";
import { type Lock, tryLock } from "../../src/platform/lock.ts";
import { FILES } from "../../src/project/layout.ts";
import { dirty, head } from "../repo/support.ts";
import {
  build,
  buildAtOnce,
  itemCheck,
  makeProject,
  PLAN,
  passesOf,
  planOf,
  readText,
  runs,
  write,
} from "../support/cheap-project.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { BIN, commitAll, userGit } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { coder, scripted, statusJson } from "./support.ts";

const failure = (exitCode: number, cause: RegExp) => ({ exitCode, stderr: expect.stringMatching(cause) });

test("undo reverts a feature in a new commit, unless that would break others or a person's edit", async () => {
  const { run, env, model } = await scripted(
    coder((id) => {
      if (id === "F001") return build(id);
      // F002 and F003 need the file of F001, and F004 rewrites that of F003.
      if (id === "F004") return [...build(id), write("items/F003", "item F003, dusted")];
      return [
        PLAN,
        ["set_check", { steps: [...itemCheck(id), ...itemCheck("F001")] }],
        write(`items/${id}`, `item ${id}`),
      ];
    }),
  );
  const dir = makeProject({ features: 4 });
  expect((await run(dir, "feature", "undo", "F001")).stderr).toContain("lha has landed no work on it");
  expect((await run(dir, "run")).exitCode).toBe(0);
  const [built, asked] = [head(dir), model.requests.length];
  const undo = (...args: string[]) =>
    lhaInProcess(dir, ["feature", "undo", ...args], { ...env, ANTHROPIC_API_KEY: undefined });

  expect(await undo("F001")).toMatchObject(failure(1, /would break F002, F003\nNothing was changed/));
  expect(await undo("F003")).toMatchObject(failure(1, /would break F004, which built on its lines in items\/F003/));
  writeFiles(dir, { "items/F002": "mine" });
  expect(await undo("F002")).toMatchObject(failure(4, /your uncommitted changes to items\/F002/));
  expect([head(dir), readText(dir, "items/F002")]).toEqual([built, "mine"]);
  userGit(dir, "restore", ".");

  const undone = await undo("f002", "it is", "too slow");
  expect(undone.exitCode, undone.stderr).toBe(0);
  expect([userGit(dir, "rev-parse", "HEAD^"), dirty(dir), model.requests.length]).toEqual([built, [], asked]);
  expect(userGit(dir, "diff", "--name-only", "--diff-filter=D", built)).toBe(".lha/checks/F002.json\nitems/F002");
  expect(passesOf(dir)).toEqual([true, false, true, true]);
  expect(await undo("F002")).toMatchObject({ exitCode: 2 });
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(model.requests[asked].brief).toMatch(/took the last version back.*it is too slow/);
  expect((await statusJson(dir)).passing).toBe(4);
});

test("change reopens a passing feature with its code in place, and undo then takes back both landings", async () => {
  const { run, model } = await scripted(
    coder((id, { brief }) => {
      if (!brief.includes("in red")) return build(id);
      return [
        PLAN,
        ["set_check", { steps: runs("cat items/F001", { contains: "red" }) }],
        write("items/F001", "red item F001"),
      ];
    }),
  );
  const dir = makeProject({ features: 1 });
  expect(await run(dir, "feature", "change", "F001", "in red")).toMatchObject(failure(2, /only a passing feature/));
  await run(dir, "code");
  expect(await run(dir, "feature", "change", "F001", " ")).toMatchObject(failure(2, /the change is empty/));
  expect((await run(dir, "feature", "change", "F001", "show it", "in red")).exitCode).toBe(0);
  expect([passesOf(dir), readText(dir, "items/F001")]).toEqual([[false], "item F001"]);
  expect(planOf(dir)[0].steps.at(-1)).toContain("show it in red");
  const changed = await run(dir, "code");
  expect([changed.exitCode, passesOf(dir), readText(dir, "items/F001")], changed.stderr).toEqual([
    0,
    [true],
    "red item F001",
  ]);
  expect(model.requests.slice(2).map(({ brief }) => /wants this changed.*show it in red/.test(brief))).toEqual([
    true,
    true,
  ]);
  expect((await run(dir, "feature", "undo", "F001")).exitCode).toBe(0);
  expect(userGit(dir, "ls-files", "items", ".lha/checks")).toBe("");
});

test("an approval lands through the gate with no key, and not what a later commit has broken", async () => {
  const { run, env } = await scripted(
    coder((id) => [PLAN, ["set_check", { steps: runs(`cat items/${id} shelf`) }], write(`items/${id}`, id)]),
  );
  const dir = makeProject({ features: 3, files: { shelf: "" } });
  await run(dir, "run", "--review");
  expect((await run(dir, "feature", "show", "F001")).stdout).toMatch(
    /passed the gate, and has not landed.*Check\n.*cat items\/F001/s,
  );
  const approve = (id: string) =>
    lhaInProcess(dir, ["feature", "approve", id], { ...env, ANTHROPIC_API_KEY: undefined });
  const landed = await approve("F001");
  expect([landed.exitCode, passesOf(dir)], landed.stderr).toEqual([0, [true, false, false]]);

  // A run that holds the project lands it in its turn, whatever its flags.
  const lock = (await tryLock(join(dir, FILES.lock))) as Lock;
  expect(await approve("F003")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("is approved") });
  lock.release();
  expect([(await run(dir, "code", "--review")).exitCode, passesOf(dir)]).toEqual([0, [true, false, true]]);

  userGit(dir, "rm", "--quiet", "shelf");
  commitAll(dir);
  expect(await approve("F002")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("cannot land") });
  expect((await statusJson(dir)).features[1].state).toBe("failing");
});

test("approved work does not land if it is turned down at the gate, nor without a part of it", async () => {
  const { run, env } = await scripted();
  const dir = makeProject({ files: { "private/key": "old" }, config: { hide: ["private"] } });
  await run(dir, "run", "--review");
  const onEvent = ({ type }: { type: string }) => {
    if (type === "gate_started")
      execaSync(process.execPath, [BIN, "-C", dir, "feature", "reject", "F001"], { env, extendEnv: false });
  };
  expect(await approve({ dir, env, onEvent }, "F001")).toMatchObject({ exitCode: 1 });

  userGit(dir, "switch", "--quiet", (await statusJson(dir)).features[1].branch);
  writeFiles(dir, { "private/key": "new" });
  commitAll(dir);
  userGit(dir, "switch", "--quiet", "main");
  const partial = await run(dir, "feature", "approve", "F002");
  expect(partial).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("private/key") });
  expect([passesOf(dir), userGit(dir, "ls-files", "items")]).toEqual([[false, false], ""]);
});

test("a session that lay interrupted while its feature was undone gives way to one that knows why", async () => {
  const { run, model } = await scripted((request) =>
    request.brief.includes("wants this changed") && !request.brief.includes("too slow")
      ? { calls: [PLAN] }
      : buildAtOnce(request),
  );
  const dir = makeProject({ features: 1 });
  await run(dir, "code");
  await run(dir, "feature", "change", "F001", "in red");
  const { cost_usd } = await statusJson(dir);
  expect((await run(dir, "code", "--budget", String(cost_usd + 1e-5))).exitCode).toBe(5);
  await run(dir, "feature", "undo", "F001", "too slow");
  const asked = model.requests.length;
  expect((await run(dir, "run", "--max-sessions", "2")).exitCode).toBe(0);
  expect(model.requests[asked].brief).toContain("too slow");
});
