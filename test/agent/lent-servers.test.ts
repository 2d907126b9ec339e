import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { probesOfPrograms } from "../../src/operations/doctor-programs.ts";
import { readConfig } from "../../src/project/config.ts";
import { APPROVE, build, makeProject, outcomesOf, readText, SUBMIT } from "../support/cheap-project.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { withModel } from "../support/project.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";

const files = { "docs.cjs": readText(import.meta.dirname, "../support/agents/docs-server.cjs") };
const docs = {
  ...{ command: "node", args: ["docs.cjs"], env: { GREETING: "It's $HOME:" } },
  ...{ roles: ["coder", "reviewer"], tools: ["read", "write.file"] },
};

test("the named roles get a server's tools, and it runs in their sandbox", async () => {
  const diary = join(scratch({ "diary.txt": "private" }), "diary.txt");
  const { model, env } = await withModel(({ role, turn, tools }) => {
    if (!tools.includes("docs__read")) return { text: "I have no docs." };
    const calls: [string, unknown][] = [
      ["docs__read", { path: "spec.md" }],
      ["docs__read", { path: diary }],
      ["docs__write_file", { path: `by-${role}` }],
    ];
    if (role === "reviewer") return turn === 0 ? { calls } : APPROVE;
    calls.push(["spawn_subagent", { role: "explorer", task: "Look." }], ["wait_for_subagents", { ids: [] }]);
    return { calls: turn === 0 ? calls : [...build("F001"), SUBMIT] };
  });
  const dir = makeProject({ files, config: { mcp: { docs } } });
  const { exitCode, stderr } = await lhaInProcess(dir, ["code"], env).finally(model.close);

  expect(exitCode, stderr).toBe(0);
  expect(model.rejected).toEqual([]);
  const [coder, reviewer] = model.requests.filter(({ turn }) => turn === 1);
  const lent = coder?.body.tools?.filter(({ name }) => name.startsWith("docs__"));
  expect(lent?.map(({ name }) => name)).toEqual(["docs__read", "docs__write_file"]);
  expect(lent?.[0]).toMatchObject({ input_schema: { properties: { path: { type: "string" } }, required: ["path"] } });
  const seen = [
    { text: "It's $HOME: A shelf of items.\n", isError: false },
    { text: "ENOENT", isError: true },
  ];
  expect(coder?.results.slice(0, 3)).toEqual([...seen, { text: "Written.", isError: false }]);
  expect(coder?.last).toContain("I have no docs.");
  expect(reviewer?.results).toEqual([...seen, { text: "EROFS", isError: true }]);
  expect(existsSync(join(dir, "by-coder"))).toBe(true);

  const place = { dir, config: readConfig(dir), settings: scratchSettings(), notify() {} };
  expect(await probesOfPrograms([], place)[0]?.[1]()).toBe("docs lends 2 tools: docs__read, docs__write_file");
});

test("a session that has broken its server goes on without it", async () => {
  const { model, env } = await withModel(({ role }) =>
    role === "reviewer" ? APPROVE : { calls: [...build("F001"), ["bash", { command: "rm docs.cjs" }], SUBMIT] },
  );
  const dir = makeProject({ files, config: { mcp: { docs } } });
  const { exitCode, stderr } = await lhaInProcess(dir, ["code"], env).finally(model.close);
  expect(stderr).toContain("The reviewer goes on without a server");
  expect(exitCode).toBe(0);
});

test.each([
  [{ command: "no-such-server" }, /docs did not start: .*no-such-server ENOENT/],
  [{ args: ["-e", "console.error('No token'); process.exit(1)"] }, /docs did not start: .*No token/],
  [{ tools: ["raed"] }, /it has no tool "raed", only read, write.file, unlisted/],
  [{ roles: ["codr"] }, /mcp.docs is lent to "codr", which is no role/],
])("%j is refused before anything is spent", async (change, message) => {
  const { model, env } = await withModel();
  const dir = makeProject({ files, config: { mcp: { docs: { ...docs, ...change } } } });
  const { exitCode, stderr } = await lhaInProcess(dir, ["code"], env).finally(model.close);
  expect(stderr).toMatch(message);
  expect([exitCode, model.requests, outcomesOf(dir)]).toEqual([2, [], []]);
});
