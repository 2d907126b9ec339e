import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { type Lock, tryLock } from "../../src/platform/lock.ts";
import { checkPath, FILES } from "../../src/project/layout.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { lha } from "../support/lha.ts";
import { writeFiles } from "../support/scratch.ts";
import { openPage } from "../views/browser.ts";
import { HOSTILE, sessionBodies, writeTrace } from "../views/events.ts";
import { checkText, sampleProject, sessionId, writeRecord } from "../views/sample.ts";

async function serve(dir: string) {
  const server = lha(dir, ["ui", "--port", "0"]);
  const stop = () => {
    server.kill("SIGINT");
    return server;
  };
  onTestFinished(async () => void (await stop()));
  const [line] = await Promise.race([once(server.stdout, "data"), server.then(({ stderr }) => expect.fail(stderr))]);
  return { url: String(line).trim(), stop };
}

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

test("only what changed is sent, and a half-saved plan is waited out", async () => {
  const dir = sampleProject({ features: 40, passing: 6 });
  const { url } = await serve(dir);
  const version = /data-version="(.*?)"/.exec((await ask(url, "/")).body)?.[1];
  const changes = () => ask(url, `/changes?since=${version}`);
  expect((await changes()).status).toBe(204);
  const plan = readFileSync(join(dir, FILES.plan), "utf8");
  writeFiles(dir, { [FILES.plan]: plan.slice(0, 100) });
  expect(await changes()).toMatchObject({ status: 503, body: expect.stringContaining("feature_list.json:") });
  writeFiles(dir, { [FILES.plan]: plan });
  land(dir, 90, "F010");
  expect(Object.keys(JSON.parse((await changes()).body).rows)).toEqual(["feature-F010", `session-${sessionId(90)}`]);
});

test("it is read-only, answers only to loopback names, serves no other file, and names a port in use", async () => {
  const dir = sampleProject({ features: 2, passing: 1 });
  const { url } = await serve(dir);
  const { hostname, port } = new URL(url);
  expect(hostname).toBe("127.0.0.1");
  const statusFor = async (host: string) => (await ask(url, "/", { headers: { host } })).status;
  expect(await statusFor(`localhost:${port}`)).toBe(200);
  for (const host of ["other.test", `localhost.other.test:${port}`, "127.0.0.1.other.test"])
    expect(await statusFor(host)).toBe(403);
  for (const method of ["POST", "PUT", "DELETE"]) expect((await ask(url, "/", { method })).status).toBe(405);
  const images = `/images/${sessionId(2)}`;
  expect((await ask(url, `${images}/shot.png`)).status).toBe(200);
  for (const path of ["/feature_list.json", `${images}/trace.jsonl`, `${images}/../../../config.json`, "/images/%/%"]) {
    expect((await ask(url, path)).status).toBe(404);
  }
  const second = await lhaInProcess(dir, ["ui", "--port", port]);
  expect(second).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(`port ${port}: it is in use`) });
});
