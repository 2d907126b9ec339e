import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { closeServer, listenOnLoopback } from "../../src/platform/network.ts";
import { buildAtOnce, featureOf, makeProject, passesOf } from "../support/cheap-project.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { call } from "../support/stand-in.ts";
import { scripted, statusJson } from "./support.ts";

type Alert = { event: string; project: string; text: string };

async function endpoint(answer = (response: ServerResponse): unknown => response.end("ok")) {
  const heard: Alert[] = [];
  const server = createServer(async (request, response) => {
    heard.push((await json(request)) as Alert);
    answer(response);
  });
  const url = `${await listenOnLoopback(server, 0)}/hook/a-private-path`;
  onTestFinished(() => closeServer(server));
  return { url, heard };
}

test("each thing is told once, however often cron starts lha", async () => {
  const { url, heard } = await endpoint();
  let hasCredit = false;
  const { run } = await scripted((request) => {
    if (!hasCredit) return { fault: "no_credit" };
    const asks = request.role === "coder" && featureOf(request) === "F002" && !request.brief.includes("The user:");
    return asks ? call("ask_human", { question: "Tell <!channel> & <https://a.test|all>?" }) : buildAtOnce(request);
  });
  const dir = makeProject({ features: 2, config: { name: "shelf", notify: url } });
  const twice = async (...args: string[]) => {
    const codes = [(await run(dir, ...args)).exitCode, (await run(dir, ...args)).exitCode];
    return [...codes, ...heard.splice(0)];
  };
  const alert = (event: string, text: RegExp) => ({
    event,
    project: "shelf",
    text: expect.stringMatching(text),
    mrkdwn: false,
  });

  expect(await twice("code", "--review")).toEqual([
    7,
    7,
    alert("service_unavailable", /out of credit.*lha run --review$/),
  ]);
  expect((await statusJson(dir)).halted).toContain("out of credit");
  hasCredit = true;
  expect(await twice("run")).toEqual([
    4,
    4,
    alert("needs_person", /F001 is verified/),
    alert("needs_person", /Tell &lt;!channel&gt; &amp; &lt;https/),
  ]);
  await run(dir, "feature", "approve", "F001");
  await run(dir, "feature", "answer", "F002", "no");
  expect(await twice("code", "--budget", "0.001")).toEqual([5, 5, alert("budget_spent", /lha run --budget \d/)]);
  expect(await twice("code")).toEqual([0, 3, alert("finished", /2 of 2 features pass/)]);
  expect((await statusJson(dir)).halted).toBeNull();
});

test("an endpoint that never answers costs a warning, and the next command tells a working one", async () => {
  const [dead, alive] = [await endpoint(() => {}), await endpoint()];
  const { run, env } = await scripted(buildAtOnce, { LHA_NOTIFY_URL: dead.url });
  const dir = makeProject({ features: 1, config: { notify: alive.url } });
  const { exitCode, stderr } = await run(dir, "run");
  expect([exitCode, passesOf(dir), dead.heard.length, alive.heard]).toEqual([0, [true], 1, []]);
  expect(stderr).toContain("An alert was not delivered");
  expect(stderr).not.toContain("a-private-path");
  await lhaInProcess(dir, ["code"], { ...env, LHA_NOTIFY_URL: undefined });
  expect(alive.heard).toMatchObject([{ event: "finished" }]);
});

test("an outage of broken replies is told once, with the flags that bound the run", async () => {
  const { url, heard } = await endpoint();
  const { run } = await scripted(() => ({ text: "Let me see.", fault: "drop" }));
  const dir = makeProject({ config: { notify: url, limits: { outage_minutes: 0.001 } } });
  for (const _ of [1, 2]) expect((await run(dir, "run", "--budget", "5")).exitCode).toBe(7);
  expect(heard).toMatchObject([{ event: "service_unavailable", text: expect.stringMatching(/lha run --budget 5$/) }]);

  expect((await run(dir, "run", "--agent", "exit 75")).exitCode).toBe(7);
  expect(heard[1]?.text).toContain("lha run --agent 'exit 75'");
});

test("a fault of the set-up is told if it shows only after a session", async () => {
  const { url, heard } = await endpoint();
  const { run } = await scripted();
  const dir = makeProject({ config: { notify: url, roles: { docs: { every: 1, model: "homemade" } } } });
  expect([(await run(dir, "run", "--budget", "5")).exitCode, passesOf(dir)]).toEqual([2, [true, false]]);
  expect(heard).toMatchObject([{ event: "needs_person", text: expect.stringContaining("knows no price") }]);
});
