import type { CDPSession } from "puppeteer-core";
import { StepFailure } from "../result.ts";
import { Condition } from "../waiting.ts";

/** How long a navigation that a page asked for may take to start. One to `mailto:` never does. */
const START_MS = 1000;
/** How long a parsed page waits for its images and fonts. */
const ASSETS_MS = 2000;

/** Moves a tab between documents, and knows when it is between two. */
export class Navigation {
  /** The address that would not load, while the tab shows the browser's error page. */
  unreachable: string | undefined;
  readonly #session: CDPSession;
  readonly #changed = new Condition();
  #arrivals = 0;
  #leavingUntil = 0;
  #loadingUntil = 0;

  constructor(session: CDPSession, mainFrame: string) {
    this.#session = session;
    const update = (frameId: string, change: () => void): void => {
      if (frameId === mainFrame) change();
      this.#changed.notify();
    };
    session.on("Page.frameRequestedNavigation", ({ frameId, disposition }) => {
      if (frameId === mainFrame && disposition === "currentTab") this.#leavingUntil = performance.now() + START_MS;
    });
    session.on("Page.frameStartedLoading", ({ frameId }) => {
      if (frameId === mainFrame) this.#leavingUntil = Number.POSITIVE_INFINITY;
    });
    session.on("Page.frameNavigated", ({ frame }) =>
      update(frame.id, () => {
        this.#arrivals++;
        this.unreachable = frame.unreachableUrl;
        this.#leavingUntil = 0;
        this.#loadingUntil = Number.POSITIVE_INFINITY;
      }),
    );
    session.on("Page.navigatedWithinDocument", ({ frameId }) =>
      update(frameId, () => {
        this.#arrivals++;
        this.#leavingUntil = 0;
      }),
    );
    session.on("Page.domContentEventFired", () => {
      this.#loadingUntil = performance.now() + ASSETS_MS;
    });
    session.on("Page.frameStoppedLoading", ({ frameId }) =>
      update(frameId, () => {
        this.#leavingUntil = 0;
        this.#loadingUntil = 0;
      }),
    );
  }

  get hasLoaded(): boolean {
    return this.#arrivals > 0;
  }

  /** Whether the tab came to rest within `ms`. */
  settle(ms: number): Promise<boolean> {
    const resting = (): boolean => Math.max(this.#leavingUntil, this.#loadingUntil) <= performance.now();
    return this.#changed.until(() => resting() || this.#session.detached, ms);
  }

  /** A page with an error status has loaded all the same. An address that is a download leaves the tab as it is. */
  goto(url: string, ms: number): Promise<void> {
    return this.#move(ms, async () => {
      const { errorText, isDownload } = await this.#session.send("Page.navigate", { url });
      if (errorText && !isDownload && errorText !== "net::ERR_HTTP_RESPONSE_CODE_FAILURE") {
        throw new StepFailure(`${url} did not load: ${errorText}`);
      }
      return !isDownload;
    });
  }

  async reload(ms: number): Promise<void> {
    await this.#move(ms, () => this.#session.send("Page.reload").then(() => true));
    if (this.unreachable) throw new StepFailure(`${this.unreachable} did not load`);
  }

  async back(ms: number): Promise<void> {
    const { currentIndex, entries } = await this.#session.send("Page.getNavigationHistory");
    const entry = entries[currentIndex - 1];
    if (!entry || entry.url === "about:blank") throw new StepFailure("there is no earlier page of the app");
    await this.#move(ms, () =>
      this.#session.send("Page.navigateToHistoryEntry", { entryId: entry.id }).then(() => true),
    );
  }

  async #move(ms: number, start: () => Promise<boolean>): Promise<void> {
    const before = this.#arrivals;
    if (!(await start())) return;
    const arrived = await this.#changed.until(() => this.#arrivals > before || this.#session.detached, ms);
    if (!arrived || !(await this.settle(ms))) throw new StepFailure(`the page did not finish loading in ${ms} ms`);
  }
}
