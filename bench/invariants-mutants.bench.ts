// Shows that the random histories have teeth: each of four guards is cut out of a copy of lha in turn, and histories are
// played, those of `npm test` first, until one finds the harm.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { packagePath } from "../src/platform/paths.ts";
import { startPlayer, TESTED_SEEDS } from "../test/invariants/player.ts";
import { scratch } from "../test/support/scratch.ts";

const MOST_HISTORIES = 100;

const MUTANTS: { name: string; harm: RegExp; edits: [file: string, from: string, to: string][] }[] = [
  {
    name: "Waiting work is its branch's last commit, and needs no new verdict",
    harm: /^2: a pass without its proof/,
    edits: [
      [
        "landing/waiting.ts",
        "const { fork, head } = work;",
        'const { head } = work; const fork = await git(repository, ["rev-parse", head + "^"]);',
      ],
      [
        "landing/stack.ts",
        "const next = await entry.judge({",
        `await copyCommit(source, repository, rebased.commit);
        const [from, to] = [await fingerprint(repository, base), await fingerprint(repository, rebased.commit)];
        const unearned = { passed: true, rules: [], base: from, candidate: to, criteria: digestOf(criteria) };
        const next = entry.report().job.waiting ? unearned : await entry.judge({`,
      ],
    ],
  },
  {
    name: "Work lands on whatever is checked out",
    harm: /^1: work landed on another branch/,
    edits: [["repo/branch.ts", "  for (const tried =", "repository.branch = headRef(repository); for (const tried ="]],
  },
  {
    name: "The config that a session began with judges its landing",
    harm: /^1: (a test command never ran|a landing fails a test command)/,
    edits: [
      ["landing/land.ts", "criteriaOf(files,", "criteriaOf(await readFilesAt(repository, first.report().job.base),"],
    ],
  },
  {
    name: "lha's branches are deleted whatever they hold",
    harm: /^4: a person's commit on lha\/attempt/,
    edits: [["repo/refs.ts", 'return exitCode === 0 && stdout === "";', "return true;"]],
  },
];

export default async function run() {
  const seeds = new Set([...TESTED_SEEDS, ...Array.from({ length: MOST_HISTORIES }, (_, index) => index + 1)]);
  const findSeed = async ({ name, harm, edits }: (typeof MUTANTS)[number]) => {
    const player = await startPlayer(buildWith(edits));
    try {
      for (const seed of seeds) {
        const found = (await player.play(seed)).violations.find((kind) => harm.test(kind));
        if (found) return console.log(`${name}\n  seed ${seed}: ${found}`);
      }
      throw new Error(`No history found this: ${name}`);
    } finally {
      await player.close();
    }
  };
  await Promise.all(MUTANTS.map(findSeed));
}

function buildWith(edits: [string, string, string][]) {
  const root = scratch();
  for (const path of ["src", "scripts", "package.json", "tsconfig.json"])
    cpSync(packagePath(path), join(root, path), { recursive: true });
  for (const path of ["node_modules", "templates"]) symlinkSync(packagePath(path), join(root, path));
  for (const [file, from, to] of edits) {
    const text = readFileSync(join(root, "src", file), "utf8");
    if (!text.includes(from)) throw new Error(`src/${file} no longer holds: ${from}`);
    writeFileSync(join(root, "src", file), text.replace(from, to));
  }
  execaSync(process.execPath, ["scripts/build.js"], { cwd: root });
  return join(root, "dist");
}
