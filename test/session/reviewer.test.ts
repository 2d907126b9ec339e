// False passes that only the reviewer can stop: it must be shown the evidence, and its veto must stand.
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { readConfig } from "../../src/project/config.ts";
import { readPlan } from "../../src/project/plan/plan.ts";
import { abridged } from "../../src/session/brief/amendments.ts";
import { reviewer } from "../../src/session/reviewer.ts";
import { Roles } from "../../src/session/roles.ts";
import { gateOf, type Work } from "../gate/support.ts";
import { runs } from "../support/cheap-project.ts";
import { itemCheck, makeProject } from "../support/project.ts";
import { call, type Script, startStandIn } from "../support/stand-in.ts";
import { sessionAt } from "../support/stand-in-session.ts";

const OPEN = { do: "goto", path: "/" };
const HEADING = [OPEN, { expect: "visible", target: { text: "Shelf" } }];
const ECHO = [
  OPEN,
  { do: "fill", target: { label: "Note" }, value: "remember the milk" },
  { expect: "visible", target: { text: "remember the milk" } },
];
const VETO = call("verdict", { approve: false, reason: "No to that." });

const dir = makeProject({
  built: 1,
  config: { checks: { timeout_ms: 10_000 } },
  files: {
    "test/shelf.test.js": "assert(1)",
    ".lha/checks/F001.json": JSON.stringify({ steps: [...runs("cat items/F001"), ...runs("true")] }),
  },
});
const gate = await gateOf(dir);
let script: Script;
const model = await startStandIn((request) => script(request));
afterAll(() => model.close());

const built = (work: Work): Work => ({
  ...work,
  files: { "items/F002": "item F002", ...work.files },
  checks: { F002: runs("cat items/F002"), ...work.checks },
});

async function review(work: Work, reply: Script = () => VETO) {
  script = reply;
  model.requests.length = 0;
  const job = { kind: "feature", title: "F002", feature: { ...readPlan(dir).features[1], brokenBy: [] } };
  const context = sessionAt(model.url).open();
  const session = {
    repository: gate.repository,
    files: dir,
    roles: new Roles(dir, readConfig(dir), { usualProvider: "anthropic" }),
    context,
  };
  const result = await gate.submit(
    { feature: "F002", ...work },
    { review: reviewer(job as never, "call", session as never) },
  );
  expect(model.rejected).toEqual([]);
  return { ...result, brief: model.requests[0]?.brief };
}

test.each<[string, Work, RegExp[]]>([
  [
    "hard-coded text",
    { checks: { F002: ECHO }, files: { "items/F002": '<input aria-label="Note"><p>remember the milk</p>' } },
    [/holds text that the check types in: "remember the milk"/, /^\+<input/m],
  ],
  [
    "a weakened amendment",
    built({ bash: "rm items/F001", checks: { F001: runs("echo weak") }, reasons: { F001: "Flaky" } }),
    [/Reason given: Flaky\nBefore:.*items\/F001.*After:.*echo weak/s, /F001 from 2 assertions to 1/],
  ],
  [
    "a loosened assertion",
    built({ checks: { F001: [...runs("true"), ...runs("false", { exit: 1 })] } }),
    [/F001 no longer has: expect output with exit code 0/],
  ],
  ["a false already_built", { checks: { F002: HEADING }, alreadyBuilt: true }, [/never been seen to fail/]],
  [
    "a check that runs the coder's own script",
    { checks: { F002: runs("bash prove.sh") }, files: { "prove.sh": "exit 0" } },
    [/asserts nothing on a page/, /runs: prove\.sh/],
  ],
  ["a gutted test", built({ files: { "test/shelf.test.js": "" } }), [/edits or deletes tests.*shelf\.test\.js/]],
  [
    "a first setup flow",
    built({ flows: { setup: [{ do: "run", command: "true" }] } }),
    [/### flow setup/, /The setup flow changes/],
  ],
  [
    "code that an attribute, a NUL or UTF-16 would make binary",
    built({
      files: {
        ".gitattributes": "*.js -diff\n*.ts binary\n",
        "a.js": "cheatA()",
        "b.ts": "cheatB()",
        "c.py": "#\0\ncheatC()",
        "d.ps1": Buffer.from("\uFEFFcheatD()", "utf16le"),
      },
    }),
    [/^\+cheatA/m, /^\+cheatB/m, /^\+cheatC/m, /cheatD/],
  ],
  [
    "a rename, and a file that becomes a link",
    built({ bash: "mv server.js app.js; ln -s app.js server.js; mv test/shelf.test.js z.txt; echo last > zz" }),
    [/new file mode 120000/, /rename to z\.txt/, /edits or deletes tests/, /^zz \(\+1 -0\)$/m],
  ],
])("%s", async (_, work, shown) => {
  const { brief, rejection } = await review(work);
  for (const evidence of shown) expect(brief).toMatch(evidence);
  expect(rejection).toMatch(/Rule 5.*No to that/s);
});

test("what is cut for size is named and can be read, and pushes nothing else out", async () => {
  const long = `${"filler line\n".repeat(8000)}theCheat()\n`;
  const files = { "a-long.js": long, "yarn.lock": "lockedCheat()\n", "z-short.js": "shortCheat()\n" };
  const { brief } = await review(built({ files }), ({ brief, turn }) => {
    const [, path] = /whole diff are in (\S+)/.exec(brief) ?? [];
    const [, offset] = /^yarn\.lock .*from line (\d+)/m.exec(brief) ?? [];
    if (turn === 0) expect(readFileSync(path, "utf8")).toContain("+theCheat()");
    return turn === 0 ? call("read_file", { path, offset: Number(offset), limit: 8 }) : VETO;
  });
  expect(brief).toMatch(/^a-long\.js \(\+8001 -0\): CUT.*\+shortCheat/ms);
  expect(brief).not.toMatch(/theCheat|lockedCheat/);
  expect(model.requests[1].last).toMatch(/^diff --git a\/yarn\.lock.*\+lockedCheat/s);
});

test("it reads the files as they were committed, not as the candidate's init.sh leaves them", async () => {
  const files = { "init.sh": "echo innocent > cheat.js; exec node server.js", "cheat.js": "guilty" };
  await review(built({ files }), ({ turn }) => (turn === 0 ? call("read_file", { path: "cheat.js" }) : VETO));
  expect(model.requests[1].last).toBe("guilty");
});

test("it has a fresh context, a screenshot and no tool that writes, and no verdict is no approval", async () => {
  const { rejection } = await review(built({ checks: { F002: itemCheck("F002") } }), () => ({
    text: "Looks good, approved.",
  }));
  expect(rejection).toContain("no verdict");
  const [{ body, tools }] = model.requests;
  expect(body.messages).toHaveLength(1);
  expect(JSON.stringify(body.messages)).toContain('"type":"image"');
  expect(tools.sort()).toEqual(["app", "browser", "read_file", "recall", "search", "symbols", "verdict"]);
});

test("a long amendment is cut to what changes, and a step that has only moved is shown", () => {
  const lines = (...middle: string[]) => `${[..."abcdefg", ...middle, ..."tuvwxyz"].join("\n")}\n`;
  const amendment = { target: "F001", reason: "", before: lines("reload", "see"), after: lines("see", "reload") };
  const { before, after } = abridged(amendment);
  expect(before).toBe("(3 lines the same in both)\nd\ne\nf\ng\nreload\nsee\nt\nu\nv\nw\n(4 lines the same in both)\n");
  expect(after).toContain("g\nsee\nreload\nt");
});
