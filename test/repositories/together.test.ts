import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { coder, scripted } from "../operations/support.ts";
import { makeProject, PLAN, passesOf, runs, write } from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { addSubmodule, allObjects, encrypt } from "./support.ts";

test("shared builds, parallel sessions and an undo, with a filter, a submodule and a hidden file at once", async () => {
  const config = { hide: ["secret.txt"], app: { start: "node server.js" } };
  const dir = makeProject({ files: { "secret.txt": "a secret" }, config });
  encrypt(dir);
  addSubmodule(dir);
  commitAll(dir);
  const looks =
    "! git show HEAD:secret.txt && ! cat secret.txt && sh vendor/lib/say.sh && grep nails private/costs.txt";
  const { run } = await scripted(
    coder((id) => [
      PLAN,
      ["set_check", { steps: runs(`${looks} && cat private/${id}`, { contains: "zebra" }) }],
      write(`private/${id}`, `zebra of ${id}`),
    ]),
  );
  expect(await run(dir, "run", "--parallel", "2")).toMatchObject({ exitCode: 0 });
  expect(await run(dir, "feature", "undo", "F001")).toMatchObject({ exitCode: 0 });
  expect(passesOf(dir)).toEqual([false, true]);
  expect(["private/F001", "private/F002", "secret.txt"].map((path) => existsSync(join(dir, path)))).toEqual([
    false,
    true,
    true,
  ]);
  expect([userGit(dir, "status", "--porcelain"), allObjects(dir).includes("zebra of")]).toEqual(["", false]);
});
