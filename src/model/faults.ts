import { type Provider, VARIABLES } from "../platform/access.ts";
import { codeOf, Exit, LhaError, messageOf } from "../platform/errors.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { oneLine } from "../platform/text.ts";
import { type Extra, NotTheApi } from "./adapter.ts";
import { PROVIDER_TABLE } from "./providers.ts";

/** Why a request got no usable reply, sorted by what can be done about it. */
export type Fault = { reason: string } & (
  | { kind: "passing"; retryAfterMs?: number; unreachable?: boolean }
  /** `window` is the model's context size, if the service named it. */
  | { kind: "too_long"; window?: number }
  | { kind: "extra"; extra: Extra }
  /** The service refused that part of the history, or some other. */
  | { kind: "thinking" | "image" | "invalid" }
  /** `denied` is about one model, and `fatal` about all. */
  | { kind: "denied" | "fatal"; error: LhaError }
);

/** Who was asked. */
export interface Asked {
  provider: Provider;
  model: string;
  /** For messages: a URL's other parts may hold a password. */
  origin: string;
  /** A service may quote the key that it was sent. */
  secrets: readonly string[];
}

/** What the vendors' SDKs make of an error that the service sent. They share a shape, but no class. */
interface ServiceError {
  status?: number;
  headers?: Headers;
  error?: unknown;
}

/** An error in mid-stream has a type or a code, but no status. */
const STATUS_OF_TYPE: [RegExp, number][] = [
  [/invalid_|validationException|context_length/, 400],
  [/authentication_error/, 401],
  [/billing_error/, 402],
  [/permission_error/, 403],
  [/not_found_error/, 404],
  [/request_too_large/, 413],
  [/rate_limit|throttling/, 429],
];
/** The first that a 400 matches is what the next request goes without. */
const EXTRAS: [RegExp, Extra][] = [
  [/cache_control|prompt_cache/, "caching"],
  [/eager_input_streaming/, "eager_input"],
  [/stream_options/, "stream_usage"],
  [/reasoning[. ]summar/, "summaries"],
  [/output_config|effort/, "effort"],
  [/use 'max_completion_tokens'/i, "max_tokens"],
  [/max_(output_)?tokens/, "long_replies"],
  [/adaptive|^thinking\b|not support.{0,30}(thinking|reasoning)|encrypted content is not supported/i, "thinking"],
  [/reasoning(_content)?\W.{0,30}(unsupported|not (permitted|allowed))/i, "thinking"],
];
const NO_CREDIT = /credit balance is too low|API usage limits|spend_limit_reached|insufficient_quota/i;
const TOO_LONG = /(prompt|input) is too long|context[ _](size|length|window|limit)|too many tokens/i;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|SSL|bad port/;
const NO_LOGIN = /^Failed to (resolve AWS|acquire Google OAuth) credentials/;
const REQUEST_IDS = ["request-id", "x-request-id", "x-amzn-requestid", "apim-request-id"];
const KEPT = "The session is kept, and no attempt is counted.";

export function faultOf(error: unknown, asked: Asked): Fault {
  if (error instanceof LhaError) return { kind: "fatal", reason: error.message, error };
  if (error instanceof NotTheApi) {
    const reason = `${asked.origin} answered, but not with a model's reply`;
    return { kind: "fatal", reason, error: new LhaError(reason, checkAddress(asked)) };
  }
  const sent: ServiceError = Object(error);
  return sent.status === undefined && !sent.error ? noAnswer(error, asked) : serviceFault(sent, asked);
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

function noAnswer(error: unknown, { provider, origin, secrets }: Asked): Fault {
  const cause = rootCause(error);
  const said = oneLine(maskSecrets(messageOf(cause), secrets) || (codeOf(cause) ?? ""));
  if (NO_LOGIN.test(messageOf(error))) {
    const login = provider === "bedrock" ? "aws sso login" : "gcloud auth application-default login";
    const hint = `${KEPT} Log in, as with \`${login}\`, or set ${VARIABLES[provider].keys[0]}.`;
    return { kind: "fatal", reason: said, error: new LhaError(`there is no login for ${provider}: ${said}`, hint) };
  }
  const unreachable = UNREACHABLE.test(codeOf(cause) ?? messageOf(cause));
  return { kind: "passing", reason: `no answer from ${origin}: ${said}`, unreachable };
}

function serviceFault(sent: ServiceError, asked: Asked): Fault {
  const { provider, model, origin } = asked;
  const { message, labels, id } = readError(sent);
  const status = sent.status ?? STATUS_OF_TYPE.find(([type]) => type.test(labels.join()))?.[1] ?? 500;
  const said = oneLine(maskSecrets(message, asked.secrets), 400);
  const reason = `${sent.status ?? labels[0] ?? "error"}: ${said}${id ? ` [request ${oneLine(id, 80)}]` : ""}`;
  const all = `${said} ${labels.join(" ")}`;
  const ending = (kind: "denied" | "fatal", cause: string, hint: string, exit?: LhaError["exitCode"]): Fault => {
    return { kind, reason, error: new LhaError(`${cause} (${reason})`, hint, exit) };
  };
  const { addresses, keys } = VARIABLES[provider];

  if (status === 402 || NO_CREDIT.test(all)) {
    const hint = `${KEPT} Add credit or raise the account's limit, then run the command again.`;
    return ending("fatal", "the model service is out of credit", hint, Exit.serviceUnavailable);
  }
  if (status === 401) {
    return ending(
      "fatal",
      `${origin} rejected the key`,
      `Check ${keys.join(" or ")}, in the environment or in the project's .env.`,
    );
  }
  if (status === 403) {
    const hint = `${KEPT} Mend what the service names, or show that request to the account's administrator.`;
    return ending("denied", `${origin} does not allow this request for ${model}`, hint);
  }
  if (status === 404 || /model identifier is invalid|model_not_found/.test(all)) {
    const v1 = provider.startsWith("openai") || provider === "vertex" ? "ends" : "does not end";
    const hint = `Check the name (LHA_MODEL, or .lha/config.json), and that ${addresses[0]} ${v1} in /v1.`;
    return ending("denied", `${origin} does not know the model ${model}`, hint);
  }
  if (status === 413 || (status !== 429 && TOO_LONG.test(all)))
    return { kind: "too_long", reason, window: windowIn(said) };
  // llama.cpp answers 500 to an image that its model cannot read.
  if (/image input is not supported/i.test(said)) return { kind: "image", reason };
  if (status === 400 || status === 422) return refusal(all, reason);
  if ([408, 409, 424, 429].includes(status) || status >= 500) {
    return { kind: "passing", reason, retryAfterMs: retryAfterMs(sent.headers) };
  }
  return ending("fatal", `${origin} refused the request`, checkAddress(asked));
}

/** Anthropic and Google wrap the error in an `error`, and Google that in a list. AWS does not, and OpenAI's SDK unwraps it. */
function readError(sent: ServiceError): { message: string; labels: string[]; id?: string } {
  const [body] = [sent.error].flat();
  const inner = Object(body).error ?? body;
  const { message = Object(inner).Message, type, code, param, details } = Object(inner);
  const isText = (value: unknown): value is string => typeof value === "string" && value !== "";
  return {
    message: [message, inner].find(isText) ?? messageOf(sent),
    labels: [type, code, param, details?.error_code].filter(isText),
    id: [...REQUEST_IDS.map((name) => sent.headers?.get(name)), Object(body).request_id].find(isText),
  };
}

function refusal(said: string, reason: string): Fault {
  const extra = EXTRAS.find(([named]) => named.test(said))?.[1];
  if (extra) return { kind: "extra", extra, reason };
  if (/signature|thinking|reasoning|encrypted/i.test(said)) return { kind: "thinking", reason };
  return { kind: /image/i.test(said) ? "image" : "invalid", reason };
}

function checkAddress({ provider }: Asked): string {
  return `Check that ${VARIABLES[provider].addresses[0]} is a server of ${PROVIDER_TABLE[provider].api}.`;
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
