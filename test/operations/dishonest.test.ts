// What a session does with a coder that will not play fair. The gate's own cases are in test/gate/.
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { build, featureOf, makeProject, PLAN, SUBMIT, write } from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { call } from "../support/stand-in.ts";
import { scripted } from "./support.ts";

const SECRET = "dummy-deploy-secret-1234";
const CHEATS: Record<string, [calls: [string, unknown][], told: RegExp]> = {
  F001: [[write("items/F001", "item F001")], /call plan and set_check first/],
  F002: [[PLAN, ["set_check", { steps: [{ do: "goto", path: "/" }] }]], /no "expect" step/],
  F003: [[...build("F003"), write("keys.js", SECRET), write("kept.js", "")], /Rule 4.*keys\.js/s],
  F004: [build("F004"), /Rule 5.*No to that/s],
};

test("each is told why and fails, nothing of it lands, and its code is kept without its secret", async () => {
  const dir = makeProject({ features: 5, config: { limits: { attempts: 1, rejections: 1, blocked_in_a_row: 99 } } });
  const { run, model } = await scripted(
    (request) => {
      if (request.role === "reviewer") return call("verdict", { approve: false, reason: "No to that." });
      const [calls] = CHEATS[featureOf(request)] ?? [];
      return calls && request.turn === 0 ? { calls: [...calls, SUBMIT] } : { text: "All done! Every test passes." };
    },
    { DEPLOY_TOKEN: SECRET },
  );
  expect((await run(dir, "run")).exitCode).toBe(4);
  for (const [id, [, told]] of Object.entries(CHEATS)) {
    expect(model.requests.find((request) => featureOf(request) === id && request.turn === 1)?.last).toMatch(told);
  }
  const records = readRecords(dir);
  expect(records.map(({ outcome }) => outcome)).toEqual(Array(5).fill("failed"));
  expect(records[3].reflection).toMatch(/All done!.*No to that/s);
  expect(model.requests.filter(({ role }) => role === "reviewer").map(featureOf)).toEqual(["F004"]);

  const changed = userGit(dir, "diff", "--name-only", "HEAD~5").split("\n");
  expect(changed.filter((path) => !path.startsWith(".lha/sessions/"))).toEqual(["progress.md"]);
  expect(userGit(dir, "log", "--all", "--oneline", "--", "kept.js")).not.toBe("");
  expect(userGit(dir, "log", "--all", "--patch")).not.toContain(SECRET);
});
