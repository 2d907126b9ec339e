// oidc-provider, set up to take any client and any user. The protocol itself is as strict as ever.
import { AsyncLocalStorage } from "node:async_hooks";
import { generateKeyPairSync, type KeyObject, randomUUID, sign } from "node:crypto";
import type { RequestListener } from "node:http";
import { text } from "node:stream/consumers";
import Provider, { type Configuration, type KoaContextWithOIDC } from "oidc-provider";
import { messageOf } from "../../platform/errors.ts";
import { memoryStore } from "./store.ts";

/** Of the field in which a check picks the user. */
const SIGN_IN_LABEL = "Sign in as";
const SIGN_IN_PATH = "/sign-in/";
const HOUR_S = 3600;
const LIFETIMES = ["AccessToken", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"];

const requests = new AsyncLocalStorage<KoaContextWithOIDC>();
/** Making one takes a while, so all instances share it. */
let key: KeyObject | undefined;

export function openIdProvider(issuer: string, clockOffsetMs: () => number): RequestListener {
  key ??= generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  const signingKey = key;
  const provider = new Provider(issuer, configuration(signingKey));
  const agree = (): boolean => true;
  Object.assign(provider.Client.prototype, {
    redirectUriAllowed: agree,
    postLogoutRedirectUriAllowed: agree,
    compareClientSecret: agree,
  });
  provider.use(async (context, next) => {
    if (context.path.startsWith(SIGN_IN_PATH)) return signIn(provider, context as KoaContextWithOIDC);
    // To choose an account here is to sign in anew.
    const { prompt } = context.query;
    if (typeof prompt === "string")
      context.query = { ...context.query, prompt: prompt.replace("select_account", "login") };
    await requests.run(context as KoaContextWithOIDC, next);
    const body = context.body as { id_token?: string } | undefined;
    if (body?.id_token && clockOffsetMs() !== 0) body.id_token = redated(body.id_token, clockOffsetMs(), signingKey);
  });
  return provider.callback();
}

/** oidc-provider prints a notice for each default that it has to use, so none is left to it. */
function configuration(key: KeyObject): Configuration {
  return {
    adapter: memoryStore(() => requests.getStore()),
    jwks: { keys: [key.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    ttl: Object.fromEntries(LIFETIMES.map((name) => [name, HOUR_S])),
    claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name", "preferred_username"] },
    conformIdTokenClaims: false,
    findAccount: (_, sub) => ({ accountId: sub, claims: () => claimsOf(sub) }),
    pkce: { required: (_, client) => client.clientAuthMethod === "none" },
    clientBasedCORS: () => true,
    interactions: { url: (_, { uid }) => SIGN_IN_PATH + uid },
    renderError: (context, { error, error_description }) =>
      show(context, "Sign-in failed", `${error}: ${error_description}`),
    features: {
      devInteractions: { enabled: false },
      rpInitiatedLogout: {
        logoutSource: (context, form) =>
          show(
            context,
            "Sign out",
            "",
            `${form}<button form="op.logoutForm" name="logout" value="yes">Sign out</button>`,
          ),
        postLogoutSuccessSource: (context) => show(context, "Signed out", ""),
      },
    },
  };
}

function claimsOf(sub: string) {
  const [name = sub] = sub.split("@");
  const email = sub.includes("@") ? sub : `${sub}@example.test`;
  return { sub, email, email_verified: true, name, preferred_username: name };
}

/** The one page: whoever is typed in is signed in, and agrees to all that the app asks for. */
async function signIn(provider: Provider, context: KoaContextWithOIDC): Promise<void> {
  const { req, res } = context;
  const details = await provider.interactionDetails(req, res).catch(messageOf);
  if (typeof details === "string") return show(context, "Sign-in failed", details);
  const form = new URLSearchParams(context.method === "POST" ? await text(req) : "");
  const known = details.prompt.name === "consent" ? details.session?.accountId : undefined;
  const accountId = known ?? form.get("user")?.trim();
  context.status = 303;
  if (form.has("cancel"))
    return context.redirect(await provider.interactionResult(req, res, { error: "access_denied" }));
  if (!accountId) {
    const field = `<label>${SIGN_IN_LABEL} <input name="user" required autofocus></label>`;
    const buttons = '<button>Sign in</button> <button name="cancel" formnovalidate>Cancel</button>';
    context.status = 200;
    return show(
      context,
      "Sign in",
      "Any name or email address will do.",
      `<form method="post">${field} ${buttons}</form>`,
    );
  }
  const grant = new provider.Grant({ accountId, clientId: String(details.params.client_id) });
  grant.addOIDCScope(String(details.params.scope));
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(req, res, result));
}

function show(context: KoaContextWithOIDC, title: string, message: string, html = ""): void {
  const escaped = message.replace(/[&<]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  context.type = "html";
  context.body = `<!doctype html><html lang="en"><title>${title}</title><h1>${title}</h1><p>${escaped}</p>${html}`;
}

/** The library knows only the real time, at which a token would be stale or not yet valid for the app. */
function redated(token: string, offsetMs: number, key: KeyObject): string {
  const [head, body = ""] = token.split(".");
  const claims = JSON.parse(Buffer.from(body, "base64url").toString()) as Record<string, unknown>;
  for (const name of ["iat", "exp", "auth_time"])
    if (typeof claims[name] === "number") claims[name] += Math.floor(offsetMs / 1000);
  const signed = `${head}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
}
