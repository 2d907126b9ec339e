import { once } from "node:events";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { lockOwner, tryLock, withLock } from "../../src/platform/lock.ts";
import { bundle } from "../support/bundle.ts";
import { scratch } from "../support/scratch.ts";

test("a lock names its living owner, and is free as soon as that is killed", async () => {
  const path = scratch();
  const script = bundle(`import { tryLock } from "./src/platform/lock.ts";
    await tryLock(${JSON.stringify(path)}); console.log("held"); process.stdin.resume();`);
  const owner = execa(process.execPath, ["--input-type=module", "-e", script], { reject: false });
  await once(owner.stdout, "data");
  expect(await tryLock(path)).toMatchObject({ owner: { pid: owner.pid } });
  owner.kill("SIGKILL");
  await owner;
  expect(await withLock(path, async () => lockOwner(path)?.pid)).toBe(process.pid);
  expect(lockOwner(path)).toBeUndefined();
});

test("an owner on another machine holds the lock until its heartbeat stops", () => {
  const path = scratch({ "7_1_id_other_host": "" });
  expect(lockOwner(path)).toEqual({ pid: 7, host: "other_host" });
  utimesSync(join(path, "7_1_id_other_host"), 0, 0);
  expect(lockOwner(path)).toBeUndefined();
});

test("tasks of one process take turns, and one that fails lets go", async () => {
  const path = scratch();
  const steps: string[] = [];
  const task = async () => {
    steps.push("in");
    await new Promise((resolve) => setTimeout(resolve, 10));
    steps.push("out");
    throw new Error("failed");
  };
  await Promise.allSettled([1, 2, 3, 4].map(() => withLock(path, task)));
  expect(steps.join(" ")).toBe("in out in out in out in out");
});
