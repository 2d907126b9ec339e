import { appendFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { edges } from "../checks/edges.ts";
import { SCENES, stepsOfScene } from "../checks/scenes.ts";
import { BEHAVIOURS, FAULTS, serveTodoMvc } from "../checks/todomvc.ts";
import { commitAll, lha } from "../support/lha.ts";
import { lhaVerdicts, outcomes, playwrightVerdicts, servedProject } from "../support/playwright.ts";
import { makeProject, readText } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const hasty = (steps: object[]) => [...steps.slice(0, -1), { ...steps.at(-1), timeout_ms: 500 }];

test("lha and Playwright agree on TodoMVC, as it is and with planted faults", async () => {
  const dir = servedProject({ a: [], b: [], c: [], d: [], e: [], f: [] });
  const cases = {
    a: ["persists its data"],
    b: ["respects the back button"],
    c: ["hides other controls while editing"],
    d: ["clears the input", "the input is not cleared"],
    e: ["captions the clear button", "the clear button is off screen"],
    f: ["adds items", "titles are white on white"],
  };
  for (const [id, [behaviour, fault]] of Object.entries(cases)) {
    const steps = [
      { do: "goto", path: serveTodoMvc({ app: { dir } }, "vanillajs", FAULTS[fault]) },
      ...BEHAVIOURS[behaviour],
    ];
    writeFiles(dir, { [`.lha/checks/${id}.json`]: JSON.stringify(fault ? hasty(steps) : steps) });
  }
  // Otherwise lha would take bower_components for something that is installed.
  commitAll(dir);
  const expected = { a: "pass", b: "pass", c: "pass", d: "fail", e: "fail", f: "fail" };
  expect(outcomes(await lhaVerdicts(dir))).toEqual(expected);
  expect(outcomes(await playwrightVerdicts(dir, "--retries=0"))).toEqual(expected);
}, 900_000);

test("every other kind of step runs there, or fails loudly and is listed", async () => {
  const files: Record<string, string> = {
    ".lha/flows/post note.json": JSON.stringify([
      { do: "request", path: "/notes", body: "{{user}} {{round}} `$\u007bx}` \\{{a}}" },
    ]),
  };
  const page = (html: string) => {
    const path = `/page-${Object.keys(files).length}.html`;
    files[`public${path}`] = `<!doctype html>${html}`;
    return path;
  };
  const form =
    page(`<select aria-label="Size"><option>S<option value="l">Large</select><input type="file" hidden id="file"
    onchange="this.files[0].text().then((text) => { document.title = prompt(text) })"><a href="/export">Export</a>
    <p role="alert">Oh no</p><div style="height:3000px"></div>`);
  const scene = (name: string) => stepsOfScene(SCENES[name], page);
  const { wrongFrame: _, ...details } = await edges(page);
  const checks = {
    ...details,
    pointer: scene("modifiers, places and the wheel"),
    canvas: scene("a drawing on a canvas"),
    drag: scene("the middle of a drag"),
    typing: scene("typing key by key"),
    axe: scene("accessibility"),
    frame: scene("a frame of another site"),
    checkout: scene("a hosted checkout"),
    place: scene("a place, a time zone and a language"),
    form: [
      { do: "goto", path: form },
      { do: "select", target: { label: "Size" }, value: "Large" },
      { expect: "value", target: { label: "Size" }, equals: "l" },
      { do: "dialog", value: "{{unique}}" },
      { do: "upload", target: { css: "#file" }, name: "a.txt", content: "Name?" },
      { expect: "dialog", equals: "Name?" },
      { expect: "title", matches: "^{{unique}}$" },
      { do: "click", target: { role: "link", name: "export" } },
      { expect: "download", name: "notes.csv", contains: "1,2" },
      { expect: "visible", target: { role: "alert", name: "Oh no" }, for_ms: 50 },
      { do: "scroll", to: 500 },
      { expect: "box", target: { css: "html" }, name: "scroll_top", equals: 500 },
    ],
    server: [
      { do: "flow", name: "post note", times: 2, as: "new" },
      { do: "restart_app" },
      { do: "request", path: "/notes" },
      { expect: "response", status: 200, field: "notes.-1", equals: "new 2 `$\u007bx}` \\{{a}}" },
      { do: "run", command: "tail -n 1 $DATA_DIR/notes" },
      { expect: "output", exit: 0, pick: "\\d", save: "last-round" },
      { do: "stub", path: "/v1/chat", chunks: ["Hel", "lo"] },
      { do: "request", path: "/ask", json: { round: "{{last-round}}" } },
      { expect: "response", equals: "Hello" },
      { expect: "received", path: "/v1/chat", field: "round", equals: 2 },
    ],
    throws: [
      { do: "goto", path: page("<script>missing()</script>") },
      { expect: "title", equals: "" },
    ],
    clock: scene("the clock"),
    mail: [{ expect: "mail", not: true }],
  };
  const dir = servedProject(checks, files);
  expect(await playwrightVerdicts(dir, "--retries=0")).toEqual({
    ...Object.fromEntries(Object.keys(checks).map((id) => [id, "pass"])),
    wrongRequest: expect.stringContaining("to=ann%40example.test"),
    wrongDownload: expect.stringContaining("but read []"),
    throws: expect.stringContaining("missing is not defined"),
    clock: expect.stringContaining("no equal in Playwright: set the clock"),
    mail: expect.stringContaining("no equal in Playwright: expect a mail"),
  });
  const { stdout } = await lha(dir, ["export", "playwright"]);
  expect(stdout.match(/^ {2}\w+, step \d+/gm)?.join()).toBe(
    "  clock, step 1,  clock, step 5,  clock, step 8,  mail, step 1",
  );
}, 900_000);

test("an export replaces the last one, but never what a person has written", async () => {
  const dir = makeProject({ features: 3, built: 3 });
  const exported = () => lha(dir, ["export", "playwright"]);
  expect((await exported()).stdout).toContain("Wrote 3 checks to playwright");
  expect(readText(dir, "playwright/tests/F001.spec.ts")).toContain(
    'await expectSeen(main.screen.getByText(whole("item F001")).visible());',
  );

  rmSync(join(dir, ".lha/checks/F003.json"));
  writeFiles(dir, { ".lha/checks/F002.json": '[{"expect": "title", "equals": "Shelf"}]' });
  expect((await exported()).exitCode).toBe(0);
  expect(readText(dir, "playwright/tests/F002.spec.ts")).toContain('"Shelf"');
  expect(existsSync(join(dir, "playwright/tests/F003.spec.ts"))).toBe(false);

  appendFileSync(join(dir, "playwright/tests/F001.spec.ts"), "// Mine\n");
  expect(await exported()).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("would overwrite tests/F001.spec.ts"),
  });
  expect(readText(dir, "playwright/tests/F001.spec.ts")).toContain("// Mine");
});

test("with no check, no project or another format, nothing is exported", async () => {
  const results = [
    await lha(makeProject(), ["export", "playwright"]),
    await lha(scratch(), ["export", "playwright"]),
    await lha(scratch(), ["export", "cypress"]),
  ];
  expect(results).toMatchObject(
    [/no check to export/, /not an lha project/, /Allowed choices are playwright/].map((words) => ({
      exitCode: 2,
      stderr: expect.stringMatching(words),
    })),
  );
});
