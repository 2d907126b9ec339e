import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CDPSession, Protocol } from "puppeteer-core";
import { isInApp } from "../address.ts";
import type { Context } from "./context.ts";

type TargetInfo = Protocol.Target.TargetInfo;

/** Hands the events of the whole browser to the contexts that they concern. */
export async function routeEvents(root: CDPSession, contexts: Map<string, Context>): Promise<void> {
  root.on("Target.targetCreated", ({ targetInfo }) => adoptPopup(targetInfo, contexts));
  root.on("Fetch.requestPaused", (event) => void guardNavigation(event, root, contexts).catch(() => {}));

  const names = new Map<string, string>();
  root.on("Browser.downloadWillBegin", ({ guid, suggestedFilename }) => names.set(guid, suggestedFilename));
  root.on("Browser.downloadProgress", ({ guid, state }) => {
    if (state === "inProgress") return;
    for (const { folder, downloads } of state === "completed" ? contexts.values() : []) {
      const path = join(folder, guid);
      if (existsSync(path)) downloads.push({ name: names.get(guid) ?? "", path });
    }
    names.delete(guid);
  });

  await root.send("Target.setDiscoverTargets", { discover: true, filter: [{ type: "page" }] });
  await root.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] });
}

function adoptPopup({ targetId, browserContextId = "" }: TargetInfo, contexts: Map<string, Context>): void {
  const context = contexts.get(browserContextId);
  if (!context?.origin) return;
  // A tab that only starts a download closes before it can be attached.
  context.adopt(targetId).catch(() => {});
  context.journal.popupsDue--;
  context.journal.bell.ring();
}

/** A tab's main frame has the tab's id. Frames within a page may show what they like. */
function guardNavigation(
  { requestId, request, frameId }: Protocol.Fetch.RequestPausedEvent,
  root: CDPSession,
  contexts: Map<string, Context>,
): Promise<void> {
  const context = [...contexts.values()].find((next) => next.holds(frameId));
  if (!context?.origin || isInApp(request.url, context.origin))
    return root.send("Fetch.continueRequest", { requestId });
  context.journal.fault ??= `the page tried to leave the app for ${request.url}, and checks stay within it`;
  return root.send("Fetch.failRequest", { requestId, errorReason: "Aborted" });
}
