// Honest work always has a way through.
import { expect, test, vi } from "vitest";
import { candidateSchema } from "../../src/gate/candidate.ts";
import { verdictSchema } from "../../src/gate/verdict.ts";
import * as cheap from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import * as shelf from "../support/project.ts";
import { approve, gateOf } from "./support.ts";

const viaJson = (value: unknown) => JSON.parse(JSON.stringify(value));

test("sign-in added after a dozen checks changes one flow, and the candidate and its verdict survive JSON", async () => {
  const dir = shelf.makeProject({ features: 13, built: 12, config: { checks: { timeout_ms: 10_000 } } });
  const form = `'<button onclick="document.cookie=\\'in=1\\';location.reload()">Sign in</button>'`;
  const signIn = [
    { do: "goto", path: "/" },
    { do: "click", target: { role: "button", name: "Sign in" } },
    { expect: "visible", target: { text: "Shelf" } },
  ];
  const { candidate, verdict, rejection } = await (await gateOf(dir)).submit({
    feature: "F013",
    files: { "server.js": shelf.SERVER.replace("end(page())", `end(request.headers.cookie ? page() : ${form})`) },
    checks: { F013: { setup: false, steps: signIn } },
    flows: { setup: signIn },
    reasons: { "flow setup": "Every page needs sign-in" },
  });
  expect(verdict, rejection).toMatchObject({
    complete: true,
    amendments: [{ target: "flow setup", reason: "Every page needs sign-in" }],
  });
  expect(verdict.rules.map(({ rule }) => rule)).toEqual([4, 1, 2, 3, 5]);
  expect(verdict.rules[2].screenshots).toHaveLength(1);
  expect([candidateSchema.parse(viaJson(candidate)), verdictSchema.parse(viaJson(verdict))]).toEqual([
    candidate,
    verdict,
  ]);
});

test("a check that needs an empty app gets one by asking, and an edited init.sh is judged with its run bit", async () => {
  const { submit, workspace } = await gateOf(cheap.makeProject());
  const check = { fresh: true, steps: cheap.runs("test -f ready && mkdir $DATA_DIR/first") };
  const { candidate, verdict } = await submit(
    { feature: "F001", files: { "init.sh": "touch ready" }, checks: { F001: check } },
    { earlier: [] },
  );
  expect(verdict.passed).toBe(true);
  expect(userGit(workspace.work.dir, "ls-tree", candidate.commit, "init.sh")).toMatch(/^100755/);
});

test("a check that moves the clock does not meet its own data from another time", async () => {
  const { submit } = await gateOf(cheap.makeProject());
  const steps = [{ do: "clock", set: "2031-01-01" }, ...cheap.runs("test -f ready && mkdir $DATA_DIR/$(date +%Y)")];
  const work = { feature: "F001", files: { ready: "" }, checks: { F001: { steps } } };
  expect((await submit(work, { earlier: [] })).verdict.passed).toBe(true);
});

test('with "exceptions", the reviewer is called only for what is unusual', async () => {
  const { submit } = await gateOf(cheap.makeProject({ built: 1, config: { reviewer: "exceptions" } }));
  const plain = { feature: "F002", files: { "items/F002": "item F002" }, checks: { F002: cheap.itemCheck("F002") } };
  const review = vi.fn(approve);
  expect((await submit(plain, { review })).verdict.passed).toBe(true);
  expect(review).not.toHaveBeenCalled();
  await submit({ ...plain, alreadyBuilt: true }, { review });
  expect(review).toHaveBeenCalledOnce();
});
