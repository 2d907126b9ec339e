import type { ServerResponse } from "node:http";
import type { Service } from "./services/service.ts";

interface HttpFault {
  status: number;
  type?: string;
  message?: string;
  code?: string;
  headers?: Record<string, string>;
}

const HTTP_FAULTS = {
  overloaded: { status: 529, type: "overloaded_error", message: "Overloaded" },
  server_error: { status: 500, type: "api_error", message: "Internal server error" },
  timeout: { status: 504, type: "timeout_error", message: "Request timed out" },
  rate_limit: { status: 429, type: "rate_limit_error", message: "Rate limited", headers: { "retry-after": "1" } },
  spend_limit: { status: 429, type: "rate_limit_error", message: "Limit met", code: "enforced_spend_limit_reached" },
  usage_limit: { status: 400, message: "You have reached your specified workspace API usage limits." },
  no_credit: { status: 400, message: "Your credit balance is too low to access the API." },
  billing: { status: 402, type: "billing_error", message: "Payment required" },
  bad_key: { status: 401, type: "authentication_error", message: "Invalid API key" },
  too_long: { status: 400, message: "prompt is too long: 1000001 tokens > 1000000 maximum" },
  too_large: { status: 413, type: "request_too_large", message: "Request exceeds the maximum size" },
} satisfies Record<string, HttpFault>;

/**
 * `reset` drops the socket before any answer. The other four come after the reply's content and before its end:
 * an error event, a dropped socket, a clean close, or silence.
 */
export type Fault = keyof typeof HTTP_FAULTS | HttpFault | "reset" | "stream_error" | "drop" | "early_end" | "hang";

export function injectFault(fault: Fault, service: Service, response: ServerResponse, frames: () => Buffer[]) {
  if (typeof fault === "object" || fault in HTTP_FAULTS) {
    const known = HTTP_FAULTS as Record<string, HttpFault>;
    const { status, type, message, code, headers } = typeof fault === "object" ? fault : known[fault];
    for (const [name, value] of Object.entries(headers ?? {})) response.setHeader(name, value);
    return service.fail(response, {
      status,
      type: type ?? "invalid_request_error",
      message: message ?? "Injected fault",
      code,
    });
  }
  if (fault === "reset") return void response.destroy();
  response.writeHead(200, { "content-type": service.contentType }).write(Buffer.concat(frames().slice(0, -2)), () => {
    if (fault === "stream_error") service.fail(response, HTTP_FAULTS.overloaded);
    if (fault === "early_end") response.end();
    if (fault === "drop") response.socket?.end();
  });
}
