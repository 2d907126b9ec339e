import { afterAll, beforeAll, expect } from "vitest";
import type { CheckResult } from "../../src/checks/result.ts";
import { openStage, type TestStage } from "./stage.ts";

/** One stage for all the tests of a file. */
export function sharedStage() {
  const stage = {} as TestStage;
  beforeAll(async () => {
    Object.assign(stage, await openStage());
  });
  afterAll(() => stage.close());
  return stage;
}

export async function passes(run: Promise<CheckResult>) {
  const result = await run;
  expect(`${result.result}: ${result.message}`).toMatch(/^pass/);
  return result;
}

export async function failsAt(step: number | undefined, reason: RegExp, run: Promise<CheckResult>) {
  const result = await run;
  expect(result.message).toMatch(reason);
  expect([result.result, result.step]).toEqual(["fail", step]);
  return result;
}
