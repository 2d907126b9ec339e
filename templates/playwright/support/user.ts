// One person in a test, with a browser context of their own.
import { existsSync, readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext, Download, Locator, Page, Route } from "@playwright/test";
import { type App, LOOPBACK } from "./app.ts";
import { whole } from "./expectations.ts";

interface Point {
  x: number;
  y: number;
}

export class User {
  readonly name: string;
  readonly context: BrowserContext;
  /** Uncaught exceptions, and attempts to leave the app. Either fails the test. */
  readonly faults: string[] = [];
  readonly downloads: Download[] = [];
  lastDialog: string | undefined;
  /** For the next native dialogs. Others are dismissed. */
  readonly #answers: { accept: boolean; value?: string }[] = [];
  readonly #app: App;
  readonly #origin: string;
  readonly #sending = new Set<object>();
  #pointer: Point = { x: 0, y: 0 };
  #offline = false;

  constructor(name: string, context: BrowserContext, app: App, origin: string) {
    this.name = name;
    this.context = context;
    this.#app = app;
    this.#origin = origin;
    context.on("weberror", (error) => this.faults.push(`Uncaught exception: ${error.error().message}`));
    context.on("page", (page) => page.on("download", (download) => this.downloads.push(download)));
    context.on("dialog", (dialog) => {
      if (dialog.type() === "beforeunload") return dialog.accept();
      this.lastDialog = dialog.message();
      const answer = this.#answers.shift();
      return answer?.accept ? dialog.accept(answer.value ?? dialog.defaultValue()) : dialog.dismiss();
    });
    context.on("request", (request) => /fetch|xhr/.test(request.resourceType()) && this.#sending.add(request));
    context.on("response", (response) => this.#sending.delete(response.request()));
    context.on("requestfailed", (request) => this.#sending.delete(request));
  }

  /** A tab that opens is the user's page until it closes. */
  get page() {
    return this.context.pages().at(-1) as Page;
  }

  /** The page with all its frames. */
  get screen() {
    return this.page.frameLocator();
  }

  async begin() {
    const { port } = new URL(this.#origin);
    await this.context.route(
      (url) => url.origin !== this.#origin && !(LOOPBACK.test(url.href) && url.port === port),
      (route) => this.#leave(route),
    );
    await this.context.route(`${this.#origin}/**`, (route) => this.#load(route));
    // Chromium keeps a page that a route has served from this machine's other ports. Other browsers lack the permission.
    await this.context.grantPermissions(["local-network-access"]).catch(() => {});
    await this.context.newPage();
  }

  /** A user who was sent nowhere starts at the front page. */
  async arrive() {
    if (this.page.url() === "about:blank") await this.page.goto("/");
  }

  /** Gives the page a moment to finish what it is saving. */
  async rest() {
    for (let waited = 0; this.#sending.size > 0 && waited < 1500; waited += 10) await sleep(10);
  }

  /** Cookies and local storage stay. */
  async closePages() {
    const open = this.context.pages();
    await this.context.newPage();
    for (const page of open) await page.close();
  }

  /** From stubs too, which Playwright would go on serving. */
  setOffline(offline: boolean) {
    this.#offline = offline;
    return this.context.setOffline(offline);
  }

  answerNextDialog(answer: { accept: boolean; value?: string }) {
    this.#answers.push(answer);
  }

  /** By label or value. A list that is not a <select> is opened and chosen from with the mouse. */
  async select(list: Locator, values: string[], options = {}) {
    if (await list.evaluate((element) => element.matches("select"), undefined, options))
      return list.selectOption(values, options);
    if ((await list.getAttribute("role")) !== "listbox") await list.click();
    for (const name of values) await this.screen.getByRole("option", { name: whole(name) }).click();
  }

  /** Scrolls the nearest thing around the target that has room to. */
  scroll(target: Locator, to: { top: number } | { left: number }) {
    return target.evaluate((element, to) => {
      const scrolls = (pane: Element) =>
        /auto|scroll/.test(getComputedStyle(pane).overflow) &&
        ("top" in to ? pane.scrollHeight > pane.clientHeight : pane.scrollWidth > pane.clientWidth);
      let pane: Element | null = element;
      while (pane && !scrolls(pane)) pane = pane.parentElement;
      (pane ?? window).scrollTo({ ...to, behavior: "instant" });
    }, to);
  }

  /** A field that has the focus keeps its caret. */
  focusEnd(field: Locator) {
    return field.evaluate((element) => {
      if (element.matches(":focus")) return;
      element.focus();
      getSelection()?.modify("move", "forward", "documentboundary");
    });
  }

  /** To a place in an element or the middle of what shows of it, or to a place in the window. */
  async moveTo(goal: Locator | Point, at?: Point) {
    this.#pointer = "x" in goal ? goal : await this.#pointIn(goal, at);
    await this.page.mouse.move(this.#pointer.x, this.#pointer.y, { steps: 8 });
  }

  moveBy({ x = 0, y = 0 }: Partial<Point>) {
    return this.moveTo({ x: this.#pointer.x + x, y: this.#pointer.y + y });
  }

  /** Into a file input, or by way of the chooser that a click opens. `fixture` is a file of the project. */
  async upload(target: Locator, ...given: { name?: string; content?: string; fixture?: string; bytes?: number }[]) {
    const files = given.map(({ name, content = "", fixture, bytes = 0 }) => {
      const places = fixture ? ["", ".lha/fixtures", "fixtures"] : [];
      const path = places.map((place) => resolve(this.#app.settings.root, place, fixture as string)).find(existsSync);
      if (fixture && !path) throw new Error(`The project has no file ${fixture}`);
      const data = path ? readFileSync(path) : Buffer.from(content);
      const buffer = Buffer.concat([data, Buffer.alloc(Math.max(0, bytes - data.length), " ")]);
      return { name: name ?? basename(path ?? ""), mimeType: "", buffer };
    });
    if (await target.evaluate((element) => element.matches("input, label:has(input), label[for]")))
      return target.setInputFiles(files);
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), target.click()]);
    await chooser.setFiles(files);
  }

  async #pointIn(target: Locator, at?: Point) {
    if (at) return placeIn(target, at);
    await target.scrollIntoViewIfNeeded();
    const { x = 0, y = 0, width = 0, height = 0 } = (await target.boundingBox()) ?? {};
    const view = this.page.viewportSize() ?? { width, height };
    const middle = (start: number, size: number, end: number) => (Math.max(start, 0) + Math.min(start + size, end)) / 2;
    return { x: middle(x, width, view.width), y: middle(y, height, view.height) };
  }

  /** Playwright shows no route the second leg of a redirect, so the page is made to go to a stub by itself. */
  async #load(route: Route) {
    if (!this.#app.stubsSites || !route.request().isNavigationRequest()) return route.continue();
    const response = await route.fetch({ maxRedirects: 0 });
    const { location } = response.headers();
    return location && movesPage(route, response.status()) ? redirect(route, location) : route.fulfill({ response });
  }

  async #leave(route: Route) {
    if (this.#offline) return route.abort("internetdisconnected");
    const request = route.request();
    const reply = this.#app.replyTo(request.url(), request.postData() ?? "");
    if (reply) {
      await sleep(reply.delay);
      const { status, headers, pieces } = reply;
      headers.location &&= new URL(headers.location, this.#origin).href;
      if (headers.location && movesPage(route, status)) return redirect(route, headers.location);
      headers["access-control-expose-headers"] ??= Object.keys(headers).join();
      return route.fulfill({ status, headers, body: pieces.join("") });
    }
    if (LOOPBACK.test(request.url()) || !request.isNavigationRequest() || request.frame().parentFrame())
      return route.continue();
    this.faults.push(`The page tried to leave the app for ${request.url()}`);
    return route.abort();
  }
}

/** Where a place in an element, or its middle, is in the window once it has been scrolled to. */
export async function placeIn(target: Locator, at: Point | undefined, options = {}) {
  await target.scrollIntoViewIfNeeded(options);
  const place = await target.evaluate(showPlace, at, options);
  const { x = 0, y = 0 } = (await target.boundingBox(options)) ?? {};
  return { ...place, x: x + place.x, y: y + place.y };
}

/** Runs in the page. Scrolls to a place that does not show, and gives it from the element's outer corner. */
function showPlace(element: Element, at: Point | undefined) {
  const { width, height } = element.getBoundingClientRect();
  const [x, y] = at ? [element.clientLeft + at.x, element.clientTop + at.y] : [width / 2, height / 2];
  const inside = x >= 0 && y >= 0 && x < width && y < height;
  for (let pane = element.parentElement; inside && pane; pane = pane.parentElement) {
    const { left, top } = element.getBoundingClientRect();
    if (element.contains(document.elementFromPoint(left + x, top + y))) break;
    const isRoot = pane === document.documentElement;
    if (!isRoot && !/auto|scroll/.test(getComputedStyle(pane).overflow)) continue;
    const area = isRoot ? new DOMRect(0, 0, innerWidth, innerHeight) : pane.getBoundingClientRect();
    const by = { left: left + x - area.x - area.width / 2, top: top + y - area.y - area.height / 2 };
    (isRoot ? window : pane).scrollBy({ ...by, behavior: "instant" });
  }
  return { x, y, inside };
}

/** A redirect that repeats a POST is left to the browser, since a script could not send its body again. */
function movesPage(route: Route, status: number) {
  const request = route.request();
  return request.isNavigationRequest() && (request.method() === "GET" ? /^30/ : /^30[123]/).test(String(status));
}

function redirect(route: Route, location: string) {
  return route.fulfill({
    contentType: "text/html",
    body: `<script>location.replace(${JSON.stringify(location)})</script>`,
  });
}
