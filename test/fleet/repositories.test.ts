import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addSubmodule, configure, projectThatRuns, sshSigning, useLfs } from "../repositories/support.ts";
import { APPROVE, build, outcomesOf, passesOf, readText, SUBMIT, write } from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";
import { startStandIn } from "../support/stand-in.ts";
import { kill, start, startTemporal, startWorker } from "./fleet.ts";

test("a worker fills submodules and Git LFS files, uploads new ones, and signs or else spends nothing", async () => {
  const dir = projectThatRuns("sh vendor/lib/say.sh && cat data/old.bin", "hello\nlarge data", (dir) => {
    useLfs(dir);
    addSubmodule(dir);
  });
  const remote = scratch();
  userGit(remote, "init", "--quiet", "--bare", "--initial-branch=main");
  userGit(dir, "remote", "add", "origin", `file://${remote}`);
  const signing = sshSigning();
  configure(dir, signing);

  const settings = join(scratch(), "gitconfig");
  const lfs = { "filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true" };
  configure(dir, { ...lfs, "protocol.file.allow": "always" }, "--file", settings);
  const temporal = await startTemporal();
  const model = await startStandIn(({ role }) =>
    role === "reviewer" ? APPROVE : { calls: [...build("F002"), write("data/new.bin", "more data\n"), SUBMIT] },
  );
  const worker = await startWorker("ann", 1, { ...temporal.env, ...model.env, GIT_CONFIG_GLOBAL: settings });
  onTestFinished(async () => {
    await kill(worker);
    await Promise.all([model.close(), temporal.close()]);
  });
  const run = () => start(dir, ["run", "--fleet"], scratchEnv(temporal.env)).ended;

  expect(await run()).toMatchObject({ exitCode: 2, output: expect.stringContaining("does not sign") });
  expect(model.requests).toEqual([]);

  configure(dir, signing, "--file", settings);
  const { exitCode, output } = await run();
  expect(exitCode, output).toBe(0);
  expect([passesOf(dir), outcomesOf(dir), model.rejected]).toEqual([[true, true], ["passed"], []]);
  expect(userGit(dir, "log", "-1", "--format=%G?")).toBe("G");
  expect(userGit(remote, "show", "main:data/new.bin")).toContain("oid sha256:");
  expect(readText(dir, "data/new.bin")).toBe("more data\n");
});
