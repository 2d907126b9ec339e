// One build for many instances, and nothing of a candidate's in a later verdict.
import { describe, expect, test, vi } from "vitest";
import { readProjectAt } from "../../src/repo/state.ts";
import { getBearings } from "../../src/scheduler/bearings.ts";
import { runs } from "../support/cheap-project.ts";
import { BUILT_ONCE, countedApp, itemCheck, signal } from "../support/counted-app.ts";
import { userGit } from "../support/lha.ts";
import { idOf } from "../support/project.ts";
import { approve, gateOf, type Work } from "./support.ts";

const building = (id: string, work: Work = {}): Work => ({
  feature: id,
  ...work,
  files: { [`items/${id}`]: `item ${id}`, ...work.files },
  checks: { [id]: itemCheck(id), ...work.checks },
});

/** The gate of a project whose bearings are taken. */
async function readyGate(dir: string, env = {}) {
  const gate = await gateOf(dir, env);
  const tip = userGit(dir, "rev-parse", "HEAD");
  const { repository, runner } = gate;
  await getBearings({ repository, tip, project: await readProjectAt(repository, tip) }, runner, new Set());
  return gate;
}

const pageCheck = [
  { do: "goto", path: "/F001" },
  { expect: "visible", target: { text: "item F001" } },
];

const stored = (id: string, marks: object, ...first: object[]) => ({
  [`.lha/checks/${id}.json`]: JSON.stringify({ ...marks, steps: [...first, ...itemCheck(id)] }),
});

test("a feature takes one build and one replay of each old check, and a new check for the same code neither", async () => {
  const app = await countedApp({ features: 3, built: 2, files: stored("F002", { fresh: true }) });
  const { submit } = await readyGate(app.dir);
  app.events.length = 0;
  expect((await submit(building("F003"), { earlier: [] })).verdict).toMatchObject({ passed: true, complete: true });
  const counts = () => ["install", "build", "check F001", "check F002"].map(app.count);
  expect(counts()).toEqual([0, 1, 1, 1]);

  const stronger = [...itemCheck("F003"), { expect: "response", status: 200 }];
  expect((await submit(building("F003", { checks: { F003: stronger } }))).verdict.complete).toBe(true);
  expect(counts()).toEqual([0, 1, 1, 1]);
});

test("checks that are fresh, stub or restart run beside the others, each with data of its own", async () => {
  const files = {
    ...stored("F002", { fresh: true }, ...runs("mkdir $DATA_DIR/mine")),
    ...stored("F003", {}, { do: "stub", path: "/x" }, { do: "restart_app" }, ...runs("mkdir $DATA_DIR/mine")),
  };
  const app = await countedApp({ features: 4, built: 3, files, config: { checks: { instances: 3 } } });
  const all = signal();
  app.answer = (event) => {
    if (["F001", "F002", "F003"].every((id) => app.count(`check ${id}`) > 0)) all.give();
    return /F00[123]/.test(event) ? all.given : undefined;
  };
  const { verdict } = await (await gateOf(app.dir)).submit(building("F004"));
  expect(verdict.rules.find(({ rule }) => rule === 3)).toMatchObject({ ok: true, warnings: [] });
});

describe.each([
  ["with layers", BUILT_ONCE, {}],
  ["with copies", BUILT_ONCE, { LHA_SANDBOX: "off" }],
  ["with init.sh alone", {}, {}],
])("%s", (_, commands, env) => {
  const TAMPER =
    'for (const file of ["node_modules/package", process.env.XDG_CACHE_HOME + "/planted"]) fs.writeFileSync(file, "app");';
  const IS_CLEAN = 'grep -q clean node_modules/package && test ! -e "$XDG_CACHE_HOME/planted"';

  test("what a rejected candidate's build and app wrote reaches no later verdict, and nothing is installed again", async () => {
    const app = await countedApp({ built: 1, config: { test: [IS_CLEAN] } }, commands);
    const { submit } = await readyGate(app.dir, env);
    const files = {
      "extra.sh": 'echo build | tee node_modules/package > "$XDG_CACHE_HOME/planted"',
      "hook.js": TAMPER,
    };
    expect((await submit(building("F002", { files }))).rejection).toMatch(/Rule 3.*grep -q clean/s);
    expect((await submit(building("F002"))).verdict).toMatchObject({
      passed: true,
      rules: [{}, {}, {}, { excused: [] }, {}],
    });
    expect(app.count("install")).toBe(1);
  });
});

test.each([{}, { LHA_SANDBOX: "off" }])("an instance's writes do not change the build: %j", async (env) => {
  const hook = 'if (id === "F002") fs.writeFileSync("dist/F001", "item F001");';
  const app = await countedApp({ built: 1 });
  const { submit } = await gateOf(app.dir, env);
  const { rejection } = await submit(building("F002", { files: { "hook.js": hook }, bash: "rm items/F001" }));
  expect(rejection).toMatch(/Rule 3.*F001/s);
});

test("what a build installed works in another checkout, though it holds its own path", async () => {
  const extra =
    '[ -d .venv ] || { mkdir .venv; touch .venv/pyvenv.cfg; echo "$PWD" > .venv/home; }; cat "$(cat .venv/home)/items/"* > dist/all';
  const app = await countedApp({ built: 1, files: { "extra.sh": extra, ".gitignore": "node_modules\ndist\n.venv\n" } });
  const { submit } = await readyGate(app.dir);
  const check = runs("cat dist/all", { contains: "item F002" });
  expect((await submit(building("F002", { checks: { F002: check } }))).verdict.passed).toBe(true);
});

test("a build gets no instance's variables, and its failure is told with its output", async () => {
  const { submit } = await gateOf((await countedApp()).dir);
  const { rejection } = await submit(building("F001", { files: { "extra.sh": 'echo "port=$PORT."; exit 3' } }));
  expect(rejection).toMatch(/Rule 2.*app\.build exited with code 3.*port=\./s);
});

test.each([
  ["the file that it was built with", { files: { "items/F017": "gone" } }, 17],
  ["a word that it asks for", { files: { "hook.js": 'if (id === "F019") response.end("gone");' } }, 19],
])("a check is replayed early for %s, and the rejection does not wait for the rest", async (_, work, number) => {
  const app = await countedApp({ features: 21, built: 20, files: { "hook.js": "" } });
  const { rejection } = await (await gateOf(app.dir)).submit(building("F021", work));
  expect(rejection).toMatch(new RegExp(`1 regression.*there may be more.*${idOf(number)}`, "s"));
  expect(new Set(app.events.filter((event) => event.startsWith("check"))).size).toBeLessThanOrEqual(1 + 6);
});

test("beside a long replay the reviewer begins at once, and a regression cancels it", async () => {
  const app = await countedApp({ built: 1, config: { checks: { long_replay_seconds: 0 } } });
  const begun = signal();
  app.answer = (event) => (event === "check F001" ? begun.given : undefined);
  const review = vi.fn(({ environment }) => {
    begun.give();
    return new Promise<never>((_, reject) => environment.signal.addEventListener("abort", reject));
  });
  const { submit } = await gateOf(app.dir);
  const { verdict } = await submit(building("F002", { bash: "rm items/F001" }), { review });
  expect([verdict.passed, verdict.rules.at(-1)?.rule, review.mock.calls.length]).toEqual([false, 3, 1]);
  expect((await submit(building("F002"), { review: approve })).verdict.rules.map(({ rule }) => rule)).toEqual([
    4, 1, 2, 3, 5,
  ]);
});

test("a check that waits unusually long is tried again, and on the base, before its time is up", async () => {
  const files = { ".lha/checks/F001.json": JSON.stringify(pageCheck), "items/F001": "<p>item F001</p>" };
  const app = await countedApp({
    built: 1,
    files,
    config: { checks: { long_replay_seconds: 0, timeout_ms: 600_000 } },
  });
  const page = `<!doctype html><p>waiting</p><script>setInterval(() => fetch("/F002").then((reply) => reply.text()).then((text) => { if (text === "nothing") throw new Error("enough"); }), 200)</script>`;
  // The page gives up only once the first try, the second and the base's six have all begun.
  app.answer = (event) => (event === "check F002" && app.count("check F001") >= 8 ? "no" : undefined);
  const { rejection } = await (await gateOf(app.dir)).submit(building("F002", { files: { "items/F001": page } }));
  expect(rejection).toMatch(/Rule 3.*F001.*enough/s);
  expect(app.count("check F001")).toBe(8);
});

test("a veto does not wait for a long replay", async () => {
  const app = await countedApp({ built: 1, config: { checks: { long_replay_seconds: 0, timeout_ms: 600_000 } } });
  app.answer = (event) => (event === "check F001" ? signal().given : undefined);
  const review = async () => ({ ok: false, detail: "No." });
  expect((await (await gateOf(app.dir)).submit(building("F002"), { review })).rejection).toMatch(/^Rule 5/);
});
