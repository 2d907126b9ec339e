import type { CDPSession } from "puppeteer-core";
import { isWrite, type PageLog } from "./page-log.ts";

/** Whether each tab whose requests pass through here withholds them now. */
const withholding = new WeakMap<CDPSession, boolean>();

/** The protocol cannot hold back a socket's messages, so the page's own `send` is put aside. */
const MUTE_SOCKETS = "WebSocket.prototype.lhaSend ??= WebSocket.prototype.send; WebSocket.prototype.send = () => {}";
const UNMUTE_SOCKETS = "WebSocket.prototype.send = WebSocket.prototype.lhaSend ?? WebSocket.prototype.send";

/**
 * Keeps a tab's writes from the server, or lets later ones through again. A withheld request is never answered: an error
 * would have an optimistic page take its change back. A form's is dropped, so that its page can still be read.
 */
export async function withholdWrites(session: CDPSession, log: PageLog, on: boolean): Promise<void> {
  const isNew = !withholding.has(session);
  withholding.set(session, on);
  if (isNew) {
    session.on("Fetch.requestPaused", ({ requestId, networkId = "", request, resourceType }) => {
      const ignore = (): void => {};
      if (!withholding.get(session) || !isWrite(request))
        session.send("Fetch.continueRequest", { requestId }).catch(ignore);
      else if (resourceType === "Document")
        session.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(ignore);
      else log.forget(networkId);
    });
    // It stays enabled: disabling it would send what was withheld.
    await session.send("Fetch.enable");
  }
  // A page that is just being left has no socket to mute.
  await session.send("Runtime.evaluate", { expression: on ? MUTE_SOCKETS : UNMUTE_SOCKETS }).catch(() => {});
}
