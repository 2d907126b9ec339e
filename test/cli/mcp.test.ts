import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { APPROVE, itemCheck, makeProject, passesOf, readText, runs } from "../support/cheap-project.ts";
import { BIN, commitAll, lha, userGit } from "../support/lha.ts";
import { withModel } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { call, type Script } from "../support/stand-in.ts";

async function serve(dir: string, script: Script, ...flags: string[]) {
  const { model, env } = await withModel(script);
  const client = new Client({ name: "editor", version: "1" });
  const args = [BIN, "-C", dir, "mcp", ...flags];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: env as Record<string, string> }),
  );
  onTestFinished(async () => {
    await Promise.all([client.close(), model.close()]);
    expect(model.rejected).toEqual([]);
  });
  const use = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, undefined, { timeout: 200_000 });
    return `${isError ? "error: " : ""}${(content as { text: string }[])[0]?.text}`;
  };
  return { client, model, use };
}

function commit(dir: string, files: Record<string, string>) {
  writeFiles(dir, files);
  return commitAll(dir);
}

test("work that a person commits earns its pass by the gate's rules", async () => {
  const dir = makeProject({ features: 3, built: 1 });
  const verdicts = [call("verdict", { approve: true, reason: "In doubt.", check: runs("test -f label") }), APPROVE];
  const { client, model, use } = await serve(dir, () => verdicts.shift() ?? APPROVE);
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(["status", "next_job", "check_language", "check", "submit", "recall"]);
  expect(JSON.parse(await use("status"))).toMatchObject({ total: 3, next: "F002" });
  expect(await use("check_language")).toContain("expect");

  const job = await use("next_job");
  const since = /feature "F002" and since "(\w+)"/.exec(job)?.[1];
  expect(job).toContain("See item F002");
  const check = { steps: itemCheck("F002") };
  const submit = (more = {}) => use("submit", { feature: "F002", since, summary: "By hand.", check, ...more });
  expect(await use("check", { feature: "F002", check })).toMatch(/^error: /);
  writeFiles(dir, { "items/F002": "item F002" });
  expect(await use("check", { feature: "F002", check })).toBe("The check of F002 passes.");
  expect(await submit()).toMatch(/^error: Rejected. Rule 2 .*Uncommitted: items\/F002/s);

  const broken = commit(dir, { "items/F001": "gone" });
  expect(await submit({ check: { steps: runs("true") } })).toMatch(/^error: Rejected. Rule 1 /);
  expect(await submit()).toMatch(/^error: Rejected. Rule 3 .*F001/s);
  expect(await submit({ check: { steps: [{ do: "fly" }] } })).toMatch(/^error: .*fly/s);
  expect(await submit({ since: "nowhere" })).toContain("is no commit of this branch");
  expect(userGit(dir, "rev-parse", "HEAD")).toBe(broken);
  expect(model.requests).toEqual([]);

  // A check that is bent to fit goes before the reviewer, whose own steps then bind.
  commit(dir, { ".lha/checks/F001.json": JSON.stringify({ steps: runs("cat items/F001") }) });
  expect(await submit()).toMatch(/^error: Rejected. Rule 5 /);
  expect(model.requests[0]?.brief).toMatch(/F001.*No reason was given.*\+item F002/s);
  expect(await submit()).toMatch(/^error: Rejected. Rule 2 .*reviewer's check 1/s);

  const theirs = commit(dir, { label: "x" });
  expect(await submit({ lessons: ["Shelves need a label."] })).toMatch(/^F002 passes/);
  expect(passesOf(dir)).toEqual([true, true, false]);
  expect(model.requests).toHaveLength(2);
  expect(readText(dir, ".lha/checks/F002.json")).toContain("test -f label");
  expect(userGit(dir, "rev-parse", "HEAD^")).toBe(theirs);
  expect(userGit(dir, "status", "--porcelain")).toBe("");
  expect(readRecords(dir).map(({ outcome, steps }) => [outcome, steps])).toEqual([
    ["interrupted", 1],
    ["passed", 1],
  ]);

  expect(await submit()).toContain("F002 passes already");
  expect(await submit({ feature: "F003" })).toContain("F002 has passed after that commit");
  expect(await use("recall", { query: "label" })).toContain("Shelves need a label.");
  expect(JSON.parse(await use("status"))).toMatchObject({ passing: 2, next: "F003", unfinished: [] });

  commit(dir, { "items/F002": "gone" });
  expect(await use("next_job")).toMatch(/Repair this feature\nF002.*nothing to submit/s);

  await lha(dir, ["feature", "change", "F002", "in red"]);
  expect(await use("next_job")).toMatch(/wants this changed.*in red/);
  // From there, the old check would fail at first and so seem to prove the change.
  commit(dir, { "items/F002": "item F002" });
  expect(await submit()).toContain("F002 has passed after that commit");
  expect((await lha(dir, ["feature", "undo", "F002"])).stdout).toContain("Its code stays");
});

test("a later since does not excuse what the work broke", async () => {
  const dir = makeProject({ features: 2, built: 1 });
  const { use } = await serve(dir, () => APPROVE);
  const since = commit(dir, { "items/F001": "gone", "items/F002": "item F002" });
  const work = { feature: "F002", since, summary: "", check: { steps: itemCheck("F002") }, already_built: true };
  expect([await use("submit", work), passesOf(dir)]).toEqual([
    expect.stringContaining("F001 is broken"),
    [true, false],
  ]);
});

test("the budget binds its reviewer", async () => {
  const dir = makeProject({ features: 1 });
  const veto = call("verdict", { approve: false, reason: "It is canned." });
  const { model, use } = await serve(dir, () => veto, "--budget", "0.000001");
  commit(dir, { "items/F001": "item F001" });
  const since = userGit(dir, "rev-parse", "HEAD^");
  const submit = () => use("submit", { feature: "F001", since, summary: "", check: { steps: itemCheck("F001") } });
  expect(await submit()).toContain("It is canned.");
  expect(await submit()).toMatch(/^error: .*budget/);
  expect([model.requests.length, passesOf(dir)]).toEqual([1, [false]]);
});

test("it ends with its input, and needs a project", async () => {
  expect(await lha(makeProject(), ["mcp"])).toMatchObject({ exitCode: 0, stdout: "" });
  expect((await lha(scratch(), ["mcp"])).exitCode).toBe(2);
});
