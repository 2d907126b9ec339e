import { afterAll, beforeAll, expect, test } from "vitest";
import { lhaInProcess } from "../support/in-process.ts";
import { userGit } from "../support/lha.ts";
import { makeProject, withModel } from "../support/project.ts";
import { startCollector } from "./collector.ts";

// The other tests of the views draw events that they wrote themselves. These hold the views to a real session's.
const collector = await startCollector();
const { model, run } = await withModel(undefined, { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
const dir = makeProject({ features: 1 });
let log: string;

beforeAll(async () => {
  const { exitCode, stderr } = await run(dir, "code");
  expect(exitCode, stderr).toBe(0);
  log = stderr;
});

afterAll(async () => {
  collector.close();
  await model.close();
});

test("the log tells its steps and its gate", () => {
  expect(log).toMatch(
    /F001 step 1 write_file items\/F001 \(\d+s, \$\d.*gate ✓.*reviewer-1: verdict.*F001 passed after 3 steps/s,
  );
});

test("--step gives what the model service received", async () => {
  const shown = JSON.parse((await lhaInProcess(dir, ["trace", "F001", "--step", "2", "--json"])).stdout);
  const received = JSON.parse(
    JSON.stringify(model.requests[1]?.body, (key, value) => (key === "cache_control" ? undefined : value)),
  );
  expect(shown.messages).toEqual(received.messages);
  expect(shown.tools).toEqual(received.tools);
  expect(shown.system).toBe(model.requests[1]?.system);
});

test("the collector has a span for each reply, and the reviewer inside the gate inside submit", () => {
  const { spans } = collector;
  const line = (span = spans.find(({ name }) => name === "invoke_agent reviewer")): string[] => {
    const parent = spans.find(({ id }) => id === span?.parent);
    return [...(parent ? line(parent) : []), span?.name ?? ""];
  };
  expect(line()).toEqual([
    "session F001",
    "invoke_agent coder",
    "execute_tool submit",
    "gate",
    "invoke_agent reviewer",
  ]);
  expect(spans.filter(({ name }) => name.startsWith("chat "))).toHaveLength(model.requests.length);
});

test("the report has its screenshot, verdict and commit", async () => {
  const { stdout } = await lhaInProcess(dir, ["report", "--out", "-"]);
  const row = stdout.split('<details class="row"')[1];
  for (const part of [
    'src="data:image/',
    "The check covers the steps.",
    userGit(dir, "rev-parse", "HEAD").slice(0, 7),
  ]) {
    expect(row?.includes(part), part).toBe(true);
  }
});
