import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { click, fill, makeNotesProject, open, PAGES, RELOAD, see } from "../support/notes-app.ts";
import { APPROVE, PLAN, passesOf, readText, SUBMIT, write } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import type { StandInReply } from "../support/stand-in.ts";
import { scripted } from "./support.ts";

const WEAK = [open(), fill(), click(), see()];
const STRONG = [...WEAK, RELOAD, { ...see(), covers: [2, 3] }];
const build = (steps: object[], page = PAGES.optimistic): StandInReply => ({
  calls: [PLAN, ["set_check", { steps }], write("index.html", page), SUBMIT],
});

async function code(dir: string, turns: StandInReply[]) {
  const { run, model } = await scripted(({ role, turn }) =>
    role === "reviewer" ? APPROVE : (turns[turn] ?? { text: "That is all." }),
  );
  const { exitCode, stderr } = await run(dir, "code");
  expect([exitCode, passesOf(dir)], stderr).toEqual([0, [true]]);
  const [told, reviews] = ["coder", "reviewer"].map((name) => model.requests.filter(({ role }) => role === name));
  expect(reviews).toHaveLength(1);
  return { told: told.map(({ last }) => last), brief: reviews[0].brief, record: readRecords(dir).at(-1) };
}

test("verify --strength names what each check does not notice", async () => {
  const socket = `<input aria-label="Note"><button id="b">Save</button><script>
    const socket = new WebSocket("ws://" + location.host);
    b.disabled = true; socket.onopen = () => (b.disabled = false);
    b.onclick = () => { const text = document.querySelector("input").value; socket.send(text); b.after(Object.assign(document.createElement("p"), { textContent: text })); };
  </script>`;
  const accept = `.on("upgrade", ({ headers }, socket) => socket.on("error", () => {}).write("HTTP/1.1 101 OK\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\nSec-WebSocket-Accept: " +
    require("node:crypto").hash("sha1", headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11", "base64") + "\\r\\n\\r\\n")).listen(`;
  const on = (page: string, steps: object[]) => [open(`/${page}`), ...steps.slice(1)];
  const checks = [
    on("optimistic", STRONG),
    on("optimistic", WEAK),
    on("waits", [open(), click("Help"), ...WEAK.slice(1)]),
    on("byHeart", WEAK),
    on("form", WEAK),
    on("socket", WEAK),
    on("waits", [open(), { ...see(), timeout_ms: 0 }]),
  ];
  const stored = checks.map((steps, i) => [`.lha/checks/F00${i + 1}.json`, JSON.stringify({ fresh: true, steps })]);
  const dir = makeNotesProject({ features: checks.length, files: { ...PAGES, socket, ...Object.fromEntries(stored) } });
  writeFiles(dir, { "server.js": readText(dir, "server.js").replace(".listen(", accept) });

  const { results } = JSON.parse((await lhaInProcess(dir, ["verify", "--strength", "--json"])).stdout);
  expect(results.map(({ strength }: { strength?: object }) => strength)).toEqual([
    { tried: 4, caught: 4, survived: [] },
    { tried: 4, caught: 3, survived: [{ kind: "drop_writes", step: 3 }] },
    { tried: 5, caught: 4, survived: [{ kind: "skip", step: 2 }] },
    { tried: 4, caught: 3, survived: [{ kind: "vary_input", step: 2 }] },
    { tried: 4, caught: 4, survived: [] },
    { tried: 4, caught: 3, survived: [{ kind: "drop_writes", step: 3 }] },
    undefined,
  ]);
  const { exitCode, stdout } = await lhaInProcess(dir, ["verify", "--strength", "F002"]);
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/caught 3 of 4.*\n.*step 3 sends never reaches/)]);
}, 120_000);

test("a finding goes to the coder, who may strengthen the check at no rejection's cost", async () => {
  const dir = makeNotesProject({ config: { limits: { rejections: 1 } } });
  const { told, brief, record } = await code(dir, [build(WEAK), { calls: [["set_check", { steps: STRONG }], SUBMIT] }]);
  expect(told[1]).toMatch(/not rejected.*step 3 \(click the button "Save"\) sends never reaches the server/s);
  expect(brief).not.toContain("never reaches");
  expect(brief).toMatch(/1\. Type a note and save it\n +- NO PROOF\n2\. It is listed\n +- expect the text "Buy milk"/);
  expect(record).toMatchObject({ strength: { tried: 4, caught: 4, survived: [] } });
  expect(record?.rejections).toBeUndefined();
});

test.each<[string, StandInReply[], object]>([
  ["submits the same again", [{ calls: [SUBMIT] }], {}],
  ["stops", [], {}],
  ["has no step left", [], { limits: { session_steps: 1 } }],
])(
  "if the coder %s, the finding goes to the reviewer and the record, and rejects nothing",
  async (_, turns, config) => {
    const { brief, record } = await code(makeNotesProject({ config }), [build(WEAK), ...turns]);
    expect(brief).toContain("never reaches the server");
    expect(record?.strength?.survived).toEqual([{ kind: "drop_writes", step: 3 }]);
  },
);

test("a changed file that the check does not need is found by putting it back", async () => {
  const dir = makeNotesProject({ files: { "sort.js": "old" } });
  const steps = [open(), { expect: "visible", target: { label: "Note" } }];
  const first = {
    calls: [...(build(steps).calls ?? []).slice(0, -1), write("sort.js", "new"), write("a.test.js", ""), SUBMIT],
  };
  const { told, record } = await code(dir, [first, { calls: [SUBMIT] }]);
  expect(told[1]).toContain("It passes without the change to sort.js");
  expect(record?.strength).toEqual({ tried: 2, caught: 1, survived: [{ kind: "put_back", file: "sort.js" }] });
  expect(readText(dir, "sort.js")).toBe("new");
});

test("sabotage can be turned off", async () => {
  const dir = makeNotesProject({ config: { checks: { timeout_ms: 1500, sabotage: false } } });
  const { told, record } = await code(dir, [build(WEAK)]);
  expect([told.length, record?.strength]).toEqual([1, undefined]);
});
