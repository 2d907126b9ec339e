import { type Access, areHeaders, type Provider, VARIABLES } from "../platform/access.ts";
import { LhaError } from "../platform/errors.ts";
import { type Env, isOn } from "../platform/settings.ts";
import type { Adapter, Connection, Extra } from "./adapter.ts";
import { claudeName } from "./names.ts";

interface Row {
  api: string;
  /** Where requests go unless a variable holds the whole address. */
  hosted(variables: Env): string;
  /** Whether a request can be made with no key among the variables, and on what. */
  withoutKey?(variables: Env): "no login" | "the cloud's own search" | undefined;
  /** What a model of this name is offered, each until the service refuses it. */
  extras(model: string): Extra[];
  hasWeb: boolean;
  /** Loads the vendor's SDK. */
  connect(connection: Connection): Promise<Adapter>;
}

const MESSAGES = { api: "the Messages API", extras: claudeExtras, hasWeb: true };
const OPENAI_ADDRESS = "https://api.openai.com/v1";

export const PROVIDER_TABLE: Record<Provider, Row> = {
  anthropic: {
    ...MESSAGES,
    hosted: () => "https://api.anthropic.com",
    connect: async (connection) => (await import("./adapters/anthropic.ts")).anthropic(connection),
  },
  bedrock: {
    ...MESSAGES,
    api: "Bedrock's runtime API",
    // The ARN of an inference profile does not say which model is behind it.
    extras: (model) => claudeExtras(model.startsWith("arn:") ? `claude ${model}` : model),
    hasWeb: false,
    hosted: (variables) => `https://bedrock-runtime.${awsRegion(variables)}.amazonaws.com`,
    withoutKey: (variables) => (isOn(variables.CLAUDE_CODE_SKIP_BEDROCK_AUTH) ? "no login" : "the cloud's own search"),
    connect: async (connection) =>
      (await import("./adapters/clouds.ts")).bedrock(connection, {
        region: awsRegion(connection.variables),
        skipAuth: isOn(connection.variables.CLAUDE_CODE_SKIP_BEDROCK_AUTH),
      }),
  },
  vertex: {
    ...MESSAGES,
    api: "Vertex AI's API",
    hosted: (variables) => `https://${vertexHost(googleRegion(variables))}.googleapis.com/v1`,
    withoutKey: (variables) => (isOn(variables.CLAUDE_CODE_SKIP_VERTEX_AUTH) ? "no login" : "the cloud's own search"),
    connect: async (connection) =>
      (await import("./adapters/clouds.ts")).vertex(connection, {
        region: googleRegion(connection.variables),
        skipAuth: isOn(connection.variables.CLAUDE_CODE_SKIP_VERTEX_AUTH),
      }),
  },
  foundry: {
    ...MESSAGES,
    hosted: (variables) =>
      `https://${hostPart(variables, "ANTHROPIC_FOUNDRY_RESOURCE")}.services.ai.azure.com/anthropic`,
    connect: async (connection) => (await import("./adapters/clouds.ts")).foundry(connection),
  },
  openai: {
    api: "OpenAI's Responses API",
    extras: () => ["caching", "effort", "long_replies", "thinking", "summaries"],
    hasWeb: true,
    hosted: () => OPENAI_ADDRESS,
    connect: async (connection) => (await import("./adapters/responses.ts")).responses(connection),
  },
  "openai-compatible": {
    api: "the Chat Completions API",
    extras: () => ["effort", "thinking", "stream_usage", "max_tokens"],
    hasWeb: false,
    hosted: () => OPENAI_ADDRESS,
    withoutKey: (variables) => (variables.OPENAI_BASE_URL ? "no login" : undefined),
    connect: async (connection) => (await import("./adapters/chat.ts")).chat(connection),
  },
};

/** Where the provider's requests go. Throws if none could be made, or none should. */
export function addressOf(provider: Provider, access: Access): string {
  assertKey(provider, access);
  const [name = ""] = VARIABLES[provider].addresses;
  const address = access.variables[name] ?? PROVIDER_TABLE[provider].hosted(access.variables);
  const url = URL.parse(address);
  if (!url || !/^https?:/i.test(address))
    throw new LhaError(`${name} is not an http or https address`, "Write it like http://127.0.0.1:8080");
  // `fetch` would refuse it, and quote the password in its error.
  if (url.username || url.password) {
    const headers = VARIABLES[provider].companions[0];
    throw new LhaError(`${name} holds a login`, `Take it out, and put "Authorization: Basic …" in ${headers}.`);
  }
  return address;
}

function assertKey(provider: Provider, { variables, addressFromFile, keyWithheld }: Access): void {
  const { keys, companions } = VARIABLES[provider];
  const garbled = [...keys, ...companions].find((name) => !/^[ -~\r\n]*$/.test(variables[name] ?? ""));
  const name = keys.find((key) => variables[key]);
  if (garbled || /[\r\n]/.test(variables[name ?? ""] ?? ""))
    throw new LhaError(`${garbled ?? name} holds a character that no key has`, "Copy it again.");
  const headers = companions.find((name) => name.endsWith("_HEADERS") && !areHeaders(variables[name]));
  if (headers) throw new LhaError(`${headers} has a line that is no header`, 'Write each line as "Name: value".');
  if (name === "AWS_SECRET_ACCESS_KEY" && !variables.AWS_ACCESS_KEY_ID)
    throw new LhaError(`${name} is set, but AWS_ACCESS_KEY_ID is not`, "Set both, or neither.");
  const otherwise = PROVIDER_TABLE[provider].withoutKey?.(variables);
  if (name || otherwise === "no login") return;
  if (addressFromFile && (keyWithheld || otherwise)) {
    throw new LhaError(
      `the project's .env sets ${addressFromFile}, and lha does not send your environment's key to an address from a file`,
      `Put a key for that address in .env, or, if you trust it, set ${addressFromFile} in the environment too.`,
    );
  }
  if (otherwise) return;
  throw new LhaError(
    `there is no API key${provider === "anthropic" ? "" : ` for the provider ${provider}`}`,
    `Set ${keys[0]} in the environment or in the project's .env. To see lha work without one: lha demo`,
  );
}

/** Any other model on a server of the Messages API gets a plain request. */
function claudeExtras(model: string): Extra[] {
  if (!model.includes("claude")) return [];
  const all: Extra[] = ["caching", "effort", "long_replies", "eager_input"];
  return /^claude-\w+-4(-[0-5])?$/.test(claudeName(model) ?? "") ? all : [...all, "thinking"];
}

function awsRegion(variables: Env): string {
  return hostPart(variables, variables.AWS_REGION ? "AWS_REGION" : "AWS_DEFAULT_REGION", "us-east-1");
}

function googleRegion(variables: Env): string {
  return hostPart(variables, "CLOUD_ML_REGION", "global");
}

function vertexHost(region: string): string {
  if (region === "global") return "aiplatform";
  return region === "us" || region === "eu" ? `aiplatform.${region}.rep` : `${region}-aiplatform`;
}

/** It becomes part of a host's name, where a dot or a slash would send the key somewhere else. */
function hostPart(variables: Env, name: string, byDefault?: string): string {
  const value = variables[name] ?? byDefault;
  if (value === undefined)
    throw new LhaError(`${name} is not set`, "Set it in the environment, or give the whole address.");
  if (/^[a-z0-9-]+$/i.test(value)) return value;
  throw new LhaError(`${name} is ${JSON.stringify(value)}, which is no plain name`, "Use only letters, digits and -.");
}
