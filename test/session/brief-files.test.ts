import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRepository } from "../../src/repo/repository.ts";
import { filesSection } from "../../src/session/brief/files.ts";
import { commitAll } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";

test("a brief holds the page and the code that sessions change most, whole and within its room", async () => {
  const root = scratch({
    "outside.js": "not the project's",
    "app/calm.js": "calm".repeat(100),
    "app/busy.js": "first",
    "app/huge.js": "x".repeat(9000),
    "app/logo.png": new Uint8Array([137, 0, 1]),
    "app/package-lock.json": "{}",
    "app/spec.md": "A shelf.",
  });
  symlinkSync("/etc/hostname", join(root, "app/link.js"));
  commitAll(root, "Plan\n\nLha-Session: one");
  writeFiles(root, { "app/busy.js": "busy".repeat(100) });
  commitAll(root, "F001\n\nLha-Session: two");
  writeFiles(root, { "app/mine.js": "a person's", "app/public/index.html": "<h1>", "app/docs/index.html": "<h2>" });
  const base = commitAll(root);
  writeFiles(root, { "app/busy.js": "uncommitted" });
  const repository = await openRepository(join(root, "app"), scratchEnv());
  const within = (bytes: number) => filesSection(repository, base, bytes);
  const namesIn = (text: string) => [...text.matchAll(/^==> (.*) <==$/gm)].map(([, name]) => name);

  expect(namesIn(await within(5000))).toEqual(["public/index.html", "busy.js", "calm.js"]);
  const tight = await within(650);
  expect(namesIn(tight)).toEqual(["public/index.html", "busy.js"]);
  expect(tight).toContain("busy".repeat(100));
  expect(await within(150)).toBe("");
});
