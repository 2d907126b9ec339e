import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseStrictJson } from "../platform/json.ts";
import { FILES } from "./layout.ts";

const FORMAT = 1;

/** A fleet's run as this clone last saw it. */
export interface FleetView {
  /** Milliseconds since 1970. */
  seen: number;
  remote: string;
  workers: { name: string; version: string }[];
  sessions: { id: string; subject: string; state: string; worker?: string; cost_usd: number }[];
}

export function readFleetView(dir: string): FleetView | undefined {
  const stored =
    existsSync(join(dir, FILES.fleet)) && Object(parseStrictJson(readFileSync(join(dir, FILES.fleet), "utf8")));
  return stored?.format === FORMAT ? stored.view : undefined;
}

/** An attached run writes it more often than this. */
export function isFresh({ seen }: FleetView): boolean {
  return Date.now() - seen < 5000;
}

/** With none, the run is over. */
export function saveFleetView(dir: string, view: FleetView | undefined): void {
  if (view) writeFileSync(join(dir, FILES.fleet), JSON.stringify({ format: FORMAT, view }));
  else rmSync(join(dir, FILES.fleet), { force: true });
}
