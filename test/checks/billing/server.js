// A small product that leans on the outside: sign-up by mail, sign-in elsewhere, a hosted checkout, and due dates.
import { createHmac, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createTransport } from "nodemailer";
import * as openid from "openid-client";

const { PORT, SMTP_URL, OIDC_ISSUER, PAY_API, WEBHOOK_SECRET } = process.env;
const ORIGIN = `http://localhost:${PORT}`;
const TERM_MS = 30 * 86_400_000;
const sessions = new Map();
const invitations = new Map();
const invoices = [];

const provider = () =>
  openid.discovery(new URL(OIDC_ISSUER), "billing", "secret", undefined, {
    execute: [openid.allowInsecureRequests, openid.enableNonRepudiationChecks],
  });

const routes = {
  "GET /": ({ session }) => (session.email ? invoicePage(session.email) : FRONT_PAGE),

  async "POST /sign-up"({ form }) {
    const token = randomUUID();
    invitations.set(token, form.get("email"));
    const html = `<h1>Grüß dich!</h1><a href="${ORIGIN}/confirm?from=mail&amp;token=${token}">Confirm</a>`;
    await createTransport(SMTP_URL).sendMail({
      from: "billing@example.test",
      to: form.get("email"),
      subject: "Confirm your address ✓",
      html,
    });
    return "<p>Look in your mail.</p>";
  },

  "GET /confirm"({ url, session }) {
    const token = url.searchParams.get("token");
    if (!invitations.has(token)) return "<p>This link has been used.</p>";
    session.email = invitations.get(token);
    invitations.delete(token);
    return { to: "/" };
  },

  async "GET /sign-in"({ session }) {
    session.verifier = openid.randomPKCECodeVerifier();
    const code_challenge = await openid.calculatePKCECodeChallenge(session.verifier);
    const asked = {
      redirect_uri: `${ORIGIN}/callback`,
      scope: "openid email",
      code_challenge,
      code_challenge_method: "S256",
    };
    return { to: openid.buildAuthorizationUrl(await provider(), asked).href };
  },

  async "GET /callback"({ url, session }) {
    if (url.searchParams.has("error")) return "<p>You did not sign in.</p>";
    const tokens = await openid.authorizationCodeGrant(await provider(), url, { pkceCodeVerifier: session.verifier });
    session.email = tokens.claims().email;
    return { to: "/" };
  },

  "POST /invoices"({ form, session }) {
    invoices.push({ id: randomUUID(), owner: session.email, amount: Number(form.get("amount")), issued: Date.now() });
    return { to: "/" };
  },

  async "POST /pay"({ form }) {
    const { id, amount } = invoices.find((invoice) => invoice.id === form.get("id"));
    const checkout = await fetch(`${PAY_API}/checkouts`, { method: "POST", body: JSON.stringify({ id, amount }) });
    return { to: (await checkout.json()).url };
  },

  "POST /webhook"({ body, request }) {
    const signature = createHmac("sha256", WEBHOOK_SECRET).update(body).digest("hex");
    if (request.headers["x-signature"] !== signature) return { status: 401 };
    invoices.find(({ id }) => id === JSON.parse(body).id).paid = true;
    return { status: 204 };
  },
};

const FRONT_PAGE = `<form method="post" action="/sign-up"><label>Email <input name="email"></label><button>Sign up</button></form>
  <a href="/sign-in">Sign in with Example</a>`;

function invoicePage(email) {
  const rows = invoices
    .filter(({ owner }) => owner === email)
    .map(({ id, amount, issued, paid }) => {
      const state = paid ? "Paid" : Date.now() - issued > TERM_MS ? "Overdue" : "Open";
      return `<li>$${amount} <b>${state}</b><form method="post" action="/pay"><button name="id" value="${id}">Pay</button></form>`;
    });
  return `<h1>Invoices of ${email}</h1><ul>${rows.join("")}</ul>
    <form method="post" action="/invoices"><label>Amount <input name="amount"></label><button>Issue</button></form>`;
}

createServer(async (request, response) => {
  const url = new URL(request.url, ORIGIN);
  const id = /session=([\w-]+)/.exec(request.headers.cookie)?.[1] ?? randomUUID();
  if (!sessions.has(id)) sessions.set(id, {});
  response
    .setHeader("set-cookie", `session=${id}; HttpOnly; Path=/`)
    .setHeader("content-type", "text/html; charset=utf-8");
  const body = await text(request);
  const route = routes[`${request.method} ${url.pathname}`] ?? (() => ({ status: 404 }));
  try {
    const answer = await route({ request, url, body, form: new URLSearchParams(body), session: sessions.get(id) });
    if (typeof answer === "string") response.end(`<!doctype html><title>Billing</title>${answer}`);
    else response.writeHead(answer.status ?? 303, answer.to ? { location: answer.to } : {}).end();
  } catch (error) {
    console.error(error);
    response.writeHead(500).end(`Server error: ${error.error ?? error.message}`);
  }
}).listen(PORT);
