import type { CDPSession, Protocol } from "puppeteer-core";
import { clip, oneLine } from "../../platform/text.ts";
import { NOTIFICATION_MARK } from "../page/shims/notifications.ts";
import { Condition } from "../waiting.ts";

const KEPT = 8;
const MOST_REQUESTED = 40;
/** A request that has taken longer is a long poll, or will not end. */
const LONGEST_SAVE_MS = 1500;

/** What has happened in one user's tabs. */
export class PageLog {
  readonly changed = new Condition();
  readonly consoleErrors: string[] = [];
  readonly failedRequests: string[] = [];
  /** The addresses that were asked for, without their queries. */
  readonly requested = new Set<string>();
  /** The ids of the frames that the pages hold. */
  readonly frames = new Set<string>();
  /** Fails the check: an uncaught exception, or an attempt to leave the app. */
  fault: string | undefined;
  crashed = false;
  /** How many requests and socket messages have gone to the pages' own host that could change something there. */
  writes = 0;
  lastDialog: string | undefined;
  /** The title and body of the last notification that a page showed. */
  lastNotification: string[] | undefined;
  /** Called when a page has asked to show notifications. */
  onPermitted: (() => void) | undefined;
  /** For the next dialogs, in order. */
  readonly answers: { accept: boolean; promptText?: string }[] = [];
  /** The answer to the latest page load. */
  page: { status: number; headers: Record<string, string>; body(): Promise<string> } | undefined;
  /** Tabs that a page has asked for and the browser has yet to announce. */
  popupsDue = 0;
  readonly #requests = new Map<string, { line: string; awaitedUntil: number }>();

  follow(session: CDPSession, mainFrame: string): void {
    session.on("Runtime.exceptionThrown", ({ exceptionDetails }) => {
      this.fault ??= `uncaught exception in the page: ${describeException(exceptionDetails)}`;
    });
    session.on("Runtime.consoleAPICalled", ({ type, args }) => {
      if (args[0]?.value === NOTIFICATION_MARK) this.#notify(args.slice(1).map(({ value }) => String(value)));
      if (type === "error" || type === "assert") keep(this.consoleErrors, args.map(describeValue).join(" "));
    });
    session.on("Log.entryAdded", ({ entry }) => {
      if (entry.level === "error" && entry.source !== "network") keep(this.consoleErrors, entry.text);
    });
    session.on("Page.javascriptDialogOpening", (dialog) => {
      session.send("Page.handleJavaScriptDialog", this.#answer(dialog)).catch(() => {});
    });
    session.on("Inspector.targetCrashed", () => {
      this.crashed = true;
    });
    session.on("Page.frameAttached", ({ frameId }) => this.frames.add(frameId));
    session.on("Page.frameDetached", ({ frameId }) => this.frames.delete(frameId));
    session.on("Page.windowOpen", () => this.popupsDue++);
    this.#followRequests(session, mainFrame);
  }

  /** Waits briefly for what the page is still sending, as a person would before leaving it. */
  async quiet(): Promise<void> {
    const idle = (): boolean =>
      [...this.#requests.values()].every(({ awaitedUntil }) => awaitedUntil < performance.now());
    await this.changed.until(idle, LONGEST_SAVE_MS);
  }

  /** Nobody is to wait for a request that will never be answered. */
  forget(requestId: string): void {
    this.#requests.delete(requestId);
    this.changed.notify();
  }

  #followRequests(session: CDPSession, mainFrame: string): void {
    const end = (requestId: string, failure: string | number | false): void => {
      const line = this.#requests.get(requestId)?.line;
      if (line && failure && !line.endsWith("/favicon.ico")) keep(this.failedRequests, `${line}: ${failure}`);
      this.#requests.delete(requestId);
      this.changed.notify();
    };
    session.on("Network.requestWillBeSent", ({ requestId, request, type, documentURL }) => {
      if (isWrite(request) && hostOf(request.url) === hostOf(documentURL)) this.writes++;
      if (this.requested.size < MOST_REQUESTED) this.requested.add(request.url.slice(0, 300).replace(/[?#].*/s, ""));
      const saves = type === "Fetch" || type === "XHR" || (type === "Document" && isWrite(request));
      const awaitedUntil = saves ? performance.now() + LONGEST_SAVE_MS : 0;
      this.#requests.set(requestId, { line: `${request.method} ${clip(request.url, 200)}`, awaitedUntil });
    });
    session.on("Network.responseReceived", ({ requestId, type, frameId, response: { status, headers } }) => {
      end(requestId, status >= 400 && status);
      if (type === "Document" && frameId === mainFrame)
        this.page = { status, headers, body: () => bodyOf(session, requestId) };
    });
    session.on("Network.webSocketFrameSent", () => this.writes++);
    session.on("Network.loadingFailed", ({ requestId, canceled, errorText }) => end(requestId, !canceled && errorText));
  }

  #notify(texts: string[]): void {
    if (texts.length > 0) this.lastNotification = texts;
    else this.onPermitted?.();
  }

  #answer({ type, message, defaultPrompt }: Protocol.Page.JavascriptDialogOpeningEvent): { accept: boolean } {
    if (type === "beforeunload") return { accept: true };
    this.lastDialog = message;
    const answer = this.answers.shift();
    if (!answer && type !== "alert")
      keep(this.consoleErrors, `lha dismissed ${type}("${message}"): no "dialog" step came before it`);
    return { accept: false, promptText: defaultPrompt, ...answer };
  }
}

export function isWrite({ method }: Protocol.Network.Request): boolean {
  return !["GET", "HEAD", "OPTIONS"].includes(method);
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : "";
}

async function bodyOf(session: CDPSession, requestId: string): Promise<string> {
  const { body = "", base64Encoded } =
    (await session.send("Network.getResponseBody", { requestId }).catch(() => {})) ?? {};
  return base64Encoded ? Buffer.from(body, "base64").toString() : body;
}

function keep(lines: string[], text: string): void {
  const line = oneLine(text, 300);
  if (!lines.includes(line) && lines.push(line) > KEPT) lines.shift();
}

function describeException({ exception, text, url, lineNumber }: Protocol.Runtime.ExceptionDetails): string {
  const lines = (exception ? describeValue(exception) : text).split("\n").slice(0, 4);
  return clip(lines.length === 1 && url ? `${lines[0]} (${url}:${lineNumber + 1})` : lines.join("\n"), 800);
}

function describeValue({ value, description, preview, subtype, type }: Protocol.Runtime.RemoteObject): string {
  if (!preview || subtype) return description ?? String(value ?? subtype ?? type);
  return `{${preview.properties.map((property) => `${property.name}: ${property.value}`).join(", ")}}`;
}
