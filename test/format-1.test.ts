// fixtures/format-1 is a project as the first release stored it. Never regenerate it: every later release must open it whole.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scripted, statusJson } from "./operations/support.ts";
import { commitAll, userGit } from "./support/lha.ts";
import { honest, readText } from "./support/project.ts";
import { scratch } from "./support/scratch.ts";
import { sharedLite } from "./support/sessions.ts";

async function openFixture() {
  const dir = scratch();
  cpSync(join(import.meta.dirname, "fixtures/format-1"), dir, { recursive: true });
  commitAll(dir);
  return { dir, ...(await scripted(honest, await sharedLite())) };
}

test("its states, spend, checks, traces and report are read, and nothing is changed", async () => {
  const { dir, run } = await openFixture();
  const status = await statusJson(dir);
  expect(status).toMatchObject({ sessions: 5, cost_usd: 0.101519, next: "F005" });
  expect(status.features).toMatchObject([
    { state: "passing", attempts: 1 },
    { state: "passing", attempts: 2 },
    { state: "waiting", question: "Oak or pine?" },
    { state: "skipped" },
    { state: "failing" },
  ]);
  const { results } = JSON.parse((await run(dir, "verify", "--json")).stdout);
  expect(results).toMatchObject([{ result: "pass" }, { result: "pass" }]);

  const traces = readdirSync(join(dir, ".lha/local/traces"));
  expect(traces).toHaveLength(5);
  for (const id of traces) {
    const events = (await run(dir, "trace", id, "--json")).stdout.split("\n");
    expect(events).toHaveLength(readText(dir, `.lha/local/traces/${id}/trace.jsonl`).trim().split("\n").length - 1);
  }
  expect((await run(dir, "trace", "F001", "--step", "3")).stdout).toContain("Its check, which passed twice");
  expect((await run(dir, "report", "--out", "-")).stdout).toMatch(/needs a flow.*data:image|data:image.*needs a flow/s);
  expect(userGit(dir, "status", "--porcelain")).toBe("");
});

test("its notes, memory and roles are read, and work goes on", async () => {
  const { dir, run, model } = await openFixture();
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(model.requests[0].brief).toContain("Keep the page plain");
  expect((await run(dir, "memory", "search", "translated item names")).stdout).toContain("never translated");
  expect((await run(dir, "team", "nobody")).stderr).toContain("translator");
});
