// Unlike the rest of src/checks/page/, this runs in the app's own world. It runs again whenever the options change.
import { installClock } from "./clock.ts";
import { installNotifications } from "./notifications.ts";

export interface ShimOptions {
  clockOffsetMs?: number;
  notifications?: boolean | "ask";
}

export function install({ clockOffsetMs, notifications }: ShimOptions): void {
  if (clockOffsetMs !== undefined) once("lha.clock", () => installClock(clockOffsetMs));
  if (notifications !== undefined) once("lha.notifications", installNotifications).permit(notifications);
}

function once<Handle>(name: string, make: () => Handle): Handle {
  const key = Symbol.for(name);
  if (!(key in globalThis)) Object.defineProperty(globalThis, key, { value: make() });
  return Reflect.get(globalThis, key);
}
