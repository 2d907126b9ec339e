import { dollars, oneLine } from "../platform/text.ts";
import type { FleetView } from "../project/fleet-view.ts";
import { elapsed } from "./units.ts";

const DOING: Record<string, string> = {
  due: "waits for a worker",
  working: "is at work",
  ready: "waits to land",
  landing: "is landing",
};
const STALE_MS = 30_000;

/** A line for each job with its worker, and for each worker that has none. */
export function describeFleet(fleet: FleetView | undefined): string[] {
  if (!fleet) return [];
  const { workers, sessions, seen } = fleet;
  const age = Date.now() - seen;
  const lines = [
    ...sessions
      .map(
        ({ id, subject, state, worker, cost_usd }) =>
          `${worker ?? "(no worker)"} ${subject} ${DOING[state]}, ${dollars(cost_usd)} (${id})`,
      )
      .sort(),
    ...workers
      .filter(({ name }) => !sessions.some(({ worker }) => worker === name))
      .map(({ name, version }) => `${name} has no job here (lha ${version})`),
    ...(age > STALE_MS ? [`This is as of ${elapsed(age)} ago: neither Temporal nor a worker answers now.`] : []),
  ];
  return [...lines.map((line) => oneLine(line, 300)), "To follow it, or to pause it with Ctrl-C: lha run --fleet"];
}
