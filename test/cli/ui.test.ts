import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { type Lock, tryLock } from "../../src/platform/lock.ts";
import { checkPath, FILES } from "../../src/project/layout.ts";
import type { EventBody } from "../../src/trace/events.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { writeFiles } from "../support/scratch.ts";
import { openPage } from "../views/browser.ts";
import { serve } from "../views/dashboard.ts";
import { HOSTILE, sessionBodies, writeTrace } from "../views/events.ts";
import { checkText, sampleProject, sessionId, writeRecord } from "../views/sample.ts";

async function ask(url: string, path: string, options: { method?: string; headers?: Record<string, string> } = {}) {
  const [response] = (await once(request(url, { path, ...options }).end(), "response")) as [IncomingMessage];
  return { status: response.statusCode, body: await text(response) };
}

function land(dir: string, seq: number, feature: string) {
  const plan = JSON.parse(readFileSync(join(dir, FILES.plan), "utf8"));
  plan.find(({ id }: { id: string }) => id === feature).passes = true;
  writeFiles(dir, { [FILES.plan]: JSON.stringify(plan), [checkPath(feature)]: checkText() });
  writeRecord(dir, seq, { feature });
}

test("the page follows a session as it runs and lands, and the reader keeps place, focus, filters and open rows", async () => {
  const dir = sampleProject({ features: 40, passing: 6 });
  const { url, stop } = await serve(dir);
  const { page, shownKeys } = await openPage(url, { viewport: { width: 1280, height: 500 } });
  await page.getByRole("radio", { name: "passing" }).check();
  await page.getByRole("combobox", { name: "Category" }).selectOption("rooms");
  await page.locator("#feature-F002 > summary").click();
  await page.getByRole("searchbox", { name: "Search features" }).fill("user");
  await page.locator("#features form").evaluate((form) => form.scrollIntoView());
  await page.waitForFunction(() => document.querySelector<HTMLImageElement>("#feature-F002 img")?.naturalWidth === 8);
  const place = async () => Math.round((await page.locator("#feature-F002").boundingBox())?.y ?? Number.NaN);
  const before = await place();

  const lock = (await tryLock(join(dir, FILES.lock))) as Lock;
  onTestFinished(lock.release);
  const [id, bodies] = [sessionId(90), sessionBodies("F010", HOSTILE)];
  writeTrace(dir, id, bodies.slice(0, 15));
  await page.locator(".now", { hasText: "explorer-2: search socket" }).waitFor();
  expect(await page.locator(".figures b").first().textContent()).toBe("$2.83");
  const call = page.locator(`#session-${id} details`, { hasText: "pattern: socket" });
  await call.evaluate((details) => details.toggleAttribute("open", true));

  land(dir, 90, "F010");
  writeTrace(dir, id, bodies);
  await page.locator(`#session-${id} .timeline`, { hasText: "F010 landed" }).waitFor({ state: "attached" });
  expect(await page.title()).toContain("7 of 40 pass");
  expect(await page.locator(".now, img[src=x]").count()).toBe(0);
  expect(await shownKeys()).toEqual(["F002", "F006", "F010"]);
  expect(await page.locator("input:focus").inputValue()).toBe("user");
  expect(await page.locator("details[open] > summary").allTextContents()).toEqual([
    expect.stringContaining("F002"),
    expect.stringContaining("socket"),
  ]);
  expect(Math.abs((await place()) - before)).toBeLessThanOrEqual(1);

  expect((await stop()).exitCode).toBe(0);
  await page.locator("#link", { hasText: "offline" }).waitFor();
});

test("a timeline stays where it is while its session ends, and one figure is spent after a resume and a kill", async () => {
  const dir = sampleProject({ features: 40, passing: 6 });
  const [id, bodies] = [sessionId(90), sessionBodies("F008")];
  writeRecord(dir, 90, { feature: "F008", outcome: "interrupted", cost_usd: 0.02, steps: 1 });
  const resumed: EventBody[] = [
    { type: "session_paused", reason: "interrupted" },
    { type: "session_resumed", title: "Send", feature: "F008" },
  ];
  writeTrace(dir, id, [...bodies.slice(0, 7), ...resumed, ...bodies.slice(7, -1)]);
  const { page } = await openPage((await serve(dir)).url, { viewport: { width: 1280, height: 400 } });
  const status = (await lhaInProcess(dir, ["status"])).stdout;
  const interrupted = /F008 .* was interrupted after 7 steps, \$0\.14.*/.exec(status)?.[0];
  expect(await page.locator("main li").first().innerText()).toBe(interrupted);
  expect(status).toContain("$2.89 of");
  expect(await page.locator(".figures > :first-child b, .cost output").allTextContents()).toEqual(["$2.89", "$2.89"]);
  expect(await page.locator(`:is(#feature-F008, #session-${id}) .amount`).allTextContents()).toEqual([
    "$0.14",
    "$0.14",
  ]);
  expect((await lhaInProcess(dir, ["feature", "show", "F008"])).stdout).toContain("$0.14");

  const lock = (await tryLock(join(dir, FILES.lock))) as Lock;
  onTestFinished(lock.release);
  await page.locator(".now").click();
  expect(await page.locator(".title a").textContent()).toBe("F009");
  expect(await page.locator("#stops").innerText()).toBe("");
  const step = page.locator(`#session-${id} .timeline > li`, { hasText: "Step 2" });
  await step.evaluate((element) => element.scrollIntoView({ block: "end" }));
  const place = async () => (await step.boundingBox())?.y ?? Number.NaN;
  const before = await place();
  writeRecord(dir, 90, { feature: "F008", summary: "A long summary. ".repeat(60), lessons: ["One", "Two"] });
  writeTrace(dir, id, [...bodies.slice(0, 7), ...resumed, ...bodies.slice(7)]);
  await page.locator(`#session-${id}`, { hasText: "A long summary" }).waitFor();
  expect(Math.abs((await place()) - before)).toBeLessThanOrEqual(1);
});

test("only what changed is sent, and a half-saved plan is waited out", async () => {
  const dir = sampleProject({ features: 40, passing: 6 });
  const { url } = await serve(dir);
  const { page } = await openPage(url);
  const version = /data-version="(.*?)"/.exec((await ask(url, "/")).body)?.[1];
  const changes = () => ask(url, `/changes?since=${version}`);
  expect((await changes()).status).toBe(204);
  const plan = readFileSync(join(dir, FILES.plan), "utf8");
  writeFiles(dir, { [FILES.plan]: plan.slice(0, 100) });
  expect(await changes()).toMatchObject({ status: 503, body: expect.stringContaining("feature_list.json:") });
  await page
    .getByRole("alert")
    .filter({ hasText: /out of date. feature_list.json:/ })
    .waitFor();
  writeFiles(dir, { [FILES.plan]: plan });
  await page.locator("#trouble").waitFor({ state: "hidden" });
  land(dir, 90, "F010");
  expect(Object.keys(JSON.parse((await changes()).body).rows)).toEqual(["feature-F010", `session-${sessionId(90)}`]);
});

test("without the token it is read-only; it answers only to loopback names, serves no other file, and names a port in use", async () => {
  const dir = sampleProject({ features: 2, passing: 1 });
  const { url } = await serve(dir);
  const { hostname, port } = new URL(url);
  expect(hostname).toBe("127.0.0.1");
  const statusFor = async (host: string) => (await ask(url, "/", { headers: { host } })).status;
  expect(await statusFor(`localhost:${port}`)).toBe(200);
  for (const host of ["other.test", `localhost.other.test:${port}`, "127.0.0.1.other.test"])
    expect(await statusFor(host)).toBe(403);
  for (const method of ["POST", "PUT", "DELETE"]) expect((await ask(url, "/", { method })).status).toBe(405);
  const action = JSON.stringify({ do: "skip", id: "F002" });
  const token = new URL(url).searchParams.get("token") ?? "";
  const post = async (headers: Record<string, string>, body = action) =>
    (await fetch(new URL("/actions", url), { method: "POST", headers, body })).status;
  const authorization = `Bearer ${token}`;
  expect((await ask(url, `/?token=${token}`)).body).not.toContain(token);
  expect([await post({}), await post({ authorization: "Bearer null" })]).toEqual([403, 403]);
  expect(await post({ authorization, origin: "http://127.0.0.1:1" })).toBe(403);
  expect([await post({ authorization }, "{"), await post({ authorization }, " ".repeat(100_001))]).toEqual([400, 413]);
  expect((await ask(url, "/diffs/HEAD")).status).toBe(404);
  const images = `/images/${sessionId(2)}`;
  expect((await ask(url, `${images}/shot.png`)).status).toBe(200);
  for (const path of ["/feature_list.json", `${images}/trace.jsonl`, `${images}/../../../config.json`, "/images/%/%"]) {
    expect((await ask(url, path)).status).toBe(404);
  }
  const second = await lhaInProcess(dir, ["ui", "--port", port]);
  expect(second).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(`port ${port}: it is in use`) });
});
