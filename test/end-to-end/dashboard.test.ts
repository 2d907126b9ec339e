// A person's morning, in a real browser, on projects that real sessions have left.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Locator, Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { readNotes } from "../../src/project/notes.ts";
import { readRecords } from "../../src/project/records.ts";
import { coder, scripted } from "../operations/support.ts";
import * as cheap from "../support/cheap-project.ts";
import { lha, userGit } from "../support/lha.ts";
import {
  build,
  featureOf,
  itemCheck,
  makeProject,
  passesOf,
  planOf,
  TEXT_SEARCH_ONLY,
  write,
} from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { call } from "../support/stand-in.ts";
import { openPage } from "../views/browser.ts";
import { serve } from "../views/dashboard.ts";
import { KEY } from "../views/events.ts";

/** Presses a button, types the words that it asks for, and waits for what lha says. */
async function act(scope: Locator | Page, name: string, answer: RegExp, words?: string) {
  const button = scope.getByRole("button", { name, exact: true });
  const page = button.page();
  await button.click();
  if (words !== undefined) {
    await page.getByRole("dialog").getByRole("textbox").fill(words);
    await page.getByRole("button", { name: "Send" }).click();
  }
  await page.locator("#result, #ask [role=alert]").filter({ hasText: answer, visible: true }).waitFor();
}

async function openRow(page: Page, id: string) {
  await page.locator(`#feature-${id} > summary`).click();
  return page.locator(`#feature-${id}`);
}

test("waiting work is approved or rejected beside its diff, and every other decision is made on the page", async () => {
  const { run, env, model } = await scripted((request) => {
    const id = featureOf(request);
    if (id === "F004") return call("ask_human", { question: "Which `colour`?" });
    if (id === "F005") return call("give_up", { reason: "The shelf is too high." });
    return coder(() => [...cheap.build(id), write(`${id}.html`, "<img src=x>\u202e")])(request);
  });
  const dir = cheap.makeProject({
    features: 5,
    config: { limits: { attempts: 1 } },
    files: { ".gitattributes": "* -diff\n" },
  });
  expect((await run(dir, "run", "--review")).exitCode).toBe(4);
  const asked = model.requests.length;
  const { url } = await serve(dir, { ...env, ANTHROPIC_API_KEY: undefined });
  const { page, shownKeys } = await openPage(url);
  expect(page.url()).not.toContain("token");
  const branchOf = (id: string) => readRecords(dir).find(({ feature }) => feature === id)?.branch ?? "";

  await page.getByRole("link", { name: "See the changes" }).first().click();
  const first = page.locator("#feature-F001");
  await first.locator("ins", { hasText: "+item F001" }).first().waitFor();
  expect(await first.locator(".file > summary > code").allTextContents()).toEqual([
    "F001.html",
    "items/F001",
    ".lha/checks/F001.json",
  ]);
  expect(await first.innerText()).toMatch(
    /passed the gate, and has not landed.*cat items\/F001.*\+<img src=x><U\+202e>/is,
  );
  expect(await first.innerText()).not.toContain("not verified");

  // What a colleague adds to the branch is not approved unseen.
  const seen = await first.getByRole("button", { name: "Approve" }).getAttribute("data-action");
  const theirs = join(scratch(), "tree");
  userGit(dir, "worktree", "add", "--quiet", theirs, branchOf("F001"));
  writeFiles(theirs, { "F001.html": "A colleague's line" });
  userGit(theirs, "commit", "--quiet", "--all", "--message", "Tidy");
  const headers = { authorization: `Bearer ${new URL(url).searchParams.get("token")}` };
  const stale = await fetch(new URL("/actions", url), { method: "POST", headers, body: seen });
  expect(await stale.text()).toContain("has changed since you saw it");
  await first.locator("ins", { hasText: "A colleague's line" }).waitFor();
  await act(first, "Approve", /F001 passes/);
  await first.getByText(userGit(dir, "rev-parse", "HEAD").slice(0, 7), { exact: true }).waitFor();

  const second = await openRow(page, "F002");
  await act(second, "Reject", /F002 is open again/, "Keep the old layout");
  await second.getByText(/Turned down/).waitFor();

  const merged = userGit(dir, "rev-parse", branchOf("F003"));
  userGit(dir, "merge", "--quiet", "--no-edit", branchOf("F003"));
  const third = await openRow(page, "F003");
  await third
    .locator(".block", { hasText: `Commit${merged.slice(0, 7)}` })
    .locator("ins", { hasText: "+item F003" })
    .waitFor();

  await act(page.locator("#attention"), "Answer", /the answer is empty/, " ");
  await page.getByRole("button", { name: "Cancel" }).click();
  await act(page.locator("#attention"), "Answer", /F004 is open again/, "Green");
  await act(page.locator("#attention"), "Retry", /F005 is open again/);
  await page.reload();
  await act(page, "Add a note", /note 1/, `Use <b>Tailwind</b> ${KEY}`);
  expect(readNotes(dir)).toMatchObject([{ text: "Use <b>Tailwind</b> [masked]" }]);
  await act(page.locator("#notes li", { hasText: "Use <b>Tailwind</b>" }), "Remove", /Removed note 1/);
  await act(await openRow(page, "F005"), "Move first", /place 1 of 5/);
  await expect.poll(shownKeys, { timeout: 60_000 }).toEqual(["F005", "F001", "F002", "F003", "F004"]);
  await act(second, "Skip", /F002 is skipped/, "Not now");
  await act(third, "Undo", /F003 is undone/, "");
  await act(first, "Ask for a change", /F001 is open again/, "In red");

  const decisions = readRecords(dir).filter(({ kind, outcome }) => kind === "decision" && outcome !== "passed");
  expect(decisions.map(({ outcome, feature, summary }) => `${outcome} ${feature} ${summary}`.trim())).toEqual([
    "approved F001",
    "rejected F002 Keep the old layout",
    "answered F004 Green",
    "retried F005",
    "skipped F002 Not now",
    "undone F003",
    "changed F001 In red",
  ]);
  expect([planOf(dir)[0].id, model.requests.length]).toEqual(["F005", asked]);

  const shared = await openPage(page.url());
  await shared.page.getByText("To act on this page").waitFor();
  expect(await shared.page.locator("[data-action]:visible").count()).toBe(0);
});

test("a run is stopped from the page, and the page begins with why any run stopped", async () => {
  const { run, env, model } = await scripted(({ turn }) =>
    turn === 0 ? { calls: [cheap.PLAN] } : { text: "Too late.", delayMs: 200_000 },
  );
  const dir = cheap.makeProject();
  const { page } = await openPage((await serve(dir, env)).url);
  const expectFirst = async (words: RegExp, command: string) => {
    const first = page.locator("main li").first().filter({ hasText: words });
    expect(await first.locator("code").textContent()).toBe(command);
    expect((await run(dir, "status")).stdout).toContain(await first.innerText());
  };
  const start = async () => {
    const asked = model.requests.filter(({ turn }) => turn > 0).length;
    const child = lha(dir, ["run"], env);
    onTestFinished(() => void child.kill("SIGKILL"));
    await expect.poll(() => model.requests.filter(({ turn }) => turn > 0).length, { timeout: 120_000 }).toBe(asked + 1);
    return { child };
  };

  const stopped = await start();
  await act(page, "Stop now", /stops at once/);
  expect((await stopped.child).exitCode).toBe(130);
  await expectFirst(/a person stopped it/, "lha run");
  (await start()).child.kill("SIGKILL");
  await expectFirst(/it was killed/, "lha run");
  expect((await run(dir, "run", "--budget", "0.001")).exitCode).toBe(5);
  await expectFirst(/budget of .* is spent/, "lha run --budget 2");
  expect((await run(dir, "stop")).stdout).toContain("No run is under way");
});

test("a saved report has the diff and the picture of a look step, which a phone enlarges", async () => {
  const claim = "The shelf is tidy";
  const { run } = await scripted(
    coder((id) => build(id, () => [...itemCheck(id), { do: "look", claim }, { do: "reload" }])),
  );
  const dir = makeProject({
    features: 1,
    config: { memory: TEXT_SEARCH_ONLY, checks: { timeout_ms: 2500, sabotage: false } },
  });
  const built = await run(dir, "code");
  expect(passesOf(dir), built.stderr).toEqual([true]);
  const { stdout: file } = await run(dir, "report");
  const { page } = await openPage(`${pathToFileURL(file)}#feature-F001`, { viewport: { width: 360, height: 640 } });
  expect(await page.locator("#feature-F001 ins").first().textContent()).toBe("+item F001");
  expect(await page.locator("#feature-F001 figure").count()).toBe(2);
  await page.getByRole("button", { name: claim }).click();
  await page.waitForFunction(() => (document.querySelector("#zoom img")?.clientWidth ?? 0) > 2 * innerWidth);
  await page.keyboard.press("Escape");

  await page.locator("#feature-F001 .attempts a").click();
  const rule = page.locator(".timeline details", { hasText: "The check passes twice" }).first();
  await rule.locator("summary").click();
  await rule.locator("img").first().scrollIntoViewIfNeeded();
  await expect
    .poll(() =>
      rule
        .locator("img")
        .first()
        .evaluate((image: HTMLImageElement) => image.naturalWidth),
    )
    .toBeGreaterThan(360);
  expect(await page.locator("#sessions").textContent()).not.toMatch(/\[image\]|(sound|passes)0ms/);
});
