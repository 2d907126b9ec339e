import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describeHits } from "../../memory/entries.ts";
import { git, type ProjectRepo, tryGit } from "../../platform/git.ts";
import { readTemplate } from "../../platform/paths.ts";
import { findProgram } from "../../platform/programs.ts";
import type { Env } from "../../platform/settings.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { excerptSpec } from "../../project/excerpt.ts";
import { nextIds } from "../../project/plan/edit.ts";
import type { Plan } from "../../project/plan/plan.ts";
import { readSpec } from "../../project/spec.ts";
import type { PlanningJob } from "../job.ts";
import type { Session } from "../session.ts";
import { describePictures } from "./pictures.ts";
import { commitsSection, fitLines, guidanceSection, notesSection, section, treeSection } from "./sections.ts";

const REQUEST_BYTES = 60_000;
const TOOLCHAINS = "npm pnpm yarn bun python3 uv go cargo java ruby php gcc make".split(" ");

/** The brief of `init`, or with a `plan` that of `add`. */
export async function writePlanningBrief(
  job: PlanningJob,
  plan: Plan | undefined,
  {
    repository,
    files,
    memory,
    requestFile,
  }: Pick<Session, "repository" | "files" | "memory"> & { requestFile: string },
): Promise<string> {
  const { dir } = repository;
  const { base } = job;
  const { text, features } = job.request;
  const spec = readSpec(dir, files);
  const listed = plan?.features.map(({ id, description }) => `${id} ${oneLine(description, 120)}`) ?? [];
  const { hits } = await memory.recall(clip(text, 1000), 5, { only: "advice" });
  const tree = await treeSection(repository, base, 6000);
  return [
    section("The user's request", describeRequest(text, requestFile), REQUEST_BYTES + 500),
    section("The user's pictures", describePictures(job), 2000),
    section("Size", features !== undefined && `Plan exactly ${features} features.`, 100),
    section("The folder", !plan && !tree && describeNewFolder(), 500),
    section("This machine", !plan && describeMachine(repository.env), 300),
    section(`The plan so far. The next id is ${nextIds(plan, 1)[0]}`, fitLines(listed, 14_000), 14_000),
    section(`Specification (${spec?.file})`, spec && spec.text !== text && excerptSpec(spec, text, 8000), 8000),
    notesSection(files),
    guidanceSection(dir),
    section("From memory", describeHits(hits, 2000), 2000),
    tree,
    await commitsSection(repository, base),
    section("The repository's pre-commit hook", !plan && (await readHook(repository)), 2000),
  ]
    .join("")
    .trim();
}

function describeRequest(text: string, requestFile: string): string {
  if (Buffer.byteLength(text) <= REQUEST_BYTES) return text;
  return `This is only its start. Read all of it in ${requestFile}.\n\n${clip(text, REQUEST_BYTES)}`;
}

function describeNewFolder(): string {
  const ignored = readTemplate("gitignore").match(/^[^#\n].*/gm) ?? [];
  return `It is a new project. Only a .gitignore is there, with: ${ignored.join(" ")}`;
}

function describeMachine(env: Env): string {
  const others = TOOLCHAINS.filter((name) => findProgram(name, env));
  return `${process.platform}, with Node ${process.version}${others.length > 0 ? ` and ${others.join(", ")}` : ""}.`;
}

/** Hooks are not cloned, so the model could not find this one itself. It is read, never run. */
async function readHook(repository: ProjectRepo): Promise<string | undefined> {
  const own = await tryGit(repository, ["config", "--local", "--get", "core.hooksPath"]);
  const folder = own.stdout
    ? resolve(repository.root, own.stdout)
    : resolve(repository.dir, await git(repository, ["rev-parse", "--git-common-dir"]), "hooks");
  const file = join(folder, "pre-commit");
  return existsSync(file) ? readFileSync(file, "utf8").replaceAll("\0", "") : undefined;
}
