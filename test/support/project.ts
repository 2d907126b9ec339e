// A small real project, and a scripted model that builds it honestly. Its app lists the files of items/ on a page.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readRecords } from "../../src/project/records.ts";
import { commitAll, lha } from "./lha.ts";
import { scratch, scratchEnv } from "./scratch.ts";
import { call, type Script, type StandInReply, type StandInRequest, startStandIn } from "./stand-in.ts";

export const SERVER = `const fs = require("node:fs");
const read = (dir) => (fs.existsSync(dir) ? fs.readdirSync(dir) : []).map((file) => fs.readFileSync(dir + "/" + file, "utf8"));
const page = () => "<!doctype html><title>Shelf</title><h1>Shelf</h1><ul>" + read("items").map((item) => "<li>" + item + "</li>").join("") + "</ul>";
require("node:http").createServer((request, response) => {
  response.setHeader("content-type", "text/html");
  response.end(page());
}).listen(process.env.PORT, "127.0.0.1");
`;

export const APP = { "init.sh": "#!/bin/bash\nexec node server.js\n", "server.js": SERVER };

/** For tests that are not about memory: an embedder with no address, so lha starts no Milvus and searches by text. */
export const TEXT_SEARCH_ONLY = { embedder: { type: "openai", model: "none" } };

export const idOf = (number: number) => `F${String(number).padStart(3, "0")}`;

export function feature(number: number, extra = {}) {
  const id = idOf(number);
  const steps = ["Open the shelf", `See item ${id}`];
  return { id, category: "functional", description: `The shelf shows item ${id}`, steps, passes: false, ...extra };
}

export function itemCheck(id: string) {
  return [
    { do: "goto", path: "/" },
    { expect: "visible", target: { text: `item ${id}` } },
  ];
}

type CheckOf = (id: string) => object[];

export interface Shape {
  features?: number | ReturnType<typeof feature>[];
  /** How many of the first features are built, with their checks. */
  built?: number;
  config?: object;
  files?: Record<string, string>;
}

/** A committed project. Its steps wait briefly, since many tests want a check to fail. */
export function makeProject(
  { features = 2, built = 0, config = {}, files = {} }: Shape = {},
  checkOf: CheckOf = itemCheck,
) {
  const list = typeof features === "number" ? Array.from({ length: features }, (_, i) => feature(i + 1)) : features;
  const done = list.slice(0, built).flatMap(({ id }) => [
    [`items/${id}`, `item ${id}`],
    [`.lha/checks/${id}.json`, JSON.stringify({ steps: checkOf(id) })],
  ]);
  const plan = list.map((one, index) => (index < built ? { ...one, passes: true } : one));
  const dir = scratch({
    ...APP,
    "spec.md": "A shelf of items.\n",
    "feature_list.json": `${JSON.stringify(plan, null, 2)}\n`,
    ".lha/config.json": JSON.stringify({ checks: { timeout_ms: 1500 }, ...config }),
    ...Object.fromEntries(done),
    ...files,
  });
  commitAll(dir, "Start the shelf");
  return dir;
}

/** The feature that a coder's or a reviewer's brief is about. */
export function featureOf({ brief }: StandInRequest) {
  return /^(\S+) \(\w+\): /m.exec(brief)?.[1] ?? "";
}

export const PLAN: [string, unknown] = ["plan", { steps: ["Add the item"] }];
export const SUBMIT: [string, unknown] = ["submit", { summary: "Added the item." }];
export const APPROVE = call("verdict", { approve: true, reason: "The check covers the steps." });

export function write(path: string, content: string): [string, unknown] {
  return ["write_file", { path, content }];
}

/** The calls that build a feature, short of submitting it. */
export function build(id: string, checkOf: CheckOf = itemCheck): [string, unknown][] {
  return [PLAN, ["set_check", { steps: checkOf(id) }], write(`items/${id}`, `item ${id}`)];
}

/** Plays every role: plans as many features as were asked for, builds each in two replies, approves, and finds no fault. */
export function honest(request: StandInRequest, checkOf: CheckOf = itemCheck): StandInReply {
  if (request.role === "reviewer") return APPROVE;
  if (request.role === "initializer") return initialize(request);
  if (request.tools.includes("add_journey")) return call("submit", { summary: "Found nothing." });
  const id = featureOf(request);
  if (request.turn === 0 || /interrupted|Rejected|Not yet/.test(request.last)) return { calls: build(id, checkOf) };
  return call("submit", { summary: `Added item ${id}.`, lessons: [`Item ${id} is a file under items/.`] });
}

function initialize({ brief, body }: StandInRequest): StandInReply {
  const wanted = Number(/exactly (\d+) features/.exec(brief)?.[1] ?? 2);
  const planned = Number([...JSON.stringify(body.messages).matchAll(/That makes (\d+)/g)].at(-1)?.[1] ?? 0);
  const batch = Array.from({ length: Math.min(25, wanted - planned) }, (_, i) => feature(planned + i + 1));
  if (batch.length > 0) return call("add_features", { features: batch });
  const files = Object.entries(APP).map(([path, content]) => write(path, content));
  return { calls: [...files, ["finish_setup", { spec: "Items are files under items/." }]] };
}

/** Starts a stand-in, and gives a way to run the real command against it. Close `model` afterwards. */
export async function withModel(script: Script = honest, extraEnv = {}) {
  const model = await startStandIn(script);
  const env = scratchEnv({ ...model.env, ...extraEnv });
  return { model, env, run: (dir: string, ...args: string[]) => lha(dir, args, env) };
}

export const readText = (dir: string, path: string) => readFileSync(join(dir, path), "utf8");
export const planOf = (dir: string) => JSON.parse(readText(dir, "feature_list.json"));
export const passesOf = (dir: string) => planOf(dir).map((one: { passes: boolean }) => one.passes);
export const outcomesOf = (dir: string) => readRecords(dir).map(({ outcome }) => outcome);

export async function statusJson(dir: string) {
  return JSON.parse((await lha(dir, ["status", "--json"])).stdout);
}
