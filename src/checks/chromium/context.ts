import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { CDPSession, Protocol } from "puppeteer-core";
import { LazyListener } from "../../workspace/listener.ts";
import type { Network } from "../../workspace/network/network.ts";
import { serveSocks } from "../../workspace/network/socks.ts";
import { type Emulation, USUAL_EMULATION } from "./emulation.ts";
import { PageLog } from "./page-log.ts";
import type { Sites } from "./sites.ts";
import { Tab } from "./tab.ts";
import { withholdWrites } from "./writes.ts";

const POPUP_MS = 3000;
const ATTACH_MS = 60_000;

/** One user's part of the browser: cookies, storage, tabs and downloads that no other shares. */
export class Context {
  readonly log = new PageLog();
  /** Holds the files that this user uploads and downloads. Made on first need. */
  readonly folder: string;
  readonly downloads: { name: string; path: string }[] = [];
  /** Tabs may load only this app. */
  origin: string | undefined;
  /** And these stand-ins for other sites. */
  sites: Sites | undefined;
  /** Of a closed context: where all its connections are made. */
  network: Network | undefined;
  #proxy: LazyListener | undefined;
  readonly #id: string;
  readonly #root: CDPSession;
  readonly #registry: Map<string, Context>;
  readonly #tabs = new Map<string, Promise<Tab>>();
  readonly #blocked = new Set<string>();
  #ownTab: string | undefined;
  /** Tabs that lha has asked for itself, and the browser has yet to announce. */
  #tabsDue = 0;
  #withholding = false;
  #emulation = USUAL_EMULATION;

  static async open(root: CDPSession, registry: Map<string, Context>, isClosed: boolean): Promise<Context> {
    const dial: Network["dial"] = (target) => context.network?.dial(target) ?? Promise.reject(new Error("no app yet"));
    const proxy = isClosed ? new LazyListener(async () => (socket) => void serveSocks(socket, dial)) : undefined;
    await proxy?.open();
    // Left to itself, Chromium goes past a proxy for loopback.
    const route = proxy && { proxyServer: `socks5://127.0.0.1:${proxy.port}`, proxyBypassList: "<-loopback>" };
    const { browserContextId } = await root.send("Target.createBrowserContext", route);
    const context = new Context(browserContextId, root, registry);
    context.#proxy = proxy;
    await Promise.all([
      context.#openTab(),
      context.#permit(),
      root.send("Browser.setDownloadBehavior", {
        browserContextId,
        behavior: "allowAndName",
        downloadPath: context.folder,
        eventsEnabled: true,
      }),
    ]);

    return context;
  }

  private constructor(id: string, root: CDPSession, registry: Map<string, Context>) {
    this.#id = id;
    this.#root = root;
    this.#registry = registry;
    this.folder = join(tmpdir(), `lha-files-${id}`);
    registry.set(id, this);
    this.log.onPermitted = () => void this.emulate({ notifications: true }).catch(() => {});
  }

  get emulation(): Emulation {
    return this.#emulation;
  }

  /** The tab in front: the newest that is still open, but for a pop-up that was not allowed to load. */
  async tab(): Promise<Tab> {
    await this.log.changed.until(() => this.log.popupsDue <= 0, POPUP_MS);
    this.log.popupsDue = 0;
    for (const [id, opening] of [...this.#tabs].reverse()) {
      const tab = await opening.catch(() => undefined);
      if (!tab || tab.closed) continue;
      if (id === this.#ownTab || !this.#blocked.has(id) || tab.navigation.hasLoaded) return tab;
    }
    throw new Error("the browser has gone, or the page has closed itself");
  }

  adopt(targetId: string, session: CDPSession): void {
    const attaching = Tab.attach(session, targetId, this.log, this.#emulation);
    // A tab that only starts a download closes before it can be attached.
    attaching.catch(() => {});
    this.#tabs.set(targetId, attaching);
    if (this.#tabsDue > 0) this.#tabsDue--;
    else this.log.popupsDue--;
    this.log.changed.notify();
  }

  /** Leaves one blank tab. Cookies and local storage stay, as when a person closes a window. */
  async closeTabs(): Promise<void> {
    const tabs = await Promise.all(
      [...this.#tabs].map(async ([id, opening]) => [id, await opening.catch(() => undefined)] as const),
    );
    await this.#openTab();
    for (const [targetId, tab] of tabs) {
      if (!tab || tab.closed) continue;
      await this.#root.send("Target.closeTarget", { targetId });
      await this.log.changed.until(() => tab.closed, POPUP_MS);
    }
  }

  holds(targetId: string): boolean {
    return this.#tabs.has(targetId);
  }

  /** Notes that a tab was kept from leaving the app, which fails the check. */
  block(targetId: string, url: string): void {
    this.#blocked.add(targetId);
    this.log.fault ??= `the page tried to leave the app for ${url}, and checks stay within it`;
  }

  async emulate(change: Partial<Emulation>): Promise<void> {
    this.#emulation = { ...this.#emulation, ...change };
    if (change.location !== undefined || change.notifications !== undefined) await this.#permit();
    for (const tab of await this.#openTabs()) await tab.emulate(this.#emulation);
  }

  /** Cookies grow older with the clock. With `everyTick` off, each timer that falls due fires once. */
  async moveClock(clockOffsetMs: number, everyTick: boolean): Promise<void> {
    const seconds = (clockOffsetMs - (this.#emulation.clockOffsetMs ?? 0)) / 1000;
    const lasting = seconds > 0 ? (await this.cookies()).filter(({ session }) => !session) : [];
    await this.setCookies(lasting.map((cookie) => ({ ...cookie, expires: Math.max(1, cookie.expires - seconds) })));
    await this.emulate({ clockOffsetMs });
    for (const tab of await this.#openTabs()) await tab.shims.moveClock(everyTick);
  }

  /** While this is on, what the page in front sends never reaches the server. */
  async withholdWrites(on = false): Promise<void> {
    if (on || this.#withholding) await withholdWrites((await this.tab()).session, this.log, on);
    this.#withholding = on;
  }

  async cookies(): Promise<Protocol.Network.Cookie[]> {
    return (await this.#root.send("Storage.getCookies", { browserContextId: this.#id })).cookies;
  }

  async setCookies(cookies: Protocol.Network.CookieParam[]): Promise<void> {
    if (cookies.length > 0) await this.#root.send("Storage.setCookies", { browserContextId: this.#id, cookies });
  }

  /** Never rejects: a context that cannot be closed has gone with its browser. */
  async close(): Promise<void> {
    await this.#root.send("Target.disposeBrowserContext", { browserContextId: this.#id }).catch(() => {});
    this.#registry.delete(this.#id);
    this.release();
  }

  /** Frees what it holds outside the browser. */
  release(): void {
    void this.#proxy?.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #openTabs(): Promise<Tab[]> {
    const tabs = await Promise.all([...this.#tabs.values()].map((opening) => opening.catch(() => undefined)));
    return tabs.filter((tab): tab is Tab => tab !== undefined && !tab.closed);
  }

  /** Whatever is not granted is refused. */
  async #permit(): Promise<void> {
    const { location, notifications } = this.#emulation;
    const permissions: Protocol.Browser.PermissionType[] = ["clipboardReadWrite", "clipboardSanitizedWrite"];
    if (notifications !== false) permissions.push("notifications");
    if (location) permissions.push("geolocation");
    await this.#root.send("Browser.grantPermissions", { browserContextId: this.#id, permissions });
    if (notifications !== "ask") return;
    const undecided = { permission: { name: "notifications" }, setting: "prompt" } as const;
    await this.#root.send("Browser.setPermission", { browserContextId: this.#id, ...undecided });
  }

  async #openTab(): Promise<void> {
    const { width, height } = this.#emulation;
    const blank = { url: "about:blank", browserContextId: this.#id, width, height, newWindow: true };
    this.#tabsDue++;
    const { targetId } = await this.#root.send("Target.createTarget", blank);
    this.#ownTab = targetId;
    await this.log.changed.until(() => this.holds(targetId), ATTACH_MS);
    await this.#tabs.get(targetId);
  }
}
