import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { describeHits } from "../../src/memory/entries.ts";
import { contradicts } from "../../src/memory/outdated.ts";
import { commitAll } from "../support/lha.ts";
import { TEXT_SEARCH_ONLY } from "../support/project.ts";
import { scratchSettings } from "../support/scratch.ts";
import { closeAll, configFile, open, project, recordFiles } from "./support.ts";

afterAll(closeAll);

test.each([
  ["Run migrations at start-up", "Never run migrations at start-up", true],
  ["The API listens on port 3000", "The API listens on port 4000", true],
  ["Sessions are stored in a JSON file", "Sessions are no longer stored in a JSON file, but in SQLite", true],
  ["Dates are formatted with moment", "Dates are formatted with Intl instead of moment", true],
  ["The login form clears the password", "The sign-up form clears the password", false],
  ["Item F001 is a file under items/", "Item F002 is a file under items/", false],
  ["Prices are integer cents", "Do not show prices to guests", false],
])("%j, and later %j: %s", (earlier, later, expected) => {
  expect(contradicts(later, earlier)).toBe(expected);
});

test("a lesson sinks, with the reason, if a later one contradicts it or its file is gone", async () => {
  const lessons = [
    "The session store is a JSON file",
    "Session store: see server/store.js",
    "The session store is no longer a JSON file, because two servers have to share it through a database",
    "Tests of the session store, in old/main.js and node_modules/x.js, need a folder of their own for each worker",
  ];
  const records = recordFiles(...lessons.map((lesson) => ({ lessons: [lesson] })));
  const dir = project("shop", {
    ...records,
    ...configFile(TEXT_SEARCH_ONLY),
    "server/store.js": "a",
    "old/main.js": "b",
  });
  commitAll(dir);
  rmSync(join(dir, "server"), { recursive: true });
  commitAll(dir);
  const { hits } = await open(dir, scratchSettings()).memory.recall("session store", 5);
  const [sound, sunk] = [hits.slice(0, 2), hits.slice(2)];
  expect(sound.map(({ text }) => text).sort()).toEqual(lessons.slice(2).sort());
  expect(describeHits(sunk, 1000)).toContain(`but server/store.js is gone] ${lessons[1]}`);
  expect(describeHits(sunk, 1000)).toContain(`but a later lesson differs] ${lessons[0]}`);
});
