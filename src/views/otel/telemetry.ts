import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { View } from "../live.ts";

/**
 * Sends sessions as OpenTelemetry spans, if the environment names a collector. Otherwise the SDK is not even loaded.
 * Nothing that goes wrong here is more than a warning.
 */
export async function telemetryView(env: Env, secrets: readonly string[] = []): Promise<View | undefined> {
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim();
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || (base && `${base.replace(/\/$/, "")}/v1/traces`);
  if (!url || env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER === "none") return undefined;
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    warn("the OTLP endpoint is not an http:// or https:// address, so no spans are sent");
    return undefined;
  }
  try {
    const { exportSpans } = await import("./export.ts");
    return exportSpans(url, env, secrets, warn);
  } catch (error) {
    warn(`OpenTelemetry did not start, so no spans are sent: ${messageOf(error)}`);
    return undefined;
  }
}

function warn(message: string): void {
  process.stderr.write(`warning: ${oneLine(message, 400)}\n`);
}
