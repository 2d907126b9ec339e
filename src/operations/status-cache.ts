import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { healthFile } from "../memory/checkout.ts";
import { isFile, listFolder } from "../platform/files.ts";
import type { Settings } from "../platform/settings.ts";
import { FILES } from "../project/layout.ts";
import type { StatusFacts } from "./status-facts.ts";

const CACHE = `${FILES.local}/status/facts`;
const CACHE_FORMAT = 1;
/** With fewer, the gain is not worth a write. */
const MIN_RECORDS = 100;
/** File times can be this coarse, so a second edit this soon after the first might leave them as they are. */
const TICK_MS = 2000;

/** The code that derives the facts, and its file: what another build derived is not used. */
export interface FactsReader {
  file: string;
  read(dir: string, settings: Settings): StatusFacts;
}

/**
 * The facts as they were last derived, if nothing that they come from has changed since. The cache's first line is a
 * hash of those sources and of the rest of the file, so a damaged cache is just one that does not match.
 */
export function cachedFacts(dir: string, settings: Settings, reader: FactsReader): StatusFacts {
  const records = listFolder(join(dir, FILES.records));
  if (records.length < MIN_RECORDS) return reader.read(dir, settings);

  // Taken before the files are read, so that an edit in between cannot be kept under the newer stamp.
  const { stamp, isSettled } = stampSources(dir, settings, records, reader.file);
  const sealOf = (body: Buffer): Buffer =>
    Buffer.from(`${createHash("sha1").update(stamp).update(body).digest("hex")}\n`);
  const saved = readOrNothing(join(dir, CACHE));
  const savedBody = saved.subarray(saved.indexOf("\n") + 1);
  if (sealOf(savedBody).equals(saved.subarray(0, -savedBody.length))) return JSON.parse(savedBody.toString());

  const facts = reader.read(dir, settings);
  if (isSettled) {
    const body = Buffer.from(JSON.stringify(facts));
    save(dir, Buffer.concat([sealOf(body), body]));
  }
  return facts;
}

/** No program can set a file's change time, so it tells of an edit that keeps the size and restores the date. */
function stampSources(
  dir: string,
  settings: Settings,
  records: string[],
  build: string,
): { stamp: Buffer; isSettled: boolean } {
  const settledBefore = Date.now() - TICK_MS;
  const folder = join(dir, FILES.records);
  const paths = [FILES.config, FILES.plan, FILES.ralphPlan, FILES.records, FILES.checks]
    .map((path) => join(dir, path))
    .concat(
      build,
      healthFile(dir, settings),
      records.map((name) => `${folder}/${name}`),
    );
  const numbers = new Float64Array(paths.length * 4);
  const options = { throwIfNoEntry: false };
  let isSettled = true;
  paths.forEach((path, at) => {
    const stats = statSync(path, options);
    if (!stats) return;
    numbers.set([stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs], at * 4);
    isSettled &&= stats.ctimeMs < settledBefore;
  });
  const names = [CACHE_FORMAT, dir, settings.milvus?.address, records, listFolder(join(dir, FILES.checks))];
  return { stamp: Buffer.concat([Buffer.from(JSON.stringify(names)), Buffer.from(numbers.buffer)]), isSettled };
}

function readOrNothing(file: string): Buffer {
  try {
    return isFile(file) ? readFileSync(file) : Buffer.of();
  } catch {
    return Buffer.of();
  }
}

function save(dir: string, contents: Buffer): void {
  try {
    // Under sudo, the new folders would shut the project's owner out.
    if (statSync(dir).uid !== process.getuid?.()) return;
    const file = join(realpathSync(dir), CACHE);
    const folder = dirname(file);
    // A repository can hold links, which must not lead this write elsewhere.
    for (const step of [dirname(folder), folder]) {
      if (realpathSync(dirname(step)) !== dirname(step)) return;
      mkdirSync(step, { recursive: true });
    }
    if (realpathSync(folder) !== folder) return;
    replace(join(folder, ".gitignore"), "*\n");
    replace(file, contents);
  } catch {
    // Where nothing can be written, the facts are derived each time.
  }
}

function replace(file: string, contents: string | Buffer): void {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, contents, { flag: "wx" });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
