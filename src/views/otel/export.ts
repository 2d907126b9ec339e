import { unescape as percentDecode } from "node:querystring";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import { codeOf, messageOf } from "../../platform/errors.ts";
import { packageVersion } from "../../platform/paths.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import { type Env, secretsIn } from "../../platform/settings.ts";
import type { View } from "../live.ts";
import { SessionSpans } from "./spans.ts";

/** Retries included. It is also the longest that a dead collector delays lha's exit; the SDK's own is 10 s. */
const TIMEOUT_MS = 3000;

/** Turns events into spans, which the SDK sends in batches in the background. */
export function exportSpans(url: string, env: Env, secrets: readonly string[], warn: (message: string) => void): View {
  let failure: unknown;
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({
      "service.name": "lha",
      "service.version": packageVersion(),
      ...pairs(env.OTEL_RESOURCE_ATTRIBUTES),
      ...(env.OTEL_SERVICE_NAME ? { "service.name": env.OTEL_SERVICE_NAME } : {}),
    }),
    spanProcessors: [new BatchSpanProcessor(exporterFor(url, env, (error) => (failure ??= error)))],
  });
  const tracer = provider.getTracer("lha", packageVersion());
  const withContent = /^(true|span_only|span_and_event)$/i.test(
    env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "",
  );
  const known = [...secrets, ...secretsIn(env)];
  const sessions = new Map<string, SessionSpans>();
  return {
    listener(event) {
      if (event.type === "session_started" || event.type === "session_resumed") {
        sessions.get(event.session)?.end(event.t);
        sessions.set(event.session, new SessionSpans(tracer, event, withContent));
      }
      sessions.get(event.session)?.hear(event.type === "reply" && withContent ? maskSecrets(event, known) : event);
      if (event.type === "session_finished" || event.type === "session_paused") sessions.delete(event.session);
    },
    async close() {
      for (const spans of sessions.values()) spans.end(Date.now());
      sessions.clear();
      await provider.shutdown().catch((error: unknown) => (failure ??= error));
      if (failure === undefined) return;
      const cause = messageOf(failure) || codeOf(failure);
      warn(`some spans did not reach ${new URL(url).origin} (${cause}). lha sends OTLP as protobuf over HTTP.`);
    },
  };
}

function exporterFor(url: string, env: Env, onFailure: (error: unknown) => void): SpanExporter {
  const timeout = Number(env.OTEL_EXPORTER_OTLP_TRACES_TIMEOUT || env.OTEL_EXPORTER_OTLP_TIMEOUT);
  const exporter = new OTLPTraceExporter({
    url,
    headers: { ...pairs(env.OTEL_EXPORTER_OTLP_HEADERS), ...pairs(env.OTEL_EXPORTER_OTLP_TRACES_HEADERS) },
    timeoutMillis: timeout > 0 && Number.isFinite(timeout) ? timeout : TIMEOUT_MS,
  });
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error) onFailure(result.error);
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

/** OpenTelemetry's `name=value,name=value`, with percent escapes. */
function pairs(text = ""): Record<string, string> {
  const matches = text.split(",").map((pair) => /^\s*([^=\s]+)\s*=(.*)$/.exec(pair));
  return Object.fromEntries(
    matches.flatMap((match) => (match ? [[match[1], percentDecode(match[2] ?? "").trim()]] : [])),
  );
}
