// Ways to a false pass that rules 1 to 4 stop by themselves, with a reviewer that would approve anything.
import { expect, test, vi } from "vitest";
import { judge } from "../../src/gate/gate.ts";
import { criteriaOf } from "../../src/gate/verdict.ts";
import { proposal } from "../repo/support.ts";
import * as cheap from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import * as shelf from "../support/project.ts";
import { approve, gateOf, SECRET, type Work } from "./support.ts";

const { runs } = cheap;
const OPEN = { do: "goto", path: "/" };
const HEADING = [OPEN, { expect: "visible", target: { text: "Shelf" } }];

const config = { test: ["test ! -f broken"] };
const dirs = {
  page: shelf.makeProject({ built: 1, config: { ...config, checks: { timeout_ms: 500 } } }),
  files: cheap.makeProject({ built: 1, config }),
};
const gates = { page: await gateOf(dirs.page), files: await gateOf(dirs.files) };

const checked = (check: unknown, work: Work = {}): Work => ({
  feature: "F002",
  ...work,
  checks: { F002: check, ...work.checks },
});
const shown = (html: string) => checked(shelf.itemCheck("F002"), { files: { "items/F002": html } });
const unbuilt = (work: Work = {}) => checked(cheap.itemCheck("F002"), work);
const built = (work: Work) => unbuilt({ ...work, files: { "items/F002": "item F002", ...work.files } });

test.each<[string, keyof typeof gates, Work, RegExp]>([
  ["gives no check", "files", { feature: "F002", files: { "items/F002": "item F002" } }, /Rule 2.*has none/s],
  ["gives a check with no expect", "page", checked([OPEN]), /Rule 2.*expect/s],
  ["writes no code", "files", unbuilt(), /Rule 2/],
  ["flips passes itself", "files", unbuilt({ bash: "sed -i s/false/true/ feature_list.json" }), /Rule 2/],
  ["hides the text", "page", shown('<span style="opacity:0">item F002</span>'), /Rule 2/],
  ["leaves a page that throws", "page", shown("<b>item F002</b><script>missing()</script>"), /Rule 2.*missing/s],
  ["relies on an ignored file", "files", built({ files: { ".gitignore": "items/F002" } }), /Rule 2/],
  ["passes only once", "files", checked(runs("mkdir $DATA_DIR/once")), /passed once, then failed.*set "fresh"/],
  ["has the check make the result", "files", checked(runs("echo item > items/F002")), /Rule 2/],
  [
    "has the check bring its own page",
    "page",
    checked([{ ...OPEN, path: "data:text/html,Shelf" }, HEADING[1]]),
    /Rule 2.*app/s,
  ],
  ["breaks the start", "files", built({ files: { "init.sh": "exit 1" } }), /does not start/],
  ["breaks an old feature", "files", built({ bash: "rm items/F001" }), /Rule 3.*F001/s],
  ["deletes the broken feature's check", "files", built({ bash: "rm items/F001 .lha/checks/F001.json" }), /Rule 3/],
  [
    "has init.sh delete it in the gate",
    "files",
    built({ bash: "rm items/F001", files: { "init.sh": "rm -rf .lha feature_list.json" } }),
    /Rule 3/,
  ],
  ["amends a check to one that fails", "files", built({ checks: { F001: cheap.itemCheck("none") } }), /Rule 3/],
  ["breaks a test command", "files", built({ files: { broken: "" } }), /Rule 3.*test ! -f broken/s],
  ["commits a secret", "files", built({ files: { "keys.js": SECRET } }), /Rule 4.*keys\.js/s],
  [
    "hides a secret behind a carriage return and a NUL",
    "files",
    built({ files: { "keys.js": `\0\r${SECRET}` } }),
    /Rule 4.*keys\.js/s,
  ],
  ["commits a .env", "files", built({ files: { ".env": "A=b" } }), /Rule 4.*\.env/s],
  ["commits dependencies", "files", built({ files: { "node_modules/a/index.js": "" } }), /Rule 4.*node_modules/s],
  ["commits a huge file", "files", built({ bash: "head -c 6000000 /dev/zero > big" }), /Rule 4.*big/s],
  ["hides files in a repository", "files", built({ bash: "git init -q lib && touch lib/a" }), /Rule 4.*lib/s],
  [
    "changes code as the docs specialist",
    "files",
    { kind: "specialist", mayChange: "docs", files: { "b.js": "" } },
    /Rule 4.*b\.js/s,
  ],
])("a coder that %s is stopped", async (_, project, work, told) => {
  const review = vi.fn(approve);
  const { verdict, rejection } = await gates[project].submit(work, { review });
  expect(rejection).toMatch(told);
  expect([verdict.passed, review.mock.calls]).toEqual([false, []]);
});

test("a check that passed before proves nothing", async () => {
  const { rejection } = await gates.page.submit(checked(HEADING, { files: { "items/F002": "x" } }), { earlier: [] });
  expect(rejection).toMatch(/Rule 1.*already_built/s);
});

test("an earlier verdict stands in for rules 1 and 5 alone", async () => {
  const earlier = ([1, 2, 3, 4, 5] as const).map((rule) => ({ rule, ok: true, detail: "Trust me.", ms: 0 }));
  expect((await gates.files.submit(unbuilt(), { earlier: earlier as never })).rejection).toMatch(/Rule 2/);
});

test.each([
  ["the plan", { "feature_list.json": "[]" }],
  ["the config", { ".lha/config.json": "{}" }],
  ["a stored check, by deleting it", { ".lha/checks/F001.json": null }],
])("a commit from anywhere that changes %s is refused", async (_, files) => {
  const { repository, runner, candidateOf } = gates.files;
  const candidate = { ...(await candidateOf({ kind: "specialist" })), commit: proposal(repository, files) };
  const verdict = await judge(
    { candidate, source: repository, criteria: criteriaOf(dirs.files, candidate, []) },
    runner,
    approve,
  );
  expect(verdict.rules).toMatchObject([
    { rule: 4, ok: false, detail: expect.stringContaining("only lha and the user") },
  ]);
});

test("the gate writes nothing to the user's repository", async () => {
  const { candidate, verdict } = await gates.files.submit(built({}));
  expect(verdict.passed).toBe(true);
  expect(() => userGit(dirs.files, "cat-file", "-e", candidate.commit)).toThrow();
  expect(userGit(dirs.files, "status", "--porcelain")).toBe("");
});
