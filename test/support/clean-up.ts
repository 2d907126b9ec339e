import { afterAll, vi } from "vitest";
import { removeScratch } from "./scratch.ts";

afterAll(() => {
  removeScratch();
  // The worker's next file gets its own copy of every module's state and hooks.
  vi.resetModules();
});
