import type { CDPSession } from "puppeteer-core";
import { messageOf } from "../../platform/errors.ts";
import { timeZoneOf } from "../../platform/time.ts";
import type { Do } from "../schema.ts";

type Given = Omit<Do<"emulate">, "do" | "as" | "timeout_ms" | "note">;

/** The device and the place that one user's tabs pretend to have. */
export interface Emulation extends Given {
  width: number;
  height: number;
  offline: boolean;
  color_scheme: NonNullable<Given["color_scheme"]>;
  /** How far the pages' clock is ahead. Without it they have the browser's own, which cannot be moved. */
  clockOffsetMs?: number;
}

export const USUAL_EMULATION: Emulation = { width: 1280, height: 720, offline: false, color_scheme: "light" };

/** What no step has asked for costs no message. */
export async function applyEmulation(session: CDPSession, emulation: Emulation): Promise<void> {
  const { width, height, color_scheme, reduced_motion, touch, timezone, locale, location } = emulation;
  await Promise.all([
    session.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false }),
    session.send("Emulation.setEmulatedMedia", {
      features: [
        { name: "prefers-color-scheme", value: color_scheme },
        { name: "prefers-reduced-motion", value: reduced_motion ? "reduce" : "" },
      ],
    }),
    applyNetwork(session, emulation),
    touch !== undefined && session.send("Emulation.setTouchEmulationEnabled", { enabled: touch, maxTouchPoints: 5 }),
    timezone &&
      session.send("Emulation.setTimezoneOverride", { timezoneId: timeZoneOf(timezone) }).catch(unlessInherited),
    locale && session.send("Emulation.setLocaleOverride", { locale }).catch(unlessInherited),
    // An empty agent leaves the browser's own.
    locale && session.send("Emulation.setUserAgentOverride", { userAgent: "", acceptLanguage: locale }),
    location && session.send("Emulation.setGeolocationOverride", { accuracy: 10, ...location }),
  ]);
}

export async function applyNetwork(session: CDPSession, { offline, latency_ms = 0 }: Emulation): Promise<void> {
  const unlimited = { downloadThroughput: -1, uploadThroughput: -1 };
  await session.send("Network.emulateNetworkConditions", { offline, latency: latency_ms, ...unlimited });
}

/** These two belong to a process, which a pop-up shares with the page that opened it. */
function unlessInherited(error: unknown): void {
  if (!/already in effect/.test(messageOf(error))) throw error;
}
