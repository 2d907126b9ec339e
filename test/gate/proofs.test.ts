import { expect, onTestFinished, test, vi } from "vitest";
import { ProofFile, Proofs } from "../../src/gate/proofs.ts";
import { parseConfig } from "../../src/project/config.ts";
import { scratch } from "../support/scratch.ts";

test("what a long replay has proved so far outlasts a kill", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const folder = scratch();
  const open = () => new Proofs(new ProofFile(folder), "a build", parseConfig("{}"));
  const killed = open();
  killed.add("passes", "a check");
  vi.advanceTimersByTime(60_000);
  killed.observe({ id: "F001", result: "pass", message: "", ms: 60_000, looks: [] });
  expect(open().find("passes", "a check")).toEqual({});
});
