// Bundles src/ into dist/: a small entry, a chunk for each command, the public API with its types, and `status` once
// more as precompiled scripts.
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

// Every command, or every session, needs these, and Node loads one file much faster than a package of a hundred.
const inlined = [
  ...["@exodus/bytes", "commander", "dotenv", "jsonc-parser", "picocolors", "zod"],
  ...[
    "@anthropic-ai/sdk",
    "@huggingface/tokenizers",
    "@jscpd/core",
    "@jscpd/tokenizer",
    "@zilliz/milvus2-sdk-node",
    "execa",
    "fast-png",
    "log-update",
    "minisearch",
    "p-limit",
    "puppeteer-core",
    "simple-git",
    "stemmer",
    "string-width",
    "yaml",
  ],
];
const workers = readdirSync(join(root, "src"), { recursive: true }).filter((file) => file.endsWith(".worker.ts"));
const scripts = ["src/cli/quick-status.ts", "src/operations/status-facts.ts"];

const parts = [
  buildEntry(),
  buildCommands(),
  ...scripts.map(buildScript),
  buildPageScript("main.ts", "page"),
  buildPageScript("shims/main.ts", "shims", "shims"),
  // Temporal bundles this again, with its own runtime.
  bundle({ entryPoints: ["src/fleet/workflows.ts"], external: ["@temporalio/*"] }),
  writeTypes(),
];
const bundles = await Promise.all(parts).catch((error) => {
  console.error(error.stdout || error.message);
  process.exit(1);
});
// `lha export` hands out the comparisons of checks as they are written.
install([
  ...bundles.flat(),
  { path: join(dist, "compare.txt"), contents: readFileSync(join(root, "src/checks/compare.ts")) },
]);

function buildEntry() {
  const options = {
    entryPoints: ["src/cli/main.ts"],
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    define: { "import.meta.dirname": "__dirname" },
  };
  return bundle(options, ({ onResolve }) => {
    onResolve({ filter: /^\.\/program\.ts$/ }, () => ({ path: "./program.js", external: true }));
  });
}

function buildCommands() {
  return bundle({
    entryPoints: ["cli/program.ts", "index.ts", ...workers].map((file) => ({
      in: `src/${file}`,
      out: basename(file, ".ts"),
    })),
    splitting: true,
    banner: {
      js: 'import { createRequire as _require } from "node:module"; const require = _require(import.meta.url);',
    },
  });
}

/** tsc writes them itself, so none is left for `install`. */
async function writeTypes() {
  const flags = ["--noEmit", "false", "--noCheck", "--declaration", "--emitDeclarationOnly", "--rootDir", "."];
  rmSync(join(dist, "types"), { recursive: true, force: true });
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  await promisify(execFile)(process.execPath, [tsc, ...flags, "--outDir", "dist/types"], { cwd: root });
  return [];
}

/** What the check runner puts into each page. */
function buildPageScript(file, out, globalName) {
  const entryPoints = [{ in: `src/checks/page/${file}`, out }];
  return bundle({ entryPoints, globalName, format: "iife", platform: "browser", target: "esnext", minify: true });
}

/** What src/cli/main.ts loads for `status`. */
async function buildScript(entry) {
  const name = basename(entry, ".ts");
  const options = {
    entryPoints: [entry],
    format: "iife",
    globalName: "program",
    define: { "import.meta.dirname": "folder" },
    banner: { js: '(function (require, folder) { "use strict";' },
    footer: { js: "return program; })" },
  };
  const [{ text }] = await bundle(options, ({ onResolve }) => {
    // A file or a package of which nothing is used is left out, with the schemas that it would build as it loads.
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  });
  // Left to itself, V8 compiles a function at its first call, and so would save none of them.
  setFlagsFromString("--no-lazy");
  const script = new Script(text, { filename: `${name}.script` });
  setFlagsFromString("--lazy");
  return [
    { path: join(dist, `${name}.script`), contents: text },
    { path: join(dist, `${name}.bytecode`), contents: script.createCachedData() },
  ];
}

async function bundle(options, setup = () => {}) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    outdir: dist,
    write: false,
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20",
    // V8 checks a literal as it parses a file, and one for all emoji takes tens of milliseconds.
    supported: { "regexp-set-notation": false },
    mainFields: ["module", "main"],
    external: Object.keys(manifest.dependencies).filter((name) => !inlined.includes(name)),
    plugins: [
      { name: "sources", setup: adaptSources },
      { name: "shake-milvus", setup: shakeMilvus },
      { name: "own", setup },
    ],
    logLevel: "warning",
    ...options,
  });
  return outputFiles;
}

function adaptSources({ onLoad }) {
  onLoad({ filter: /\.ts$/ }, ({ path }) => ({
    contents: readFileSync(path, "utf8")
      // Imported as `{ z }`, zod is one object and all of it is bundled, with its messages in dozens of languages.
      .replace('import { z } from "zod"', 'import * as z from "zod"')
      // esbuild inlines only what the global `require` names, and still runs it no sooner than the call.
      .replace("const require = createRequire(import.meta.url);", ""),
    loader: "ts",
  }));
}

/** The SDK's writer of bulk files, which lha does not use, would load a Parquet library and a client for S3. */
function shakeMilvus({ onLoad }) {
  onLoad({ filter: /milvus2-sdk-node.dist.milvus.bulkwriter.index\.js$/ }, () => ({ contents: "" }));
}

/** A build that fails leaves the last one in place, and an lha that starts meanwhile never sees half a file. */
function install(files) {
  mkdirSync(dist, { recursive: true });
  for (const { path, contents } of files) {
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
  const current = new Set(files.map(({ path }) => basename(path)));
  for (const file of readdirSync(dist)) {
    if (/\.(js|script|bytecode)$/.test(file) && !current.has(file)) rmSync(join(dist, file));
  }
}
