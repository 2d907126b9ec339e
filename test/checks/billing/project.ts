// server.js as an lha project: four features, each with its check and a fault to plant.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "../../support/bundle.ts";
import { feature, idOf, makeProject } from "../../support/project.ts";

const DAY_MS = 86_400_000;
const EMAIL = "{{unique}}@example.test";
const click = (role: string, name: string) => ({ do: "click", target: { role, name } });
const fill = (label: string, value: string) => ({ do: "fill", target: { label }, value });
const sees = (text: string) => ({ expect: "visible", target: { text } });

const signIn = [click("link", "Sign in with Example"), fill("Sign in as", EMAIL), click("button", "Sign in")];
const issue = [fill("Amount", "1200"), click("button", "Issue"), sees("Open")];
const event = '{"id":"{{invoice}}"}';
const webhook = (signature: string) => ({
  do: "request",
  path: "/webhook",
  body: event,
  headers: { "x-signature": signature },
});

export const BILLING = {
  "sign-up by mail": {
    steps: [
      { expect: "mail", to: EMAIL, not: true },
      fill("Email", EMAIL),
      click("button", "Sign up"),
      { expect: "mail", to: EMAIL, subject: "Confirm your address ✓", contains: "Grüß dich!" },
      { expect: "mail", to: EMAIL, pick: "(http\\S+)", save: "link" },
      { do: "goto", path: "{{link}}" },
      sees(`Invoices of ${EMAIL}`),
      { do: "goto", path: "{{link}}", as: "thief" },
      { ...sees("This link has been used."), as: "thief" },
      { expect: "mail", to: EMAIL, equals: 1, for_ms: 50 },
    ],
    fault: ['to: form.get("email")', 'to: "admin@example.test"'],
    message: /has sent 1 mail:\n {2}to admin@example.test: "Confirm your address ✓"/,
  },
  "sign-in elsewhere": {
    steps: [
      click("link", "Sign in with Example"),
      click("button", "Cancel"),
      sees("You did not sign in."),
      { do: "goto", path: "/" },
      ...signIn,
      sees(`Invoices of ${EMAIL}`),
    ],
    fault: ["pkceCodeVerifier: session.verifier", "pkceCodeVerifier: openid.randomPKCECodeVerifier()"],
    message: /Server error: invalid_grant/,
  },
  "a checkout with a signed webhook": {
    steps: [
      { do: "stub", path: "/checkouts", body: { url: "https://pay.example.test/c/1" } },
      { do: "stub", url: "https://pay.example.test/c/*", body: '<a href="{{app}}/">Pay now</a>' },
      ...signIn,
      ...issue,
      click("button", "Pay"),
      { expect: "received", path: "/checkouts", field: "amount", equals: 1200 },
      { expect: "received", path: "/checkouts", field: "id", save: "invoice" },
      click("link", "Pay now"),
      webhook("forged"),
      { expect: "response", status: 401 },
      {
        do: "run",
        command: `node -p 'crypto.createHmac("sha256", process.env.WEBHOOK_SECRET).update(\`${event}\`).digest("hex")'`,
      },
      { expect: "output", exit: 0, save: "signature" },
      webhook("{{signature}}"),
      { do: "reload" },
      sees("Paid"),
    ],
    fault: ['request.headers["x-signature"] !== signature', '!request.headers["x-signature"]'],
    message: /the status is 204/,
  },
  "invoices that fall overdue": {
    steps: [
      { do: "clock", set: "2031-03-01" },
      ...signIn,
      ...issue,
      ...[29, 2].flatMap((days, turn) => [
        { do: "clock", advance_ms: days * DAY_MS },
        { do: "reload" },
        sees(turn ? "Overdue" : "Open"),
      ]),
    ],
    fault: ["TERM_MS = 30", "TERM_MS = 60"],
    message: /"Overdue" to be visible\): nothing matches/,
  },
};

/** With its libraries, since the sandbox hides this checkout. */
export function billingServer(...faults: string[][]) {
  const source = readFileSync(join(import.meta.dirname, "server.js"), "utf8");
  return bundle(faults.reduce((text, [right = "", wrong = ""]) => text.replace(right, wrong), source));
}

export const BILLING_ENV = { PAY_API: "$STUB_URL", WEBHOOK_SECRET: "dummy" };

export function billingProject(server: string, timeout_ms: number) {
  const names = Object.keys(BILLING) as (keyof typeof BILLING)[];
  const features = names.map((description, index) => feature(index + 1, { description }));
  const config = { app: { start: "exec node server.mjs", env: BILLING_ENV }, checks: { timeout_ms } };
  const stepsOf = (id: string) =>
    BILLING[names.find((_, index) => idOf(index + 1) === id) as keyof typeof BILLING].steps;
  return makeProject({ features, built: names.length, config, files: { "server.mjs": server } }, stepsOf);
}
