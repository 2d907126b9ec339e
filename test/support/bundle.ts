import { buildSync } from "esbuild";
import { packagePath } from "../../src/platform/paths.ts";

/** A script and all that it imports as one module, which a process starts much faster than it compiles the source. */
export function bundle(script: string) {
  return buildSync({
    stdin: { contents: script, resolveDir: packagePath() },
    write: false,
    bundle: true,
    format: "esm",
    platform: "node",
    mainFields: ["module", "main"],
    define: { __filename: "import.meta.filename" },
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  }).outputFiles[0].text;
}
