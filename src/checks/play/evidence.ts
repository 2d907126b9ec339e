import { clip } from "../../platform/text.ts";
import { within } from "../waiting.ts";
import type { Player } from "./player.ts";

const EVIDENCE_MS = 10_000;

/** The console errors and failed requests of every user, as sections of text. Each is given once. */
export function takePageErrors({ state: { users } }: Player): string[] {
  const gather = (list: "consoleErrors" | "failedRequests"): string[] =>
    [...users.values()].flatMap(({ name, context }) =>
      (context?.log[list].splice(0) ?? []).map((line) => (users.size > 1 ? `${name}: ${line}` : line)),
    );
  return [
    section("Console errors", clip(gather("consoleErrors").join("\n"), 1200)),
    section("Failed requests", clip(gather("failedRequests").join("\n"), 800)),
  ];
}

/** The accessibility tree of the page that was used last, if it can still tell. */
export async function outlineOf(player: Player, maxBytes: number): Promise<string> {
  const outline = await tolerantly(async () => {
    const page = await (await player.current?.tab())?.page();
    const frames = page ? [page, ...(await page.inner("other").catch(() => []))] : [];
    const parts = await Promise.all(frames.map((frame) => frame.call("outline").catch(() => "")));
    return parts.filter(Boolean).join("\nIn a frame of another origin: ");
  });
  const whose = player.state.users.size > 1 ? ` of ${player.current?.name}` : "";
  return section(`The page${whose}`, clip(outline ?? "", maxBytes));
}

export function screenshotOf(player: Player): Promise<Uint8Array | undefined> {
  return tolerantly(async () => {
    const tab = await player.current?.tab();
    await tab?.call("restAnimations").catch(() => {});
    return tab?.screenshot();
  });
}

export function section(title: string, text: string): string {
  return text.trim() && `${title}:\n${text.trimEnd().replace(/^/gm, "  ")}`;
}

/** Evidence that cannot be had is left out: the failure itself has been found already. */
function tolerantly<T>(work: () => Promise<T>): Promise<T | undefined> {
  return within(EVIDENCE_MS, work()).catch(() => undefined);
}
