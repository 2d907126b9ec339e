// What a coder is sent: the fixed part, the first request of small and large projects, and an exploration.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { formatJson } from "../src/platform/json.ts";
import { makeRecord } from "../src/project/records.ts";
import * as shelf from "../test/support/project.ts";
import { call, type Script, type StandInRequest } from "../test/support/stand-in.ts";

const GIVE_UP = call("give_up", { reason: "Measured." });
const PROSE = "The shelf keeps each item in a file, and the page lists them in the order of their names. ";
const kilobytes = (value: unknown) => (Buffer.byteLength(JSON.stringify(value)) / 1000).toFixed(1);

async function requestsOf(dir: string, script: Script) {
  const { model, run } = await shelf.withModel(script);
  const { exitCode, stderr } = await run(dir, "code", "--keep-going");
  await model.close();
  if (exitCode !== 0) throw new Error(stderr);
  return model.requests;
}

/** Every part of the brief is over-full: a long specification and AGENTS.md, many files, notes, lessons and failures. */
function largeProject(size: number) {
  const files: Record<string, string> = { "AGENTS.md": PROSE.repeat(200), "spec.md": "" };
  for (let number = 1; number <= size; number++) {
    const id = shelf.idOf(number);
    const fields = { id: `s${number}`, seq: number, kind: "feature" as const, started: "2026-01-01T00:00:00Z" };
    const failed = {
      outcome: "failed" as const,
      feature: shelf.idOf(Math.ceil(number / 2)),
      reflection: PROSE.repeat(12),
    };
    const record = makeRecord([], {
      ...fields,
      ...failed,
      summary: PROSE.repeat(5),
      lessons: [`Item ${id}: ${PROSE}`],
    });
    files[`.lha/sessions/s${number}.json`] = formatJson(record);
    files[`src/part-${number % 40}/item-${number}.js`] = "";
    files["spec.md"] += `## Item ${id}\n${PROSE.repeat(8)}\n\n`;
  }
  const notes = Array.from({ length: 50 }, (_, id) => ({ id: id + 1, text: PROSE, added: "2026-01-01T00:00:00Z" }));
  return shelf.makeProject({
    features: size,
    files: { ...files, ".lha/notes.json": formatJson({ format: 1, notes }) },
  });
}

/** Twelve of lha's own largest source files, read by the coder itself or by three explorers. */
async function explore(delegate: boolean) {
  const src = join(import.meta.dirname, "../src");
  const texts = (readdirSync(src, { recursive: true }) as string[])
    .filter((file) => file.endsWith(".ts"))
    .map((file) => readFileSync(join(src, file), "utf8"))
    .sort((a, b) => b.length - a.length);
  const files = Object.fromEntries(texts.slice(0, 12).map((text, index) => [`lib/part${index}.ts`, text]));
  const paths = Object.keys(files);
  const read = (some: string[]) => ({ calls: some.map((path): [string, unknown] => ["read_file", { path }]) });
  const tasks = [0, 4, 8].map((from): [string, unknown] => [
    "spawn_subagent",
    { role: "explorer", task: `What do these do? ${paths.slice(from, from + 4).join(" ")}` },
  ]);
  const requests = await requestsOf(shelf.makeProject({ files }), ({ role, turn, brief, results }) => {
    // An explorer's conclusion is as long as its prompt allows: 300 words.
    if (role === "other") return turn === 0 ? read(brief.match(/lib\/\S+/g) ?? []) : { text: PROSE.repeat(16) };
    if (turn === 0) return delegate ? { calls: tasks } : read(paths);
    if (turn > 1 || !delegate) return GIVE_UP;
    return call("wait_for_subagents", { ids: results.map(({ text }) => JSON.parse(text).id) });
  });
  const coder = requests.filter(({ role }) => role === "coder") as [StandInRequest, ...StandInRequest[]];
  const context = coder.at(-1)?.tokens ?? 0;
  return { context, growth: context - coder[0].tokens, total: requests.reduce((sum, { tokens }) => sum + tokens, 0) };
}

export default async function () {
  for (const size of [200, 2000]) {
    const [{ body }] = await requestsOf(largeProject(size), () => GIVE_UP);
    if (size === 200) console.log(`System prompt and tools: ${kilobytes([body.system, body.tools])} KB (target: 13)`);
    console.log(`First request at ${size} features and sessions: ${kilobytes(body)} KB (target: 48)`);
  }
  const [alone, helped] = [await explore(false), await explore(true)];
  console.log("Exploring 12 files, in tokens of 4 bytes:");
  console.table({ alone, "with explorers": helped });
  const share = (key: "context" | "growth") => (helped[key] / alone[key]).toFixed(2);
  console.log(
    `The coder's context: ${share("context")} of its size alone (target: 0.20); its growth: ${share("growth")}`,
  );
}
