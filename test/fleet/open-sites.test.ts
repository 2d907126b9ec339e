import { expect, onTestFinished, test, vi } from "vitest";
import { OpenSites } from "../../src/operations/fleet/open-sites.ts";

const HOUR = 3_600_000;

test("a worker keeps a project open while it has work, and opens it anew after a fault or a rest", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [sites, log] = [new OpenSites(), [] as string[]];
  const open = async () => {
    log.push("open");
    return { close: async () => void log.push("close") };
  };
  const work = (ms: number) => sites.use("shop", open, () => new Promise((done) => setTimeout(done, ms)));

  const noRemote = () => Promise.reject(new Error("no remote"));
  await expect(sites.use("shop", noRemote, async () => {})).rejects.toThrow("no remote");
  void Promise.all([work(1), work(2 * HOUR)]);
  await vi.advanceTimersByTimeAsync(2 * HOUR);
  expect(log).toEqual(["open"]);
  await vi.advanceTimersByTimeAsync(HOUR);
  expect(log).toEqual(["open", "close"]);
  await sites.use("shop", open, async () => {});
  await sites.close();
  expect(log).toEqual(["open", "close", "open", "close"]);
});
