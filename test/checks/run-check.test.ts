import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, test } from "vitest";
import { describeFailure } from "../../src/checks/describe.ts";
import { runCheck } from "../../src/checks/run-check.ts";
import { checkOf, SOON } from "./environment.ts";
import { failsAt, passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
const see = (text: string, more = {}) => ({ expect: "visible", target: { text }, ...more });
const click = (text: string, more = {}) => ({ do: "click", target: { text }, ...more });
const goto = (path: string, more = {}) => ({ do: "goto", path, ...more });

test("two users chat, each with cookies and storage of their own", async () => {
  const chat =
    environment.page(`<input aria-label="Message"><button onclick="localStorage.sent = 1; fetch('/notes', { method: 'POST', body: previousSibling.value })">Send</button>
    <p></p><script>document.title = localStorage.sent ?? "new"; const events = new EventSource("/events");
    events.onopen = events.onmessage = ({ data }) => { document.querySelector("p").textContent = data ?? "Connected" }</script>`);
  const second = { as: "second" };
  const steps = [
    goto(chat),
    { expect: "title", equals: "new" },
    goto(chat, second),
    see("Connected", second),
    { do: "fill", target: { label: "Message" }, value: "hello {{unique}}" },
    click("Send"),
    see("hello {{unique}}", second),
    { do: "reload" },
    { do: "reload", ...second },
    { expect: "title", equals: "1" },
    { expect: "title", equals: "new", ...second },
  ];
  await passes(environment.run(steps));
  await passes(environment.run(steps));
});

test("steps follow links, forms, history and new tabs", async () => {
  const html = `<a href="/slow?ms=300">Slow</a><form action="/"><button>Submit</button></form><a href="#two">Two</a>
    <a target="_blank" href="${environment.page('<button onclick="window.close()">Close</button>')}">Tab</a>`;
  await passes(
    environment.on(
      html,
      { expect: "url", save: "start" },
      click("Slow"),
      { expect: "text", target: { css: "body" }, equals: "At last" },
      { do: "back" },
      click("Two"),
      { expect: "url", equals: "{{start}}#two" },
      { do: "back" },
      { expect: "url", equals: `${environment.app.url}{{start}}` },
      click("Tab"),
      click("Close"),
      click("Submit"),
      see("Home"),
    ),
  );
  await failsAt(2, /no earlier page/, environment.on("", { do: "back" }, see("Home")));
});

test("a check stays within the app", async () => {
  let visits = 0;
  const other = createServer((_, response) => response.end(String(++visits))).listen(0, "127.0.0.1");
  await once(other, "listening");
  const away = `http://127.0.0.1:${(other.address() as AddressInfo).port}/`;
  const stays = /checks stay within it/;
  for (const path of [
    away,
    away.slice(5),
    `file://${environment.app.dir}/init.sh`,
    "data:text/html,Home",
    `/redirect?to=${away}`,
  ]) {
    await failsAt(1, stays, environment.run([goto(path), see("Home")]));
  }
  await failsAt(2, stays, environment.on(`<a href="${away}">Out</a>`, click("Out"), see("Out")));
  const popUp = await environment.on(`<a target="_blank" href="${away}">Out</a>`, click("Out"), see("Never"));
  expect(popUp.message).toMatch(stays);
  expect(popUp.evidence).toContain('link "Out"');
  expect(popUp.screenshot?.length).toBeGreaterThan(1000);
  await failsAt(
    1,
    stays,
    environment.run([
      { do: "request", path: away },
      { expect: "response", status: 200 },
    ]),
  );
  await passes(
    environment.run([
      { do: "request", path: `/redirect?to=${away}` },
      { expect: "response", status: 302 },
    ]),
  );
  other.close();
  expect(visits).toBe(0);
});

test.each([
  ["on load", "<script>missing()</script><button>Go</button>", 1],
  ["in a handler", '<button onclick="missing()">Go</button>', 2],
  ["in a promise", '<button onclick="(async () => missing())()">Go</button>', 2],
])("an uncaught exception %s fails the check", async (_, html, step) => {
  await failsAt(step, /uncaught exception.*missing is not defined/, environment.on(html, click("Go"), see("Go")));
});

test("for_ms makes a condition hold", async () => {
  const html = `<button onclick="setTimeout(() => { textContent = 'Oops' }, 1500)">Go</button>`;
  const { ms } = await passes(environment.on(html, see("Go", { for_ms: 300 })));
  expect(ms).toBeGreaterThanOrEqual(300);
  await failsAt(
    3,
    /a person can see button "Oops"/,
    environment.on(html, click("Go"), { expect: "hidden", target: { text: "Oops" }, for_ms: 60_000, ...SOON }),
  );
});

test("a failure comes with its evidence", async () => {
  const html = `<h1>Inbox</h1><input aria-label="Search" value="x"><script>console.error("No data", { code: 7 });
    fetch("/fail").then(() => { document.title = "Asked" })</script>`;
  const result = await failsAt(
    3,
    /^step 3 \(expect the text "Outbox"/,
    environment.on(html, { expect: "title", equals: "Asked" }, see("Outbox", SOON)),
  );
  const text = describeFailure(result);
  for (const part of [
    'heading "Inbox"',
    "No data {code: 7}",
    "/fail: 500",
    "the database is locked",
    'textbox "Search" value="x"',
  ]) {
    expect(text).toContain(part);
  }
  expect(result.screenshot?.length).toBeGreaterThan(1000);
});

test("downloads, the clipboard, attributes and states can be expected", async () => {
  const html = `<a href="/export">CSV</a><button onclick="navigator.clipboard.writeText('copied')">Copy</button><button disabled data-n="7">Off</button>
    <button onclick="Object.assign(document.createElement('a'), { href: window.URL.createObjectURL(new Blob(['{&quot;n&quot;:2}'])), download: 'd.json' }).click()">JSON</button>`;
  const off = { text: "Off" };
  await passes(
    environment.on(
      html,
      click("CSV"),
      { expect: "download", contains: "1,2" },
      { expect: "download", equals: "notes.csv" },
      click("JSON"),
      { expect: "download", name: "d.json", field: "n", equals: 2 },
      click("Copy"),
      { expect: "clipboard", equals: "copied" },
      { expect: "enabled", target: off, equals: false },
      { expect: "attribute", target: off, name: "data-n", greater: 6 },
      { expect: "attribute", target: off, name: "title", not: true },
    ),
  );
  await failsAt(2, /it is ""/, environment.on(html, { expect: "clipboard", equals: "copied", ...SOON }));
  await failsAt(
    2,
    /nothing was downloaded/,
    environment.on(html, { expect: "download", contains: "x", not: true, ...SOON }),
  );
});

test("requests share the user's cookies with the page, in both directions", async () => {
  await passes(
    environment.run([
      { do: "request", method: "post", path: "/login", body: "ann" },
      { expect: "response", status: 200, contains: "ann" },
      { do: "request", path: "/me", as: "other" },
      { expect: "response", contains: "nobody" },
      goto("/me"),
      see("ann"),
      { do: "request", method: "POST", path: "/logout" },
      { do: "reload" },
      see("nobody"),
      goto(environment.page('<script>document.cookie = "user=bob; path=/"</script>')),
      { do: "request", path: "/me" },
      { expect: "response", contains: "bob" },
    ]),
  );
});

test("a response is compared as text or as JSON, and parts of it are saved", async () => {
  const post = { do: "request", method: "POST", path: "/notes", json: { text: "{{unique}}" } };
  await passes(
    environment.run([
      post,
      { expect: "response", status: 201, field: "id", save: "id" },
      { expect: "response", header: "Location", equals: "/notes/{{id}}" },
      { expect: "response", contains: { body: '{"text":"{{unique}}"}' } },
      { expect: "response", status: 500, not: true },
    ]),
  );
  await failsAt(2, /the status is 201, with the body/, environment.run([post, { expect: "response", status: 200 }]));
  await failsAt(
    2,
    /no earlier step saved \{\{idd\}\}/,
    environment.run([post, { expect: "response", contains: "{{idd}}", not: true }]),
  );
  await passes(environment.run([goto("/missing"), { expect: "response", status: 404, equals: "Not found" }]));
});

test("run is sandboxed, and restart_app keeps the data", async () => {
  await passes(
    environment.run([
      { do: "request", path: "/notes", body: "{{unique}}" },
      { do: "restart_app" },
      { do: "request", path: "/notes" },
      { expect: "response", contains: { notes: ["{{unique}}"], inMemory: 0 } },
      { do: "run", command: "tail -n 1 $DATA_DIR/notes" },
      { expect: "output", exit: 0, equals: "{{unique}}" },
      { do: "run", command: "touch made-by-a-check" },
      { expect: "output", exit: 1, matches: "(?i)READ-only" },
    ]),
  );
  await failsAt(
    1,
    /timed out/,
    environment.run([
      { do: "run", command: "sleep 600", timeout_ms: 50 },
      { expect: "output", exit: 0 },
    ]),
  );
});

test("the stub answers the app, tells what it received, and forgets after the check", async () => {
  const ask = (json: object) => ({ do: "request", method: "POST", path: "/ask", json });
  const received = { expect: "received", path: "/v1/chat" };
  await passes(
    environment.run([
      { ...received, not: true },
      { do: "stub", path: "/v1/chat", chunks: ["Hel", "lo"], delay_ms: 10 },
      ask({ model: "small" }),
      { expect: "response", status: 200, equals: "Hello" },
      { do: "stub", path: "/v1/chat", status: 429, body: { error: "slow down" } },
      ask({ model: "large" }),
      { expect: "response", status: 429, equals: { error: "slow down" } },
      { ...received, contains: "small" },
      { ...received, nth: -1, field: "model", equals: "large" },
      { ...received, contains: "medium", not: true },
      { ...received, equals: 2 },
    ]),
  );
  await failsAt(1, /has had 0 requests/, environment.run([{ ...received, contains: "small", ...SOON }]));
});

test("flows run in place, and the setup flow first unless the check says no", async () => {
  const flow = (...steps: unknown[]) => checkOf(steps).steps;
  const flows = new Map([
    ["setup", flow({ do: "request", path: "/login", body: "{{user}}" })],
    [
      "post",
      flow({ do: "request", path: "/notes", body: "{{unique}}-{{round}}" }, { expect: "response", status: 201 }),
    ],
    ["wrong", flow({ do: "request", path: "/fail" }, { expect: "response", status: 200 })],
  ]);
  const run = (steps: unknown[], marks = {}) => runCheck("F001", checkOf(steps, marks), { ...environment, flows });
  const is = (name: string, as?: string) => [
    { do: "request", path: "/me", as },
    { expect: "response", contains: name },
  ];
  await passes(
    run([...is("main"), ...is("nobody", "bob"), { do: "flow", name: "setup", as: "bob" }, ...is("bob", "bob")]),
  );
  await passes(run(is("nobody"), { setup: false }));
  await passes(
    run([
      { do: "flow", name: "post", times: 3 },
      { expect: "response", contains: "{{unique}}-3" },
    ]),
  );
  await failsAt(3, /^step 3, flow "wrong" step 2/, run([...is("main"), { do: "flow", name: "wrong" }]));
  flows.set("setup", flows.get("wrong") ?? []);
  await failsAt(undefined, /^flow "setup" step 2/, run(is("main")));
  await failsAt(undefined, /no "expect" step/, run([goto("/")]));
});

test("a page that hangs fails, and an abort ends a check at once", async () => {
  const hangs = checkOf([
    goto(environment.page('<button onclick="for (;;);">Go</button>')),
    click("Go", { timeout_ms: 100 }),
    see("Go"),
  ]);
  const hang = runCheck("F001", hangs, { ...environment, graceMs: 1000 });
  const reason = new Error("interrupted");
  const abort = new AbortController();
  setTimeout(() => abort.abort(reason), 500);
  const waiting = checkOf([see("Never", { timeout_ms: 600_000 })]);
  await expect(runCheck("F001", waiting, { ...environment, signal: abort.signal })).rejects.toBe(reason);
  await failsAt(2, /stopped responding/, hang);
});
