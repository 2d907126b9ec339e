// The edges of mail, sign-in, other sites and frames. scenes.ts and billing/ hold their main paths.
import { createTransport } from "nodemailer";
import * as openid from "openid-client";
import { describe, expect, test } from "vitest";
import { Explorer } from "../../src/checks/explore.ts";
import { needsNewApp, takesOverApp } from "../../src/checks/run-check.ts";
import { variablesOf } from "../../src/workspace/variables.ts";
import { writeFiles } from "../support/scratch.ts";
import { edges } from "./edges.ts";
import { checkOf, SOON } from "./environment.ts";
import { failsAt, passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
const PAY = "https://pay.example.test";

describe("mail", () => {
  const send = (mail: object) =>
    createTransport({
      port: environment.app.mailbox.port,
      host: "127.0.0.1",
      auth: { user: "any", pass: "dummy" },
    }).sendMail({ from: "app@example.test", ...mail });

  test("is decoded, found by any recipient or attachment, and read newest first", async () => {
    const explorer = new Explorer(() => environment);
    await send({ to: "Ann <ann@example.test>", subject: "Ihr Code", text: "Grüße, 111111", textEncoding: "base64" });
    await send({
      bcc: "ANN@example.test",
      subject: "Ihr Code",
      text: "Now 222222",
      attachments: [{ filename: "a.pdf", content: "" }],
    });
    const code = { expect: "mail", to: "ann@example.test", subject: "code", pick: "\\d{6}" };
    const steps = [
      { ...code, save: "last" },
      { ...code, nth: 0, save: "first" },
      { expect: "mail", contains: "Grüße" },
      { expect: "mail", attachment: "a.pdf", equals: 1 },
      { expect: "mail", to: "ann@example.test", not: true, ...SOON },
    ];
    const { text } = await explorer.run(checkOf(steps).steps, {});
    expect(text).toMatch(/^Failed at step 5 .*it is "Now 222222".*\{\{last\}\} = 222222.*\{\{first\}\} = 111111/s);
  });

  test("in HTML has links that stand apart, and reads with plain spaces", async () => {
    const explorer = new Explorer(() => environment);
    const html =
      '<a href="http://app/r?a=1&amp;b=2">Pay</a>. <a href="http://app/b">http://app/b</a>, 12&nbsp;€<br>due';
    await send({ to: "html@example.test", html });
    const steps = [
      { expect: "mail", pick: "(http\\S+)", equals: "http://app/r?a=1&b=2", ...SOON },
      { expect: "mail", contains: ". http://app/b , 12 € due", ...SOON },
    ];
    expect((await explorer.run(checkOf(steps).steps, {})).text).toContain("2 steps done");
  });

  test("from before a check does not pass it", async () => {
    await send({ to: "old@example.test", subject: "Welcome", text: "Hello" });
    await failsAt(
      1,
      /has sent 0 mails to \$SMTP_URL/,
      environment.run([{ expect: "mail", to: "old@example.test", ...SOON }]),
    );
  });
});

test("an app's own settings for mail stay, and may name the instance's", () => {
  const at = { port: "1", sparePort: 2, stubPort: 3, smtpPort: 4, issuer: "http://127.0.0.1:5", data: "/d" };
  expect(variablesOf({ SMTP_HOST: "mine", DSN: "$SMTP_URL/$SMTP_PORT $OIDC_ISSUER", PORT: "9" }, at)).toMatchObject({
    SMTP_HOST: "mine",
    DSN: "smtp://127.0.0.1:4/4 http://127.0.0.1:5",
    PORT: "1",
  });
});

test("only checks that could disturb or misread others get an instance to themselves", () => {
  const steps = [
    { expect: "mail", to: "admin@example.test" },
    { expect: "mail", to: "{{unique}}@example.test" },
    { do: "stub", url: PAY },
    { do: "clock", advance_ms: 1 },
  ];
  const places = steps.map((step) => [takesOverApp, needsNewApp].map((is) => is(checkOf([step]), new Map())));
  expect(places).toEqual([
    [true, false],
    [false, false],
    [false, false],
    [false, true],
  ]);
});

test("the OpenID provider serves a client with no secret, remembers its user, and takes a code only once", async () => {
  const options = { execute: [openid.allowInsecureRequests] };
  const client = await openid.discovery(new URL(environment.app.issuer.url), "page", undefined, openid.None(), options);
  const pkceCodeVerifier = openid.randomPKCECodeVerifier();
  const address = openid.buildAuthorizationUrl(client, {
    redirect_uri: `${environment.app.url}/`,
    scope: "openid profile email",
    code_challenge: await openid.calculatePKCECodeChallenge(pkceCodeVerifier),
    code_challenge_method: "S256",
  });
  const leave = { do: "goto", path: `/redirect?to=${encodeURIComponent(address.href)}` };
  const explorer = new Explorer(() => environment);
  const signIn = [
    { do: "fill", target: { label: "Sign in as" }, value: "ann" },
    { do: "press", key: "Enter" },
  ];
  const steps = [
    leave,
    ...signIn,
    { expect: "title", equals: "Home" },
    leave,
    { expect: "url", pick: "code=([^&]+)", save: "code" },
  ];
  const { text } = await explorer.run(checkOf(steps).steps, {});
  await explorer.close();

  const back = new URL(
    `${environment.app.url}/?code=${/\{\{code\}\} = (\S+)/.exec(text)?.[1]}&iss=${environment.app.issuer.url}`,
  );
  const { access_token } = await openid.authorizationCodeGrant(client, back, { pkceCodeVerifier });
  expect(await openid.fetchUserInfo(client, access_token, "ann")).toMatchObject({
    name: "ann",
    email: "ann@example.test",
  });
  await expect(openid.authorizationCodeGrant(client, back, { pkceCodeVerifier })).rejects.toMatchObject({
    error: "invalid_grant",
  });
});

test("the OpenID provider lets a user choose an account, and gives no token without a secret or PKCE", async () => {
  const { issuer, url } = environment.app;
  const client = { client_id: "app", redirect_uri: `${url}/` };
  const query = new URLSearchParams({ ...client, response_type: "code", scope: "openid", prompt: "select_account" });
  const signIn = (value: string) => [
    { do: "goto", path: `/redirect?to=${encodeURIComponent(`${issuer.url}/auth?${query}`)}` },
    { do: "fill", target: { label: "Sign in as" }, value },
    { do: "press", key: "Enter" },
    { expect: "url", pick: "code=([^&]+)", save: "code" },
  ];
  const explorer = new Explorer(() => environment);
  const { text } = await explorer.run(checkOf([...signIn("ann"), ...signIn("bob")]).steps, {});
  await explorer.close();
  expect(text).toContain("8 steps done");

  const grant = { ...client, grant_type: "authorization_code", code: /\{\{code\}\} = (\S+)/.exec(text)?.[1] ?? "" };
  const ask = async (more = {}) =>
    (await fetch(`${issuer.url}/token`, { method: "POST", body: new URLSearchParams({ ...grant, ...more }) })).json();
  expect(await ask()).toMatchObject({ error: "invalid_client" });
  expect(await ask({ code_verifier: "v".repeat(43) })).toMatchObject({ error: "invalid_grant" });
  expect(await ask({ client_secret: "dummy" })).toHaveProperty("id_token");
});

test("notifications that are yet to be asked for are undecided to the Permissions API too", async () => {
  const html = `<script>navigator.permissions.query({ name: "notifications" }).then(({ state }) => { document.title = state })</script>`;
  const visit = { do: "goto", path: environment.page(html) };
  await passes(
    environment.run([{ do: "emulate", notifications: "ask" }, visit, { expect: "title", equals: "prompt" }]),
  );
});

describe.concurrent("a stub for other sites", () => {
  const fetching = (address: string) =>
    `<script>fetch("${address}").then((reply) => reply.text()).then((text) => { document.title = text })</script>`;
  const visit = (html: string) => ({ do: "goto", path: environment.page(html) });

  test("never answers for the app", async () => {
    await passes(
      environment.run([
        { do: "stub", url: "*", body: "fake" },
        visit(fetching("/me")),
        { expect: "title", contains: "nobody" },
      ]),
    );
  });

  test.each(["one", "two"])("belongs to its check (%s), and serves each of its users and workers", async (body) => {
    const worker = `<script>new Worker(URL.createObjectURL(new Blob(['fetch("${PAY}/a").then((reply) => reply.text()).then(postMessage)'])))
      .onmessage = ({ data }) => { document.title = data }</script>`;
    await passes(
      environment.run([
        visit(""),
        { do: "stub", url: "https://*.example.test/a", body },
        { ...visit(fetching(`${PAY}/a?b=1`)), as: "bob" },
        { expect: "title", equals: body, as: "bob" },
        visit(worker),
        { expect: "title", equals: body },
        { expect: "received", url: `${PAY}*`, equals: 2 },
      ]),
    );
  });

  test("fills a pop-up, which has its user's time zone from its first line", async () => {
    const steps = [
      { do: "emulate", timezone: "asia/tokyo" },
      { do: "stub", url: PAY, body: "<script>document.title = new Date(0).getHours()</script>" },
      visit(`<a href="${PAY}" target="_blank">Pay</a>`),
      { do: "click", target: { text: "Pay" } },
      { expect: "title", equals: "9" },
      { expect: "received", url: `${PAY}/other`, ...SOON },
    ];
    await failsAt(6, /0 requests there, only at "https:\/\/pay.example.test\/"/, environment.run(steps));
  });
});

test("verdicts that hang on a detail of stubs, frames, pixels or held keys", async () => {
  const { wrongRequest, wrongFrame, wrongDownload, ...right } = await edges(environment.page);
  await failsAt(4, /it is ".*to=ann@example.test"/, environment.run(wrongRequest));
  await failsAt(2, /button-name/, environment.run(wrongFrame));
  await failsAt(1, /nothing was downloaded/, environment.run(wrongDownload));
  for (const steps of Object.values(right)) await passes(environment.run(steps));
});

test("a service worker goes offline with its page", async () => {
  const worker = `onactivate = (event) => event.waitUntil(clients.claim());
    onfetch = (event) => event.respondWith(fetch(event.request).catch(() => new Response("<title>Offline</title>", { headers: { "content-type": "text/html" } })))`;
  writeFiles(environment.app.dir, { "public/worker.js": worker });
  const html = `<title>Online</title><script>navigator.serviceWorker.register("worker.js");
    navigator.serviceWorker.oncontrollerchange = () => { document.title = "Ready" }</script>`;
  const turn = (offline: boolean, equals: string) => [
    { do: "emulate", offline },
    { do: "reload" },
    { expect: "title", equals },
  ];
  await passes(
    environment.on(html, { expect: "title", equals: "Ready" }, ...turn(true, "Offline"), ...turn(false, "Online")),
  );
});

describe.concurrent("frames of other origins", () => {
  const frame = (html: string, sandbox = "allow-scripts") => `<iframe sandbox="${sandbox}" srcdoc="${html}"></iframe>`;
  const item = { role: "listitem" };

  test("are counted after the page, with or without scripts, and shown in the outline", async () => {
    const html = `<li>One</li>${frame("<li>Two</li>")}${frame("<li>Three</li><input type=checkbox>", "")}`;
    const steps = [
      { expect: "count", target: item, equals: 3 },
      { expect: "text", target: { ...item, nth: -1 }, equals: "Three" },
      { do: "click", target: { role: "checkbox" } },
      { expect: "checked", target: { role: "checkbox" } },
      { expect: "hidden", target: { text: "Two" }, ...SOON },
    ];
    const { evidence } = await failsAt(6, /a person can see listitem "Two"/, environment.on(html, ...steps));
    expect(evidence).toMatch(/In a frame of another origin.*Three/s);
  });

  test("must be told apart", async () => {
    const two = { expect: "count", target: item, equals: 2 };
    await failsAt(
      3,
      /several frames/,
      environment.on(frame("<li>A</li>").repeat(2), two, { expect: "visible", target: item, ...SOON }),
    );
  });
});

test.concurrent.each([
  [{ do: "tap", target: { css: "p" } }, /no touch screen/],
  [{ do: "mouse_up" }, /no button is down/],
  [{ do: "type", target: { css: "p" }, value: "a", ...SOON }, /<p> does not take the focus/],
  [{ expect: "pixel", target: { css: "p" }, equals: "reed", not: true, ...SOON }, /"reed" is not a colour/],
])("%j fails, and says why", async (step, reason) => {
  await failsAt(2, reason, environment.on("<p>Text</p>", step, { expect: "title", equals: "" }));
});
