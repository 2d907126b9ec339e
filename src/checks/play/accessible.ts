import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { plural } from "../../platform/text.ts";
import type { Frame } from "../chromium/frame.ts";
import type { Tab } from "../chromium/tab.ts";
import { StepFailure } from "../result.ts";
import type { Expect } from "../schema.ts";
import type { Target } from "../target.ts";

const require = createRequire(import.meta.url);

const LISTED = 8;

/** The target or the page, and its frames of the same origin. Those of other origins are not the app's to mend. */
export async function expectAccessible(step: Expect<"accessible">, tab: Tab): Promise<void> {
  // Text that is still fading in would pass for text with too little contrast.
  await tab.call("restAnimations");
  const page = await tab.page();
  const { frame, target } = step.target ? await page.locate(step.target) : { frame: page, target: undefined };
  const findings = await audit(frame, target);
  for (const inner of await frame.inner("same", target)) findings.push(...(await audit(inner, undefined)));
  const listed = findings.slice(0, LISTED).map((line) => `\n  ${line}`);
  if (findings.length > 0)
    throw new StepFailure(`axe-core finds ${plural(findings.length, "fault")}:${listed.join("")}`);
}

async function audit(frame: Frame, target: Target | undefined): Promise<string[]> {
  // Asking for `axe` itself would also find an element with that id.
  if (!(await frame.evaluate('Object.hasOwn(globalThis, "axe")')).value)
    await frame.evaluate(`${readFileSync(require.resolve("axe-core/axe.min.js"), "utf8")};0`);
  return frame.call("audit", target);
}
