import { afterAll, beforeAll, expect } from "vitest";
import type { CheckResult } from "../../src/checks/result.ts";
import { openEnvironment, type TestEnvironment } from "./environment.ts";

type Played = Pick<CheckResult, "result" | "step" | "message">;

/** One environment for all the tests of a file. */
export function sharedEnvironment() {
  const environment = {} as TestEnvironment;
  beforeAll(async () => {
    Object.assign(environment, await openEnvironment());
  });
  afterAll(() => environment.close());
  return environment;
}

export async function passes<Result extends Played>(run: Promise<Result>) {
  const result = await run;
  expect(`${result.result}: ${result.message}`).toMatch(/^pass/);
  return result;
}

export async function failsAt<Result extends Played>(step: number | undefined, reason: RegExp, run: Promise<Result>) {
  const result = await run;
  expect(result.message).toMatch(reason);
  expect([result.result, result.step]).toEqual(["fail", step]);
  return result;
}
