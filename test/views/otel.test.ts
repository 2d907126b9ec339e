import { createRequire } from "node:module";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import type { Env } from "../../src/platform/settings.ts";
import type { EventBody, TraceEvent } from "../../src/trace/events.ts";
import { telemetryView } from "../../src/views/otel/telemetry.ts";
import { type ReceivedSpan, startCollector } from "./collector.ts";
import { KEY, START, sessionBodies, stamped, step } from "./events.ts";

const SESSION = stamped("s1", sessionBodies());

async function send(events: TraceEvent[], env: (url: string) => Env = () => ({}), status?: number | "hang") {
  const collector = await startCollector(status);
  onTestFinished(collector.close);
  const view = await telemetryView({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env(collector.url) });
  for (const event of events) view?.listener(event);
  await view?.close();
  return { ...collector, named: (name: string) => collector.spans.find((span) => span.name === name) };
}

function treeOf(spans: ReceivedSpan[], parent?: string, indent = ""): string[] {
  return spans
    .filter((span) => span.parent === parent)
    .sort((a, b) => a.start - b.start)
    .flatMap((span) => [`${indent}${span.name}`, ...treeOf(spans, span.id, `${indent}  `)]);
}

function watchStderr() {
  const spy = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  return () => spy.mock.calls.map(([line]) => String(line));
}

afterEach(() => vi.restoreAllMocks());

test("the SDK is loaded only once an endpoint is set", async () => {
  const isLoaded = () =>
    Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes("@opentelemetry/exporter"));
  expect(await telemetryView({})).toBeUndefined();
  expect((await send(SESSION, () => ({ OTEL_SDK_DISABLED: "true" }))).requests).toEqual([]);
  expect(isLoaded()).toBe(false);
  await send([]);
  expect(isLoaded()).toBe(true);
});

test("a session is one tree: agents, their replies and tools, and the gate inside submit", async () => {
  const { spans, requests } = await send(SESSION);
  expect(requests[0]?.url).toBe("/v1/traces");
  expect(new Set(spans.map((span) => span.trace)).size).toBe(1);
  expect(treeOf(spans)).toEqual([
    "session F001",
    "  invoke_agent coder",
    "    chat test-model",
    "    execute_tool bash",
    "    chat test-model",
    "    execute_tool wait_for_subagents",
    "    invoke_agent explorer",
    "      chat test-model",
    "      execute_tool read_file",
    "      chat test-model",
    "      execute_tool symbols",
    "    invoke_agent explorer",
    "      chat test-model",
    "      execute_tool search",
    "    chat test-model",
    "    execute_tool submit",
    "      gate",
    "        gate rule the check passes",
    "        invoke_agent reviewer",
    "          chat test-model",
    "          execute_tool verdict",
  ]);
  for (const span of spans) {
    const parent = spans.find(({ id }) => id === span.parent) ?? span;
    expect(span.start >= parent.start && span.end <= parent.end, span.name).toBe(true);
  }
});

test("spans carry the events' own times, usage and errors", async () => {
  const { named } = await send(SESSION);
  expect(named("chat test-model")).toMatchObject({
    isClient: true,
    start: START + 3100,
    end: START + 4000,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "anthropic",
      "gen_ai.conversation.id": "s1",
      "gen_ai.response.finish_reasons": ["tool_use"],
      "gen_ai.usage.input_tokens": 3300,
      "gen_ai.usage.cache_read.input_tokens": 3000,
      "gen_ai.usage.cache_write.input_tokens": 100,
      "gen_ai.usage.cache_creation.input_tokens": 100,
      "gen_ai.usage.output_tokens": 50,
      "lha.cost_usd": 0.02,
    },
    resource: { "service.name": "lha" },
  });
  expect(named("execute_tool bash")).toMatchObject({ failed: true, attributes: { "error.type": "tool_error" } });
  expect(named("session F001")).toMatchObject({ failed: false, attributes: { "lha.outcome": "passed" } });
});

test("the variables for traces win over the general ones", async () => {
  const { requests, spans } = await send(SESSION, (url) => ({
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/own/path`,
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Basic%20YTpi==, x-project=general",
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: "x-project=chat",
    OTEL_SERVICE_NAME: "nightly",
    OTEL_RESOURCE_ATTRIBUTES: "team=web",
  }));
  expect(requests[0]).toMatchObject({
    url: "/own/path",
    headers: { authorization: "Basic YTpi==", "x-project": "chat" },
  });
  expect(spans[0]?.resource).toMatchObject({ "service.name": "nightly", team: "web" });
});

test("what the model read and wrote is sent only on request, and then without secrets", async () => {
  const events = SESSION.map((event) =>
    event.type === "reply" ? { ...event, content: [{ type: "text", text: `I saw ${KEY}` }] } : event,
  );
  expect(JSON.stringify((await send(events)).spans)).not.toMatch(/I saw|npm test|Build this|You are the/);
  const { named, spans } = await send(events, () => ({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" }));
  expect(named("chat test-model")?.attributes).toMatchObject({
    "gen_ai.input.messages": expect.stringContaining("Build this"),
    "gen_ai.output.messages": expect.stringContaining("I saw [masked]"),
  });
  expect(named("execute_tool bash")?.attributes["gen_ai.tool.call.arguments"]).toContain("npm test");
  expect(JSON.stringify(spans)).not.toContain(KEY);
});

test("sessions that run at once stay apart, and one that is resumed and cut short still arrives", async () => {
  const resumed: EventBody[] = [
    { type: "session_resumed", title: "Rename", feature: "F002" },
    ...step("main", 9, "bash", {}),
  ];
  const { spans } = await send([...SESSION, ...stamped("s2", resumed)].sort((a, b) => a.t - b.t));
  const second = spans.filter((span) => span.attributes["session.id"] === "s2");
  expect(treeOf(second)).toEqual([
    "session F002",
    "  invoke_agent main",
    "    chat test-model",
    "    execute_tool bash",
  ]);
  expect(new Set(spans.map((span) => span.trace)).size).toBe(2);
});

test.each([401, 503, "hang"] as const)("a collector that answers %s costs one warning", async (status) => {
  const warnings = watchStderr();
  await send(SESSION, () => ({ OTEL_EXPORTER_OTLP_TIMEOUT: "300" }), status);
  expect(warnings()).toEqual([
    expect.stringMatching(/^warning: some spans did not reach http:\/\/127\.0\.0\.1:\d+ \(.+\)/),
  ]);
});

test("an endpoint that is no address costs one warning", async () => {
  const warnings = watchStderr();
  expect(await telemetryView({ OTEL_EXPORTER_OTLP_ENDPOINT: "not an address" })).toBeUndefined();
  expect(warnings()).toEqual([expect.stringContaining("no spans are sent")]);
});
