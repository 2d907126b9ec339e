import { APIError } from "@anthropic-ai/sdk";
import { codeOf, Exit, LhaError, messageOf } from "../platform/errors.ts";
import { oneLine } from "../platform/text.ts";

/** What a request can do without, and a loosely compatible server may refuse. */
export type Extra = "caching" | "effort" | "long_replies";

/** Why a request got no usable reply, sorted by what can be done about it. */
export type Fault = { reason: string } & (
  | { kind: "passing"; retryAfterMs?: number; unreachable?: boolean }
  /** `window` is the model's context size, if the service named it. */
  | { kind: "too_long"; window?: number }
  | { kind: "extra"; extra: Extra }
  /** The service refused that part of the history, or some other. */
  | { kind: "thinking" | "image" | "invalid" }
  | { kind: "fatal"; error: LhaError }
);

/** An error in mid-stream has a type but no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};
const NO_CREDIT = /credit balance is too low|API usage limits|spend_limit_reached/i;
const TOO_LONG = /prompt is too long|context (size|length|window|limit)|too many tokens/i;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|SSL|bad port/;
const CHECK_ADDRESS = "Check that ANTHROPIC_BASE_URL is a server of the Messages API.";
const KEPT = "The session is kept, and no attempt is counted.";

export function faultOf(error: unknown, model: string, address: string): Fault {
  if (!(error instanceof APIError) || (error.status === undefined && !error.error)) {
    const cause = rootCause(error);
    const reason = `no answer from ${address}: ${oneLine(messageOf(cause) || (codeOf(cause) ?? ""))}`;
    return { kind: "passing", reason, unreachable: UNREACHABLE.test(codeOf(cause) ?? messageOf(cause)) };
  }
  const status = error.status ?? STATUS_OF_TYPE[error.type ?? ""] ?? 500;
  const said = oneLine(error.apiMessage ?? error.message, 400);
  const reason = `${error.status ?? error.type ?? "error"}: ${said}`;
  const fatal = (cause: string, hint: string, exit: LhaError["exitCode"] = Exit.badInput): Fault => {
    return { kind: "fatal", reason, error: new LhaError(`${cause} (${reason})`, hint, exit) };
  };

  if (status === 402 || NO_CREDIT.test(`${said} ${error.errorCode}`)) {
    const hint = `${KEPT} Add credit or raise the account's limit, then run the command again.`;
    return fatal("the model service is out of credit", hint, Exit.serviceUnavailable);
  }
  if (status === 401 || status === 403) {
    return fatal(
      `${address} rejected the key`,
      "Check ANTHROPIC_API_KEY, in the environment or in the project's .env.",
    );
  }
  if (status === 404) {
    const hint = "Check the name (LHA_MODEL, or .lha/config.json), and that ANTHROPIC_BASE_URL does not end in /v1.";
    return fatal(`${address} does not know the model ${model}`, hint);
  }
  if (status === 413 || (status !== 429 && TOO_LONG.test(said)))
    return { kind: "too_long", reason, window: windowIn(said) };
  // llama.cpp answers 500 to an image that its model cannot read.
  if (/image input is not supported/i.test(said)) return { kind: "image", reason };
  if (status === 400 || status === 422) return refusal(reason);
  if ([408, 409, 429].includes(status) || status >= 500) {
    return { kind: "passing", reason, retryAfterMs: retryAfterMs(error.headers) };
  }
  return fatal(`${address} refused the request`, CHECK_ADDRESS);
}

export function notTheApi(address: string): Fault {
  const reason = `${address} answered, but not with a model's reply`;
  return { kind: "fatal", reason, error: new LhaError(reason, CHECK_ADDRESS) };
}

/** The error that ends an outage of `minutes`. */
export function outageError(fault: Fault, minutes: number): LhaError {
  const asked = fault.kind === "passing" && fault.retryAfterMs ? Math.ceil(fault.retryAfterMs / 60_000) : 0;
  const next =
    asked > minutes ? `The service asks for a wait of ${asked} minutes` : "Check the network and the address";
  return new LhaError(
    `the model service is unavailable (${fault.reason})`,
    `${KEPT} ${next}, then run the command again.`,
    Exit.serviceUnavailable,
  );
}

function refusal(reason: string): Fault {
  if (/cache_control/.test(reason)) return { kind: "extra", extra: "caching", reason };
  if (/output_config|effort/.test(reason)) return { kind: "extra", extra: "effort", reason };
  if (/max_tokens/.test(reason)) return { kind: "extra", extra: "long_replies", reason };
  if (/signature|thinking/i.test(reason)) return { kind: "thinking", reason };
  return { kind: /image/i.test(reason) ? "image" : "invalid", reason };
}

function windowIn(message: string): number | undefined {
  const match = /> (\d+) maximum|context (?:size|length)\D{1,5}(\d+)/.exec(message);
  return match ? Number(match[1] ?? match[2]) || undefined : undefined;
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const ms = Number(headers?.get("retry-after-ms")) || Number(after) * 1000 || Date.parse(after) - Date.now();
  return ms > 0 ? ms : undefined;
}

function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}
