import { expect, test } from "vitest";
import { checkPath, flowPath } from "../../src/project/layout.ts";
import { strengthsOf } from "../../src/views/strength.ts";
import { type Entry, feature, history, projectDir } from "../project/fixtures.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { writeFiles } from "../support/scratch.ts";

const TEXT = "<img src=x>\u001b[2J";
const strength = {
  tried: 5,
  caught: 3,
  survived: [
    { kind: "skip" as const, step: 1 },
    { kind: "put_back" as const, file: `${TEXT}.js` },
  ],
};

function project() {
  const dir = projectDir({
    features: [
      feature("A", { passes: true, steps: ["Save it", "Reload", `Share it ${TEXT}`] }),
      feature("J", { passes: true, description: `A day's work ${TEXT}` }),
    ],
    checks: ["J"],
    records: [
      { feature: "A", outcome: "passed", strength },
      { kind: "specialist", role: "tester", outcome: "done", added: ["J"], journeys: ["J"], at_end: true },
    ],
  });
  const title = (contains: string, ...covers: number[]) => ({ expect: "title", contains, covers });
  const steps = [{ do: "click", target: { text: "Save" } }, title("Saved", 1), { do: "flow", name: "again" }];
  writeFiles(dir, {
    [checkPath("A")]: JSON.stringify({ steps, reviewer_checks: [[title("<img src=x>", 2)]] }),
    [flowPath("again")]: JSON.stringify([title("Kept", 1)]),
  });
  return async (...args: string[]) => (await lhaInProcess(dir, args)).stdout;
}

test("feature show puts each step beside its proof, then the reviewer's steps and the strength", async () => {
  const shown = await project()("feature", "show", "A");
  expect(shown).toMatch(/1\. Save it\n +Proof: .*"Saved"\n +Proof: .*"Kept"\n {2}2\. Reload\n +Proof: .*<img/);
  expect(shown).toMatch(/3\. Share it .*\n +No proof/);
  expect(shown).toMatch(/Added to the check by a reviewer\n {2}1\. .*<img/);
  expect(shown).toMatch(
    /3 of 5 sabotages\.\n {2}- It passes without step 1 \(click .*"Save".*\n {2}- .*change to <img/,
  );
  expect(shown).not.toContain("\u001b");
});

test("its JSON has the same, and a check with no covers has no step marked", async () => {
  const lha = project();
  expect(JSON.parse(await lha("feature", "show", "A", "--json"))).toMatchObject({
    steps: { length: 3 },
    check: { length: 3 },
    coverage: [{ step: "Save it", proofs: { length: 2 } }, { proofs: { length: 1 } }, { proofs: [] }],
    reviewer_checks: [[expect.stringContaining("<img")]],
    strength: { ...strength, survived: strength.survived.map((one) => ({ ...one, message: expect.any(String) })) },
    journey_of: null,
  });
  const plain = { coverage: null, reviewer_checks: [], strength: null, journey_of: "s2" };
  expect(JSON.parse(await lha("feature", "show", "J", "--json"))).toMatchObject(plain);
  const shown = await lha("feature", "show", "J");
  expect(shown).toMatch(/Journey: .*lha trace s2.*Steps\n {2}1\. Try it\n\nCheck/s);
  expect(shown).not.toMatch(/Strength|reviewer/);
});

test("the report has them too, as text, and a session's journeys", async () => {
  const page = await project()("report", "--out", "-");
  const row = (id: string) => page.split('<details class="row"').find((part) => part.startsWith(` id="${id}"`));
  expect(row("feature-A")).toMatch(/Save it<ul class="proofs.*Saved.*Share it &lt;img[^<]*<span[^>]*>no proof/);
  expect(row("feature-A")).toMatch(/by a reviewer<\/h3>.*&lt;img.*Strength.*3 of 5.*without step 1 \(click/);
  expect(row("feature-J")).not.toMatch(/no proof|Strength/);
  expect(row("session-s2")).toMatch(/Journeys stored.*href="#feature-J">J<\/a> A day&#39;s work &lt;img.*was complete/);
  expect(page).not.toContain("<img src=x");
  expect(page).not.toContain("\u001b");
});

const newer = { tried: 1, caught: 1, survived: [] };
const waits: Entry = { feature: "A", outcome: "waiting", branch: "b", strength: newer };
const amendments = [{ target: "A", reason: "" }];
test.each<[string, Entry[], unknown]>([
  ["a failed attempt", [{ feature: "A", outcome: "failed", strength: newer, amendments }], strength],
  ["a repair that measured none", [{ feature: "A", outcome: "passed" }], strength],
  ["work that still waits", [waits], strength],
  ["work that has waited", [waits, { kind: "decision", feature: "A", outcome: "passed", branch: "b" }], newer],
  ["another's amendment", [{ feature: "B", outcome: "passed", amendments }], undefined],
  ["its own amendment", [{ feature: "A", outcome: "passed", amendments, strength: newer }], newer],
])("after %s, the strength is that of the stored check", (_, later, expected) => {
  expect(strengthsOf(history([{ feature: "A", outcome: "passed", strength }, ...later])).get("A")).toEqual(expected);
});
