import { describe, expect, test } from "vitest";
import { runCheck } from "../../src/checks/run-check.ts";
import { checkOf } from "./environment.ts";
import { SCENES, stepsOfScene } from "./scenes.ts";
import { passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();

describe.each(Object.entries(SCENES))("%s", (_, scene) => {
  test("passes on a sound page", async () => {
    await passes(environment.run(stepsOfScene(scene, environment.page)));
  });

  test.each(scene.faults)("fails, and says what it met, with %j changed to %j", async (...fault) => {
    const check = checkOf(stepsOfScene(scene, environment.page, fault));
    const failure = expect.objectContaining({ result: "fail", message: expect.stringMatching(fault[2]) });
    // A failure waits out its time, so that is short unless the machine is too busy for the steps before it.
    const hasty = await runCheck("F001", check, { ...environment, timeoutMs: 300 });
    expect(fault[2].test(hasty.message) ? hasty : await runCheck("F001", check, environment)).toEqual(failure);
  });
});
