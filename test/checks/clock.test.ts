import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Explorer } from "../../src/checks/explore.ts";
import { replayChecks } from "../../src/checks/replay.ts";
import { runCheck } from "../../src/checks/run-check.ts";
import { timeOf } from "../../src/platform/time.ts";
import { deafProgramIn } from "../../src/workspace/clock/deaf.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { checkOf, openEnvironment } from "./environment.ts";
import { passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
const DAY_MS = 86_400_000;
const THIS_YEAR = String(new Date().getUTCFullYear());
const set = (time: string) => ({ do: "clock", set: time });
const serverSays = (contains: string) => [
  { do: "request", path: "/time" },
  { expect: "response", contains },
];
/** A real Go program, which the build has installed. */
const GO_PROGRAM = readFileSync(`node_modules/@esbuild/${process.platform}-${process.arch}/bin/esbuild`);

async function withApp<T>(init: string, work: (own: typeof environment) => Promise<T>, files = {}) {
  const own = await openEnvironment();
  writeFiles(own.app.dir, { "init.sh": init, ...files });
  return work(own).finally(own.close);
}

test("the server keeps what it holds in memory, and the next check has the real time", async () => {
  const note = { do: "request", path: "/notes", body: "kept" };
  const kept = [
    { do: "request", path: "/notes" },
    { expect: "response", field: "inMemory", equals: 1 },
  ];
  await passes(environment.run([note, set("1999-12-31T23:00:00-02:00"), ...serverSays("2000-01-01T01:00"), ...kept]));
  await passes(
    environment.on(
      "<script>document.title = new Date().getUTCFullYear()</script>",
      { expect: "title", equals: THIS_YEAR },
      ...serverSays(THIS_YEAR),
    ),
  );
});

test("checks that run beside one with a clock keep the real time", async () => {
  const checks = new Map([
    ["moved", checkOf([set("2040-01-01"), ...serverSays("2040")])],
    ...["a", "b", "c"].map((id) => [id, checkOf(serverSays(THIS_YEAR))] as const),
  ]);
  const results = await replayChecks(checks, environment, { concurrency: 4 });
  expect(results.map(({ result, retried }) => retried ?? result)).toEqual(Array(4).fill("pass"));
});

test("every way in which a page tells the time follows, in a pop-up too, and cookies grow old", async () => {
  const year =
    environment.page(`<script>document.title = [new Date().getFullYear(), Date().slice(11, 15), document.cookie,
    new Intl.DateTimeFormat("en", { year: "numeric" }).format(), new Date(0).getUTCFullYear(), new Date() instanceof Date]</script>`);
  const html = `<a href="${year}" target="_blank">Open</a><script>
    document.cookie = "short=1; max-age=3600"; document.cookie = "long=1; max-age=${(3 * DAY_MS) / 1000}"</script>`;
  await passes(
    environment.on(
      html,
      set("2001-06-01"),
      { do: "clock", advance_ms: DAY_MS },
      { do: "click", target: { text: "Open" } },
      { expect: "title", equals: "2001,2001,long=1,2001,1970,true" },
    ),
  );
});

test.each(["2011-01-01", "2061-01-01"])("a cookie that a page dates in %s lasts until that date", async (time) => {
  const giving = environment.page(`<script>for (const days of [-1, 1, 3])
    document.cookie = "days" + days + "=1; expires=" + new Date(Date.now() + days * ${DAY_MS}).toUTCString()</script>`);
  const reading = environment.page("<script>document.title = document.cookie</script>");
  await passes(
    environment.run([
      set(time),
      { do: "goto", path: giving },
      { do: "clock", advance_ms: 2 * DAY_MS },
      { do: "goto", path: reading },
      { expect: "title", equals: "days3=1" },
    ]),
  );
});

test("a reviewer's steps meet no data from another time", async () => {
  const own = [
    set("2040-01-01"),
    { do: "request", path: "/notes", body: "future" },
    { expect: "response", status: 201 },
  ];
  const { steps } = checkOf([
    { do: "request", path: "/notes" },
    { expect: "response", contains: "future", not: true },
  ]);
  await passes(runCheck("F001", checkOf(own, { reviewer_checks: [steps] }), environment));
});

test("an exception in a timer that the clock sets off fails the check", async () => {
  const result = await environment.on(
    "<script>setTimeout(() => missing(), 60_000)</script>",
    { do: "clock", advance_ms: 60_000 },
    { expect: "title", equals: "" },
  );
  expect(result).toMatchObject({ result: "fail", message: expect.stringContaining("missing is not defined") });
});

test("a Python server follows, and can still sleep", async () => {
  const server = `import datetime, http.server, os, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.01)
        self.send_response(200); self.end_headers(); self.wfile.write(datetime.datetime.utcnow().isoformat().encode())
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()`;
  const steps = [set("2030-01-31"), { do: "clock", advance_ms: DAY_MS }, ...serverSays("2030-02-01")];
  await withApp("exec python3 server.py", (own) => passes(own.run(steps)), { "server.py": server });
});

describe("what cannot follow the clock is an error", () => {
  const steps = [set("2030-01-01"), ...serverSays("20")];

  test.each([
    [
      "a server that drops the library",
      "exec env -u LD_PRELOAD node server.cjs",
      /node was started without LD_PRELOAD/,
    ],
    ["a server with a time of its own", "FAKETIME=+0 exec node server.cjs", /its Date header still says/],
    [
      "a Go program beside it",
      "chmod +x worker; sleep 999 | ./worker & exec node server.cjs",
      /worker is linked statically/,
    ],
  ])("%s", async (_, init, message) => {
    const result = await withApp(init, (own) => own.run(steps), { worker: GO_PROGRAM });
    expect(result).toMatchObject({ result: "error", step: 1, message: expect.stringMatching(message) });
  });

  test("a command that runs a Go program", async () => {
    writeFiles(environment.app.dir, { "bin/due": GO_PROGRAM, "due.sh": "cd .\nbin/due --version" });
    const result = await environment.run([
      set("2030-01-01"),
      { do: "run", command: "bash due.sh" },
      { expect: "output", exit: 0 },
    ]);
    expect(result).toMatchObject({
      result: "error",
      step: 2,
      message: expect.stringContaining("bin/due is linked statically"),
    });
  });

  test("but not a word that only looks like one", () => {
    const dir = scratch({ "notes.txt": "go" });
    expect(deafProgramIn("node cli.js add go shopping | cat notes.txt", dir, process.env)).toBeUndefined();
  });
});

test("a model that explores can move the clock at any time, and a restart brings back the real one", async () => {
  const explorer = new Explorer(() => environment);
  const run = async (...steps: unknown[]) => (await explorer.run(checkOf(steps).steps, {})).text;
  await environment.app.start();
  writeFiles(environment.app.dir, { "public/worker.js": "" });
  const path = environment.page(`<script>setInterval(() => { document.title = new Date().getUTCFullYear() }, 60_000);
    navigator.serviceWorker.register("worker.js"); navigator.serviceWorker.ready.then(() => { document.title = "Ready" })</script>`);
  expect(await run({ do: "goto", path }, { expect: "title", equals: "Ready" })).toContain("2 steps done");
  expect(await run(set("2044-04-04"), { expect: "title", equals: "2044" })).toMatch(/2 steps done.*first restarted/s);
  await environment.app.start();
  expect(await run({ do: "clock", advance_ms: 60_000 }, { expect: "title", equals: THIS_YEAR })).toContain(
    "2 steps done",
  );
  await explorer.close();
});

test("a time with no zone is UTC, and a day that does not exist is refused", () => {
  const times = ["2030-01-31T09:00", "2030-01-31T10:00:00+01:00", "2030-02-30", "tomorrow", "1960-01-01"];
  expect(times.map(timeOf)).toEqual([
    Date.UTC(2030, 0, 31, 9),
    Date.UTC(2030, 0, 31, 9),
    undefined,
    undefined,
    undefined,
  ]);
  for (const time of ["2030-01-31 09:00:00Z", "2030-01-31T14:30:00+0530", "2030-01-31 04:00:00.000-05"])
    expect(timeOf(time), time).toBe(Date.UTC(2030, 0, 31, 9));
});
