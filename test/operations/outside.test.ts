// The steps for time, mail, other sites, pointers and touch, wherever a step can run: the browser tool, the gate and verify.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { BILLING, BILLING_ENV, billingServer } from "../checks/billing/project.ts";
import { SCENES, stepsOfScene } from "../checks/scenes.ts";
import {
  APPROVE,
  makeProject,
  outcomesOf,
  PLAN,
  SUBMIT,
  TEXT_SEARCH_ONLY,
  withModel,
  write,
} from "../support/project.ts";
import { call } from "../support/stand-in.ts";

async function takeThrough(steps: unknown[], work: [string, unknown][], app: object, files: Record<string, string>) {
  const config = { app, checks: { timeout_ms: 10_000, sabotage: false }, memory: TEXT_SEARCH_ONLY };
  const dir = makeProject({ features: 1, config, files });
  const { model, run } = await withModel(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    return turn === 0 ? { calls: [PLAN, ["set_check", { steps }], ...work, ["browser", { steps }]] } : call(...SUBMIT);
  });
  const { exitCode, stderr } = await run(dir, "code").finally(model.close);
  expect(model.requests[1].results.at(-1)?.text).toContain(`${steps.length} steps done`);
  expect(exitCode, stderr).toBe(0);
  expect(await run(dir, "verify")).toMatchObject({ exitCode: 0 });
  return outcomesOf(dir);
}

test("mail, sign-in elsewhere and the clock", async () => {
  const server = billingServer(["TERM_MS = 30", 'TERM_MS = require("node:fs").readFileSync("term.txt", "utf8")']);
  const signUp = BILLING["sign-up by mail"].steps.slice(1, 4).map((step) => ({ ...step, as: "ann" }));
  const steps = [...signUp, ...BILLING["invoices that fall overdue"].steps];
  const app = { start: "exec node server.mjs", env: BILLING_ENV };
  const files = { "server.mjs": server, "term.txt": "999" };
  expect(await takeThrough(steps, [write("term.txt", "30")], app, files)).toEqual(["passed"]);
}, 900_000);

test("pointers, keys, touch, pixels, frames, permissions and other sites", async () => {
  const { "the clock": _, ...scenes } = SCENES;
  const pages: [string, unknown][] = [];
  const page = (html: string) =>
    `/${pages.push(write(`public/${pages.length + 1}.html`, `<!doctype html>${html}`))}.html`;
  const steps = Object.values(scenes).flatMap((scene) => stepsOfScene(scene, page));
  const files = { "server.cjs": readFileSync(new URL("../checks/server.cjs", import.meta.url), "utf8") };
  expect(await takeThrough(steps, pages, { start: "exec node server.cjs" }, files)).toEqual(["passed"]);
}, 900_000);
