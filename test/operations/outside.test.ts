import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { BILLING, BILLING_ENV, billingServer } from "../checks/billing/project.ts";
import { APPROVE, makeProject, PLAN, SUBMIT, TEXT_SEARCH_ONLY, withModel, write } from "../support/project.ts";
import { call } from "../support/stand-in.ts";

test("a check of mail, sign-in elsewhere and the clock takes a feature through the gate", async () => {
  const server = billingServer(["TERM_MS = 30", 'TERM_MS = require("node:fs").readFileSync("term.txt", "utf8")']);
  const signUp = BILLING["sign-up by mail"].steps.slice(1, 4).map((step) => ({ ...step, as: "ann" }));
  const steps = [...signUp, ...BILLING["invoices that fall overdue"].steps];
  const config = {
    app: { start: "exec node server.mjs", env: BILLING_ENV },
    checks: { timeout_ms: 10_000 },
    memory: TEXT_SEARCH_ONLY,
  };
  const dir = makeProject({ features: 1, config, files: { "server.mjs": server, "term.txt": "999" } });
  const { model, run } = await withModel(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    if (turn === 0) return { calls: [PLAN, ["set_check", { steps }], write("term.txt", "30")] };
    return call(...SUBMIT);
  });
  const { exitCode, stderr } = await run(dir, "code").finally(model.close);
  expect(exitCode, stderr).toBe(0);
  expect(readRecords(dir).map(({ outcome }) => outcome)).toEqual(["passed"]);
}, 900_000);
