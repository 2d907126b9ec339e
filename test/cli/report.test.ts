import { appendFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { checkPath, FILES } from "../../src/project/layout.ts";
import { traceFile } from "../../src/trace/read.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { commitAll, lha } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { openPage } from "../views/browser.ts";
import { HOSTILE, KEY } from "../views/events.ts";
import { noise, sampleProject, sessionId, writeRecord } from "../views/sample.ts";

async function report(dir: string, env = scratchEnv()) {
  const file = join(scratch(), "new folder", "report.html");
  expect(await lhaInProcess(dir, ["report", "--out", file], env)).toMatchObject({
    exitCode: 0,
    stdout: file,
    stderr: "",
  });
  return { file, url: pathToFileURL(file).href };
}

describe("the report of a night's run", () => {
  let url: string;
  let commit: string;
  beforeAll(async () => {
    const dir = sampleProject({ features: 60, passing: 6 });
    commit = commitAll(dir, `Rename a room\n\nLha-Session: ${sessionId(4)}`);
    ({ url } = await report(dir));
  });

  test("opens with what needs a person, then the totals and charts, and loads nothing else", async () => {
    const { page, requests } = await openPage(url);
    expect(await page.locator("main h2").allTextContents()).toEqual([
      "Needs a person",
      "Features passing",
      "Cost",
      "Latest to pass",
      "Features",
      "Sessions",
    ]);
    expect(await page.locator(".attention code").textContent()).toBe("lha feature retry F007");
    expect(await page.locator(".score").textContent()).toBe("6 of 60 features pass");
    expect(await page.locator("output").allTextContents()).toEqual(["6 of 60", "$2.75"]);
    expect(requests.filter((request) => !request.startsWith("data:"))).toEqual([url]);
  });

  test("a feature shows its check in words, screenshot, verdict, commit and attempts, which lead to their timelines", async () => {
    const { page } = await openPage(`${url}#feature-F002`);
    const row = page.locator("#feature-F002");
    const shown = await row.innerText();
    for (const words of [
      'click the button "send"',
      "the check covers every step.",
      `${commit.slice(0, 7)} rename a room`,
      "the socket closed too early.",
    ]) {
      expect(shown.toLowerCase()).toContain(words);
    }
    await row.getByRole("button").click();
    await page.waitForFunction(() => document.querySelector<HTMLImageElement>("dialog[open] img")?.naturalWidth === 8);
    await page.keyboard.press("Escape");
    await row.locator(".attempts a").first().click();
    const session = page.locator(`#session-${sessionId(4)}`);
    await session.locator(".timeline summary", { hasText: "npm test" }).click();
    expect(await session.innerText()).toMatch(/Step 1 900ms.*\$0\.0200.*exit 1.*Gate.*the check passes.*Reviewer/s);
  });

  test("search, state and category narrow the list together", async () => {
    const { page, shownKeys } = await openPage(url);
    expect(await shownKeys()).toHaveLength(50);
    await page.locator("#features").getByRole("button", { name: "Show more" }).click();
    expect(await shownKeys()).toHaveLength(60);
    const search = page.getByRole("searchbox", { name: "Search features" });
    await search.fill("ROOM rename");
    expect(await shownKeys()).toHaveLength(12);
    await page.getByRole("combobox", { name: "Category" }).selectOption("rooms");
    expect(await shownKeys()).toEqual(["F002", "F022", "F042"]);
    await page.getByRole("radio", { name: "failing" }).check();
    expect(await shownKeys()).toEqual(["F022", "F042"]);
    await search.fill("socket closed");
    expect(await page.locator("#features .foot").innerText()).toBe("Nothing matches.");
    await page.getByRole("radio", { name: "all" }).check();
    expect(await shownKeys()).toEqual(["F002"]);
  });

  test("the address holds the search, the filters and the open rows, through back, reload and a copy", async () => {
    const { page, shownKeys } = await openPage(url);
    await page.getByRole("searchbox", { name: "Search features" }).pressSequentially("room rename");
    await page.getByRole("combobox", { name: "Category" }).selectOption("rooms");
    await page.getByRole("radio", { name: "failing" }).check();
    await page.locator("#feature-F042 > summary").click();
    await page.waitForURL(/open=feature-F042/);
    const copy = await openPage(page.url());
    await page.reload();
    for (const view of [{ page, shownKeys }, copy]) {
      expect(await view.shownKeys()).toEqual(["F022", "F042"]);
      expect(await view.page.locator(".row[open] .key").allTextContents()).toEqual(["F042"]);
    }
    const counts: number[] = [];
    for (const _ of [1, 2, 3, 4]) {
      await page.goBack();
      counts.push((await shownKeys()).length);
    }
    expect([counts, await page.locator(".row[open]").count(), page.url()]).toEqual([[2, 3, 12, 50], 0, url]);
  });

  test("the keyboard reaches the search, the rows and the charts' values", async () => {
    const { page } = await openPage(url, { timezoneId: "Asia/Tokyo" });
    await page.keyboard.press("/");
    await page.keyboard.type("typing");
    for (const key of ["Tab", "Tab", "Tab", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    expect(await page.locator(".row[open]").getAttribute("id")).toBe("feature-F010");
    await page.getByRole("img", { name: /^Cost/ }).press("ArrowLeft");
    expect(await page.locator(".cost output").textContent()).toBe("2 Mar 2026, 07:54 · $2.50");
  });

  test("it follows the system's theme until switched, and fits a small phone", async () => {
    const { page } = await openPage(`${url}#feature-F002`, {
      colorScheme: "dark",
      viewport: { width: 320, height: 640 },
    });
    const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)?.[0]));
    expect(await red()).toBeLessThan(40);
    await page.getByRole("button", { name: /light and dark/ }).click();
    expect(await red()).toBeGreaterThan(220);
    await page.reload();
    expect(await red()).toBeGreaterThan(220);
    await page.locator("details").evaluateAll((all) => all.map((details) => details.toggleAttribute("open", true)));
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  });

  test("where scripts are forbidden, as on some CI servers, every row is still there and opens", async () => {
    const { page } = await openPage(url, { javaScriptEnabled: false });
    await page.locator("#feature-F060 > summary").click();
    expect(await page.locator("#feature-F060").innerText()).toContain("No check is stored");
  });
});

test("a feature that fails says why first, and broken does not look like never tried", async () => {
  const dir = sampleProject({ features: 5, passing: 2 });
  const plan = JSON.parse(readFileSync(join(dir, FILES.plan), "utf8"));
  Object.assign(plan[0], { passes: false });
  Object.assign(plan[4], { passes: true, description: "Run `npm test`" });
  writeFiles(dir, { [FILES.plan]: JSON.stringify(plan) });
  const demoted = [{ feature: "F001", reason: "step 4: the text is not visible", commits: ["abc1234 Tidy up"] }];
  const objection = { rule: "The reviewer agrees", detail: "It hard-codes the name." };
  writeRecord(dir, 50, { feature: "F003", outcome: "failed", demoted, objection, check: ["open /rooms"] });
  const { page } = await openPage(
    `${(await report(dir)).url}?open=feature-F001+feature-F003+feature-F004+feature-F005`,
  );
  const [broken, , blocked, untried, claimed] = await page.locator("#features .row").allInnerTexts();
  expect(broken).toMatch(/broken.*worked before.*step 4: the text.*abc1234 Tidy up.*Asked for.*When it last passed/is);
  expect(broken).not.toContain("approved");
  expect(blocked).toMatch(/which is the limit.*The reviewer did not agree.*hard-codes.*Asked for.*open \/rooms/is);
  expect(untried).toMatch(/not tried yet.*No session has finished/s);
  expect(claimed).toMatch(/Run npm test.*lha has not seen that/s);
  expect(await page.locator("[data-action]").count()).toBe(0);
  const shown = (await lhaInProcess(dir, ["feature", "show", "F003"])).stdout;
  expect(shown).toMatch(/which is the limit.*The reviewer did not agree: It hard-codes the name.*Steps.*open \/rooms/s);
});

test("text from the project or the model stays text, and secrets stay out", async () => {
  const words = ` ${KEY} hunter2222 ${HOSTILE}`;
  const dir = sampleProject({ features: 4, passing: 2, words });
  const plan = JSON.parse(readFileSync(join(dir, FILES.plan), "utf8"));
  plan[3].id = '"><img src=x> %20';
  writeFiles(dir, { [FILES.plan]: JSON.stringify(plan) });
  writeRecord(dir, 50, { feature: plan[3].id, outcome: "asked", question: words });
  commitAll(dir, `${words}\n\nLha-Session: ${sessionId(2)}`);
  const { file, url } = await report(dir, scratchEnv({ DB_PASSWORD: "hunter2222" }));
  expect(readFileSync(file, "utf8").match(/sk-ant|hunter2222|<img src=x|<script>|(?!\n)[\p{Cc}\u202e]/gu)).toBeNull();
  const { page } = await openPage(url);
  await page.locator(".attention a").first().click();
  expect(await page.locator(".row[open] .key").textContent()).toBe(plan[3].id);
  expect(await page.locator("#feature-F001 .what").textContent()).toContain(
    `[masked] [masked] ${HOSTILE.split("\u001b")[0]}`,
  );
  expect(await page.evaluate(() => "hacked" in window)).toBe(false);
});

test("with no traces and no git, the records still tell the story", async () => {
  const { stdout } = await lhaInProcess(sampleProject({ features: 5, passing: 2, traces: false }), [
    "report",
    "--out",
    "-",
  ]);
  for (const words of [
    "Features passing",
    "The check covers every step.",
    "Wait for the socket.",
    "is on another machine",
  ]) {
    expect(stdout).toContain(words);
  }
  expect(stdout).not.toMatch(/Latest to pass|<h3>Commit|NaN/);
});

test("a plan alone is enough, and the page goes where git does not see it", async () => {
  const dir = scratch({ [FILES.plan]: JSON.stringify([{ description: "A user can sign in", passes: false }]) });
  const { stdout } = await lha(dir, ["report"]);
  expect(stdout).toBe(join(dir, ".lha/local/report.html"));
  expect(readFileSync(stdout, "utf8")).toContain("<b>0</b> of 1 feature passes");
});

test("a damaged trace or check is told on the page, and does not prevent it", async () => {
  const dir = sampleProject({ features: 2, passing: 2 });
  appendFileSync(traceFile(join(dir, FILES.traces), sessionId(2)), "{broken\n");
  writeFiles(dir, { [checkPath("F001")]: "{" });
  const page = readFileSync((await report(dir)).file, "utf8");
  expect(page).toMatch(/Needs a person.*The checks cannot be read: \.lha\/checks\/F001\.json:1/s);
  expect(page).toMatch(/No timeline: trace\.jsonl:\d+: this line of the trace is damaged/);
});

test("the file stays small however many screenshots there are, and keeps the newest", async () => {
  const { file } = await report(sampleProject({ features: 30, passing: 30, screenshot: noise(580) }));
  expect(statSync(file).size).toBeLessThan(13e6);
  const rows = readFileSync(file, "utf8").split('<details class="row"');
  expect([rows[1]?.includes("Left out to keep"), rows[30]?.includes("data:image/png")]).toEqual([true, true]);
});

test.each([
  [".lha/checks", /one of the project's own files/],
  [FILES.plan, /one of the project's own files/],
  [".gitignore/report.html", /cannot write .*report.html/],
])("--out %s is refused", async (out, cause) => {
  const result = await lhaInProcess(sampleProject({ features: 1, passing: 0 }), ["report", "--out", out]);
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(cause) });
});
