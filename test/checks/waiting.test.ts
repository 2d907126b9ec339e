import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { StepFailure } from "../../src/checks/result.ts";
import { eventually, TimedOut, throughout, within } from "../../src/checks/waiting.ts";
import { offTheClock } from "../../src/platform/time.ts";

test("the time in which lha loads a library counts towards no limit, and towards no for_ms", async () => {
  let hasMail = false;
  const loaded = offTheClock(async () => {
    await sleep(300);
    hasMail = true;
  });
  const expectMail = (wanted: boolean) => async () => {
    if (hasMail !== wanted) throw new StepFailure("it is not so");
  };
  const options = { timeoutMs: 30, signal: new AbortController().signal, assertSound() {} };
  await Promise.all([
    expect(eventually(expectMail(true), options)).resolves.toBeUndefined(),
    expect(within(30, loaded)).resolves.toBeUndefined(),
    expect(throughout(30, expectMail(false), options)).rejects.toThrow("it held for only"),
    expect(within(30, new Promise(() => {}))).rejects.toThrow(TimedOut),
  ]);
});
