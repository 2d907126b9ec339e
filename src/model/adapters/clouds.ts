// Claude through a cloud. Each SDK is loaded by itself, and searches for a login only if the variables hold none.
import type { ClientOptions as VertexOptions } from "@anthropic-ai/vertex-sdk";
import { LhaError } from "../../platform/errors.ts";
import type { Adapter, Connection } from "../adapter.ts";
import { clientOptions, messagesAdapter } from "./messages.ts";

interface Cloud {
  region: string;
  /** For a gateway that logs in by itself. */
  skipAuth: boolean;
}

export async function bedrock(connection: Connection, { region, skipAuth }: Cloud): Promise<Adapter> {
  const { AnthropicBedrock } = await import("@anthropic-ai/bedrock-sdk");
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_BEARER_TOKEN_BEDROCK } =
    connection.variables;
  const options = {
    ...clientOptions(connection),
    awsRegion: region,
    skipAuth,
    apiKey: AWS_BEARER_TOKEN_BEDROCK ?? null,
  };
  const client =
    AWS_ACCESS_KEY_ID && AWS_SECRET_ACCESS_KEY
      ? new AnthropicBedrock({
          ...options,
          awsAccessKey: AWS_ACCESS_KEY_ID,
          awsSecretKey: AWS_SECRET_ACCESS_KEY,
          awsSessionToken: AWS_SESSION_TOKEN,
        })
      : new AnthropicBedrock(options);
  return messagesAdapter(client, connection);
}

export async function vertex(connection: Connection, { region, skipAuth }: Cloud): Promise<Adapter> {
  const { GOOGLE_OAUTH_ACCESS_TOKEN: token, ANTHROPIC_VERTEX_PROJECT_ID, GOOGLE_CLOUD_PROJECT } = connection.variables;
  const projectId = ANTHROPIC_VERTEX_PROJECT_ID ?? GOOGLE_CLOUD_PROJECT;
  if (!projectId) throw new LhaError("Vertex AI needs a project", "Set ANTHROPIC_VERTEX_PROJECT_ID to its id.");
  const { AnthropicVertex } = await import("@anthropic-ai/vertex-sdk");
  // The client ignores its own `accessToken`, and asks an auth client for nothing but these headers.
  const given = { getRequestHeaders: async () => new Headers(token ? { authorization: `Bearer ${token}` } : {}) };
  const authClient = token || skipAuth ? (given as VertexOptions["authClient"]) : undefined;
  const client = new AnthropicVertex({ ...clientOptions(connection), region, projectId, authClient });
  return messagesAdapter(client, connection, { canFetch: false });
}

export async function foundry(connection: Connection): Promise<Adapter> {
  const { AnthropicFoundry } = await import("@anthropic-ai/foundry-sdk");
  const { ANTHROPIC_FOUNDRY_API_KEY: apiKey = "", ANTHROPIC_FOUNDRY_AUTH_TOKEN: token = "" } = connection.variables;
  const azureADTokenProvider = apiKey ? undefined : async () => token;
  const client = new AnthropicFoundry({ ...clientOptions(connection), resource: null, apiKey, azureADTokenProvider });
  return messagesAdapter(client, connection);
}
