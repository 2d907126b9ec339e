// The app's repository as lha would have left it: a commit for the plan, then one for each built feature.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { execa } from "execa";
import { readRecords } from "../../src/project/records.ts";
import { openRepository } from "../../src/repo/repository.ts";
import { fingerprint } from "../../src/repo/state.ts";
import { userGit } from "../../test/support/lha.ts";
import { scratch, writeFiles } from "../../test/support/scratch.ts";
import { checkOf, type Feature } from "./features.ts";
import { modulesOf } from "./source.ts";

type Files = Record<string, string>;

const APP = join(import.meta.dirname, "app");
const FIRST_SESSION = Date.UTC(2026, 0, 1);
const SESSION_MS = 5 * 60_000;

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

/** The files of app/, and a lock file from this machine's registry. */
export async function makeSkeleton(): Promise<Files> {
  const paths = readdirSync(APP, { recursive: true, encoding: "utf8" });
  const files = paths.filter((path) => statSync(join(APP, path)).isFile());
  const skeleton = Object.fromEntries(files.map((path) => [path, readFileSync(join(APP, path), "utf8")]));
  const cwd = scratch({ "package.json": skeleton["package.json"] });
  await execa("npm", ["install", "--prefix", cwd, "--package-lock-only", "--no-audit", "--no-fund"], { cwd });
  return { ...skeleton, "package-lock.json": readFileSync(join(cwd, "package-lock.json"), "utf8") };
}

/** A new repository that begins with `skeleton`, and in which the first `built` of `features` pass. */
export async function makeRepository(skeleton: Files, features: Feature[], built: number) {
  const dir = scratch();
  userGit(dir, "init", "--quiet", "--initial-branch=main");
  const input = Readable.from(commits(skeleton, features, built), { objectMode: false });
  await execa("git", ["fast-import", "--quiet"], { cwd: dir, input });
  userGit(dir, "reset", "--quiet", "--hard");
  if (process.env.VOUCHED) await vouchFor(dir);
  return dir;
}

/** Has the last record say that every check was seen to pass, as that of a real project does. */
async function vouchFor(dir: string) {
  const verified = await fingerprint(await openRepository(dir, process.env), userGit(dir, "rev-parse", "HEAD"));
  const last = readRecords(dir).at(-1);
  writeFiles(dir, { [`.lha/sessions/${last?.id}.json`]: json({ ...last, verified }) });
  userGit(dir, "commit", "--quiet", "--all", "--amend", "--no-edit");
}

function* commits(skeleton: Files, features: Feature[], built: number) {
  const state = (passing: number) => ({
    "feature_list.json": json(features.map((feature, index) => entryOf(feature, index < passing))),
    "progress.md": `# Progress\n\n**${passing} of ${features.length} features passing**.\n`,
  });
  const spec = "A back office. Each area has a page in src/pages/ and an API in server/api/.\n";
  yield commit(0, "Plan the project", { kind: "init", outcome: "done" }, { ...skeleton, "spec.md": spec, ...state(0) });
  for (const [index, feature] of features.slice(0, built).entries()) {
    const { id, description } = feature;
    const record = { kind: "feature", feature: id, outcome: "passed" };
    yield commit(index + 1, `${id}: ${description}`, record, {
      ...modulesOf(feature, features.slice(0, index + 1)),
      [`.lha/checks/${id}.json`]: json({ format: 1, ...checkOf(feature) }),
      ...state(index + 1),
    });
  }
}

function entryOf({ id, area, description, button }: Feature, passes: boolean) {
  const steps = [`Open ${area.title}`, `Press ${button}`, "See the result"];
  return { id, category: "functional", description, steps, passes };
}

/** One session's commit, with its record, in the language of `git fast-import`. */
function commit(index: number, subject: string, fields: object, files: Files) {
  const [started, ended] = [index, index + 1].map((nth) => new Date(FIRST_SESSION + nth * SESSION_MS));
  const time = started.toISOString().replace(/[-:.Z]/g, "");
  const id = `${time.replace("T", "-")}-0000`;
  const record = json({ format: 1, id, seq: index + 1, ...fields, started, ended, summary: `${subject}.` });
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const changes = Object.entries({ ...files, [`.lha/sessions/${id}.json`]: record }).map(
    ([path, text]) => `M ${path.endsWith(".sh") ? 755 : 644} inline ${path}\n${data(text)}`,
  );
  const header = `commit refs/heads/main\ncommitter lha <lha@localhost> ${ended.getTime() / 1000} +0000\n`;
  return header + data(`${subject}\n\nLha-Session: ${id}\n`) + changes.join("");
}
