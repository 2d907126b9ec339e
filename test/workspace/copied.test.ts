import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readCopiedFiles } from "../../src/workspace/copied.ts";
import { userGit } from "../support/lha.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";
import { sh, workspaceOf } from "./fixture.ts";

const rule = (path: string, allow_database = false) => ({ path, allow_database });

function copyOf(content: string | Uint8Array, copied = rule(".env.local")) {
  const root = scratch({ ".env.local": content });
  return readCopiedFiles([copied], { settings: scratchSettings(), root, dir: root, notify() {} });
}

test("copied files reach both checkouts and no commit, and their secrets are known", async () => {
  const files = {
    ".gitignore": ".env*\n",
    ".env": "MAPS_KEY=dummy-maps-key\r\nANTHROPIC_API_KEY=dummy-own-key\nNAME=x\n",
  };
  const { work, gate, base, user, secrets, notices } = await workspaceOf(files, {
    copy: [rule(".env"), rule("absent")],
  });
  await gate.reset(base, user);
  expect(readFileSync(join(gate.dir, ".env"), "utf8")).toBe("MAPS_KEY=dummy-maps-key\r\nNAME=x\n");
  expect(secrets).toContain("dummy-maps-key");
  expect(JSON.stringify(notices)).toMatch(/own keys are left out of .env.*absent does not exist/);

  await sh(work, "rm .gitignore");
  expect(userGit(work.dir, "ls-tree", "-r", (await work.snapshot(base, [])).commit)).toBe("");
});

test("a file is never copied through a link that a commit holds", async () => {
  const outside = scratch();
  const files = { ".gitignore": "*.key\n", "conf/a.key": "a", "b.key": "b" };
  const { work, gate, base } = await workspaceOf(files, { copy: [rule("conf/a.key"), rule("b.key")] });
  await sh(work, `rm -r conf b.key; ln -s ${outside} conf; ln -s ${outside}/b b.key`);
  userGit(work.dir, "add", "--force", "conf", "b.key");
  const linked = userGit(work.dir, "commit-tree", userGit(work.dir, "write-tree"), "-p", base, "-m", "Links");
  await gate.reset(linked, work.repo);
  expect([readdirSync(outside), (await sh(gate, "cat conf/a.key b.key")).output]).toEqual([[], "ab"]);
});

test.each([
  "DATABASE_URL=postgres://app:x@db.example/app",
  'MONGO="mongodb+srv://db.example"',
  "DB_HOST=db.example",
  '{"spring": "jdbc:oracle:thin:@db.example"}',
  "Conn=Server=db.example;Database=app;",
  Buffer.from("\ufeffREDIS=redis://db.example", "utf16le"),
])("a database address needs consent: %s", (content) => {
  expect(() => copyOf(content)).toThrow("holds a database address");
  expect(copyOf(content, rule(".env.local", true))).toHaveLength(1);
});

test("lha's key is cut from a file in any encoding, and the other lines stay readable", () => {
  const text = "KEY=dummy-key-for-tests\nNAME=café\n";
  const kept = (content: Buffer) => copyOf(content)[0]?.content;
  expect(kept(Buffer.from(text, "latin1"))).toEqual(Buffer.from("NAME=café\n", "latin1"));
  expect(kept(Buffer.from(text))).toEqual(Buffer.from("NAME=café\n"));
  expect(kept(Buffer.from(`\ufeff${text}`, "utf16le"))).toEqual(Buffer.from("NAME=café\n"));
});

test("a local file, a web address and a comment are no database address", () => {
  expect(copyOf("DATABASE_URL=file:./dev.db\nAPI=https://api.example\n# postgres://old.example\n")).toHaveLength(1);
});

test.each(["../outside", "/etc/hostname", ".git/config", "."])("%s cannot be copied", (path) => {
  expect(() => copyOf("", rule(path))).toThrow(`copy: ${path} is not`);
});
