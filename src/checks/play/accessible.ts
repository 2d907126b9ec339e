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

/** With no target, the page and its frames of the same origin. Those of other origins are not the app's to mend. */
export async function expectAccessible(step: Expect<"accessible">, tab: Tab): Promise<void> {
  // Text that is still fading in would pass for text with too little contrast.
  await tab.call("restAnimations");
  const page = await tab.page();
  const parts = step.target
    ? [await page.locate(step.target)]
    : [page, ...(await page.inner("same"))].map((frame) => ({ frame, target: undefined }));
  const findings: string[] = [];
  for (const { frame, target } of parts) findings.push(...(await audit(frame, target)));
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
