import Anthropic from "@anthropic-ai/sdk";
import type { Adapter, Connection, Extra } from "../adapter.ts";
import { clientOptions, messagesAdapter } from "./messages.ts";

export function anthropic(connection: Connection): Adapter {
  const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_AUTH_TOKEN: authToken } = connection.variables;
  const client = new Anthropic({ ...clientOptions(connection), ...(apiKey ? { apiKey } : { authToken }) });
  return {
    ...messagesAdapter(client, connection),
    async traitsOf(model, signal) {
      const { max_input_tokens, max_tokens, capabilities } = await client.models.retrieve(model, null, { signal });
      const has = { thinking: capabilities?.thinking?.types?.adaptive, effort: capabilities?.effort };
      const lacks = Object.entries(has).flatMap(([extra, it]) => (it?.supported === false ? [extra as Extra] : []));
      return { window: max_input_tokens || undefined, maxTokens: max_tokens || undefined, lacks };
    },
  };
}
