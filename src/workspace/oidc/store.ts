import type { AdapterFactory, AdapterPayload, KoaContextWithOIDC } from "oidc-provider";

/** One provider's sessions, codes and tokens, which the library's own store would share with all others. */
export function memoryStore(request: () => KoaContextWithOIDC | undefined): AdapterFactory {
  return (kind) => {
    const entries = new Map<string, AdapterPayload>();
    return {
      find: async (id) => (kind === "Client" ? clientCalled(id, request()) : entries.get(id)),
      findByUid: async (uid) => [...entries.values()].find((entry) => entry.uid === uid),
      findByUserCode: async () => undefined,
      upsert: async (id, entry) => void entries.set(id, entry),
      destroy: async (id) => void entries.delete(id),
      consume: async (id) => void Object.assign(entries.get(id) ?? {}, { consumed: Math.floor(Date.now() / 1000) }),
      async revokeByGrantId(grantId) {
        for (const [id, entry] of entries) if (entry.grantId === grantId) entries.delete(id);
      },
    };
  };
}

/** Every client is registered. One that asks for a token with PKCE and no secret is public, as a page with no server is. */
function clientCalled(client_id: string, request: KoaContextWithOIDC | undefined): AdapterPayload {
  const { oidc, headers } = request ?? {};
  const { client_secret, code_verifier, refresh_token } = (oidc?.route === "token" && oidc.params) || {};
  const isPublic = !headers?.authorization && !client_secret && Boolean(code_verifier ?? refresh_token);
  return {
    client_id,
    ...(isPublic ? { token_endpoint_auth_method: "none" } : { client_secret: "any" }),
    redirect_uris: ["http://localhost/"],
    grant_types: ["authorization_code", "refresh_token"],
  };
}
