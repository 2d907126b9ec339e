import { type Curation, forgetting, noteOf, readCurated, remembering } from "../../memory/curated.ts";
import { type Hit, originOf } from "../../memory/entries.ts";
import { Memory } from "../../memory/memory.ts";
import { Exit, type ExitCode, LhaError } from "../../platform/errors.ts";
import { readSettings, type Settings } from "../../platform/settings.ts";
import { oneLine, printable } from "../../platform/text.ts";
import { findProject, type Project, readProject } from "../../project/project.ts";
import { withNotices } from "../../views/live.ts";
import { jsonLine } from "../../views/terminal.ts";
import { addExamples, type Define, type Invocation, wholeNumber } from "../command.ts";

interface Opened {
  project: Project;
  settings: Settings;
  memory: Memory;
}

export const define: Define = (command, action) => {
  /** Opens memory for a handler, and prints what that gives. */
  const run = <Args extends unknown[]>(handler: (opened: Opened, ...args: Args) => Promise<string>) =>
    action((invocation, ...args: Args) => withMemory(invocation, (opened) => handler(opened, ...args)));
  const examples: string[] = [];
  const subcommand = (usage: string, summary: string, example: string) => {
    examples.push(example);
    return addExamples(command.command(usage).description(summary), example);
  };
  subcommand("search <query...>", "Find lessons, summaries, failed attempts and commits", 'lha memory search "sign-in"')
    .option("-n, --limit <count>", "the most entries to show", wholeNumber, 10)
    .option("--json", "print the result as JSON")
    .action(run(search));
  subcommand("add <text...>", "Remember a note", 'lha memory add "Prices are integer cents"')
    .option("--feature <id>", "the feature that it is about")
    .action(run(add));
  subcommand("forget <id...>", "Never recall these entries again", "lha memory forget 3fa9c1e07b42").action(
    run(forget),
  );
  subcommand("reindex", "Rebuild this project's index from its records", "lha memory reindex").action(run(reindex));
  addExamples(command, ...examples);
};

const MAX_HITS = 1000;

async function search(
  { memory }: Opened,
  words: string[],
  options: { limit: number; json?: boolean },
): Promise<string> {
  const query = words.join(" ").trim();
  if (query === "") throw new LhaError("the query is empty", 'Say what to look for: lha memory search "sign-in"');
  await memory.sync();
  const recalled = await memory.recall(query, Math.min(options.limit, MAX_HITS));
  if (options.json) return jsonLine(recalled);
  return recalled.hits.map(formatHit).join("\n") || "Nothing in memory bears on that.";
}

async function add(opened: Opened, words: string[], { feature }: { feature?: string }): Promise<string> {
  const { project, settings, memory } = opened;
  if (feature !== undefined && !project.plan.features.some(({ id }) => id === feature)) {
    throw new LhaError(`there is no feature ${oneLine(feature)}`, "Nothing was changed. `lha status` lists them.");
  }
  const note = noteOf(words.join(" "), feature, settings.secrets);
  const curation = remembering(project.dir, note);
  if (curation) await save(opened, () => remembering(project.dir, note) ?? curation);
  await memory.sync();
  return `${curation ? "Remembered" : "Already remembered"} as ${note.id}: ${oneLine(note.text)}`;
}

async function forget(opened: Opened, ids: string[]): Promise<string> {
  const { project, memory } = opened;
  const { forgotten } = readCurated(project.dir);
  const wanted = [...new Set(ids)].filter((id) => !forgotten.includes(id));
  if (wanted.length === 0) return "Already forgotten.";
  const hits = await memory.lookUp(wanted);
  const unknown = wanted.find((id) => !hits.some((hit) => hit.id === id));
  if (unknown !== undefined) {
    throw new LhaError(
      `memory has no entry with the id "${oneLine(unknown)}"`,
      "Nothing was changed. `lha memory search QUERY` shows each entry's id.",
    );
  }
  const found = hits.map(({ id }) => id);
  await save(opened, () => forgetting(project.dir, found));
  await memory.sync();
  return hits
    .map(({ id, text, foreign }) => `Forgot ${id}${foreign ? " in this project" : ""}: ${oneLine(text)}`)
    .join("\n");
}

async function reindex({ memory }: Opened): Promise<string> {
  const { entries, server, embedder } = await memory.reindex();
  return `Indexed ${entries} ${entries === 1 ? "entry" : "entries"} in ${server} with ${embedder}.`;
}

/** Loaded on demand: a search needs nothing of the branch. */
async function save({ project, settings }: Opened, build: () => Curation): Promise<void> {
  const { saveCuration } = await import("../../operations/steer/curation.ts");
  await saveCuration(project.dir, settings.env, build);
}

async function withMemory({ cwd, env }: Invocation, work: (opened: Opened) => Promise<string>): Promise<ExitCode> {
  // A session would go on without a broken file; a person is told of it.
  const project = readProject(findProject(cwd));
  readCurated(project.dir);
  const settings = readSettings(env, project.dir);
  const output = await withNotices(env, (notify) => {
    const memory = new Memory(project.dir, settings, notify);
    return work({ project, settings, memory }).finally(() => memory.close());
  });
  process.stdout.write(`${printable(output)}\n`);
  return Exit.done;
}

function formatHit(hit: Hit): string {
  return `${hit.id}  ${originOf(hit)}\n${hit.text.replace(/^/gm, "    ")}`;
}
