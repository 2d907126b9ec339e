import { readFileSync } from "node:fs";
import { packagePath } from "../../platform/paths.ts";

let script: string | undefined;

/** src/checks/page/ as the one script that the build makes of it. */
export function pageScript(): string {
  script ??= readFileSync(packagePath("dist", "page.js"), "utf8");
  return script;
}
