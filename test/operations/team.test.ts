import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import * as shelf from "../support/cheap-project.ts";
import { writeFiles } from "../support/scratch.ts";
import { call, type StandInReply } from "../support/stand-in.ts";
import { scripted } from "./support.ts";

const { APPROVE, build, feature, honest, itemCheck, makeProject, planOf, readText, SUBMIT, write } = shelf;
const roleOf = (brief: string) => /this project's (\w+) specialist/.exec(brief)?.[1] ?? "";

test("scheduled specialists each keep to what they may change", async () => {
  const roles = Object.fromEntries(["tester", "qa", "cleanup", "docs", "perf"].map((role) => [role, { every: 1 }]));
  const dir = makeProject({ features: 1, config: { roles } });
  const fault = (steps: unknown) => call("add_features", { features: [{ ...feature(2), check: steps }] });
  const turns: Record<string, StandInReply[]> = {
    tester: [fault(itemCheck("F001")), fault(itemCheck("F002")), { calls: [SUBMIT] }],
    qa: [{ calls: [["add_features", { features: [feature(3)] }], SUBMIT] }],
    cleanup: [
      { calls: [write("items/F001", "tidied"), SUBMIT] },
      { calls: [write("items/F001", "item F001\n"), SUBMIT] },
    ],
    docs: [
      { calls: [write("a.js", ""), ["bash", { command: "touch b.js" }], SUBMIT] },
      { calls: [["bash", { command: "rm b.js" }], write("README.md", "A shelf."), SUBMIT] },
    ],
    perf: [{ calls: [["time_check", { feature: "F001" }], write("cache.js", ""), SUBMIT] }],
  };
  const { run, model } = await scripted((request) => turns[roleOf(request.brief)]?.[request.turn] ?? honest(request));
  const { exitCode, stderr } = await run(dir, "run", "--max-sessions", "6");
  expect(exitCode, stderr).toBe(1);
  const told = (role: string) => model.requests.find(({ brief, turn }) => roleOf(brief) === role && turn === 1)?.last;

  expect(readRecords(dir).slice(1)).toMatchObject([
    { role: "tester", outcome: "done", added: ["F002"] },
    { role: "qa", outcome: "done", added: ["F003"] },
    { role: "cleanup", outcome: "done", rejections: 1 },
    { role: "docs", outcome: "done", verdict: { approve: true } },
    { role: "perf", timing: { feature: "F001", before_ms: expect.any(Number), after_ms: expect.any(Number) } },
  ]);
  expect(told("tester")).toContain("must be seen to fail");
  expect(readText(dir, ".lha/checks/F002.json")).toContain("item F002");
  expect(planOf(dir)[1].passes).toBe(false);
  expect(told("cleanup")).toContain("Rule 3");
  expect(told("docs")).toMatch(/only documentation.*Rule 4.*b\.js/s);
  expect(model.requests.find(({ brief }) => roleOf(brief) === "qa")?.tools).not.toContain("bash");
});

test("a user's own role is a file, and a wrong one is explained", async () => {
  const role = "\uFEFF---\r\ntools: [reads, write_file, submit]\r\n---\r\nYou translate.\r\n";
  const dir = makeProject({ features: 1, built: 1, files: { ".lha/roles/translator.md": role } });
  const { run, model } = await scripted(({ role }) =>
    role === "reviewer" ? APPROVE : { calls: [write("de.txt", "Regal"), SUBMIT] },
  );
  expect((await run(dir, "team", "translator")).exitCode).toBe(0);
  expect([model.requests[0].system, readText(dir, "de.txt")]).toEqual(["You translate.", "Regal"]);

  writeFiles(dir, { ".lha/roles/translator.md": role.replace("reads", "teleport") });
  const wrong = await run(dir, "team", "translator");
  expect([wrong.exitCode, wrong.stderr]).toEqual([2, expect.stringMatching(/translator\.md.*teleport/)]);
});

test("subagents have their own tools and models, and only their conclusions come back", async () => {
  const dir = makeProject({ features: 1 });
  const [plan, check, code] = build("F001");
  const { run, model } = await scripted((request) => {
    const { role, turn, tools, results } = request;
    if (role === "other" && turn > 0) return { text: tools.includes("bash") ? "Written." : "Items are files." };
    if (role === "other") return { calls: [tools.includes("bash") ? code : ["read_file", { path: "server.js" }]] };
    if (role === "reviewer") return APPROVE;
    if (turn === 0) return { calls: [plan, check, ["spawn_subagent", { role: "explorer", task: "Where are items?" }]] };
    const ids = turn < 3 ? [JSON.parse(results.at(-1)?.text ?? "").id] : [];
    if (turn === 1) return call("spawn_subagent", { role: "executor", task: "Add the item", depends_on: ids });
    return turn === 2 ? call("wait_for_subagents", { ids }) : { calls: [SUBMIT] };
  });
  expect((await run(dir, "code")).exitCode).toBe(0);
  const [explorer, , executor] = model.requests.filter(({ role }) => role === "other");
  expect(explorer).toMatchObject({
    tools: ["read_file", "search", "symbols", "recall"],
    body: { model: "claude-haiku-5-5" },
  });
  expect(executor.brief).toContain("Items are files.");
  expect(executor.tools).not.toContain("spawn_subagent");
  expect(JSON.stringify(model.requests.findLast(({ role }) => role === "coder")?.body)).not.toContain("createServer");
  expect(readRecords(dir)[0].steps).toBe(model.requests.length);
});
