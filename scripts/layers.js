// Fails when a folder of src/ imports from one above it, or prints or exits where it should not.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";

const layers = `cli index.ts evals views operations fleet scheduler landing session gate repo tools checks agent model
  model-server memory project workspace trace platform`.split(/\s+/);
const src = join(import.meta.dirname, "..", "src");
const faults = [];

for (const file of readdirSync(src, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
  const layer = file.split(sep)[0];
  const text = readFileSync(join(src, file), "utf8");
  if (!layers.includes(layer)) faults.push(`src/${file} is in no known layer`);
  for (const [, specifier] of text.matchAll(/(?:from |import\(|import )"(\.[^"]*)"/g)) {
    const target = join(dirname(file), specifier).split(sep)[0];
    if (layers.indexOf(target) < layers.indexOf(layer)) faults.push(`src/${file} imports upwards: ${specifier}`);
  }
  // The public API takes the environment from the process unless its caller gives one.
  if (layer !== "cli" && layer !== "index.ts" && /\bprocess\.(env|exit|exitCode)\b/.test(text)) {
    faults.push(`src/${file} reads the environment or sets the exit code, which only cli/ may do`);
  }
  if (layer !== "cli" && layer !== "views" && /\bprocess\.std(out|err)\b/.test(text)) {
    faults.push(`src/${file} prints, which only cli/ and views/ may do`);
  }
}

console.log(faults.length === 0 ? "Imports follow the layers." : faults.join("\n"));
process.exitCode = faults.length === 0 ? 0 : 1;
