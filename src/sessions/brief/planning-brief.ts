import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describeHits } from "../../memory/hits.ts";
import { git, tryGit } from "../../platform/git.ts";
import { readTemplate } from "../../platform/paths.ts";
import { findProgram } from "../../platform/programs.ts";
import type { Env } from "../../platform/settings.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { excerptSpec } from "../../project/excerpt.ts";
import { nextIds } from "../../project/plan/edit.ts";
import type { Plan } from "../../project/plan/plan.ts";
import { readSpec } from "../../project/spec.ts";
import type { Repository } from "../../repo/repository.ts";
import type { Session } from "../session.ts";
import { commitsSection, fitLines, guidanceSection, notesSection, section, treeSection } from "./sections.ts";

const REQUEST_BYTES = 60_000;
const TOOLCHAINS = "npm pnpm yarn bun python3 uv go cargo java ruby php gcc make".split(" ");

/** The brief of `init`, or with a `plan` that of `add`. */
export async function writePlanningBrief(session: Session, plan: Plan | undefined): Promise<string> {
  const { job, services } = session;
  const { dir } = services.repository;
  const { text = "", features } = job.request ?? {};
  const spec = readSpec(dir);
  const listed = plan?.features.map(({ id, description }) => `${id} ${oneLine(description, 120)}`) ?? [];
  const { hits } = await services.memory.recall(clip(text, 1000), 5);
  const tree = await treeSection(session, 6000);
  return [
    section("The user's request", describeRequest(session, text), REQUEST_BYTES + 500),
    section("Size", features !== undefined && `Plan exactly ${features} features.`, 100),
    section("The folder", !plan && !tree && describeNewFolder(), 500),
    section("This machine", !plan && describeMachine(services.settings.env), 300),
    section(`The plan so far. The next id is ${nextIds(plan, 1)[0]}`, fitLines(listed, 14_000), 14_000),
    section(`Specification (${spec?.file})`, spec && spec.text !== text && excerptSpec(spec, text, 8000), 8000),
    notesSection(dir),
    guidanceSection(dir),
    section("From memory", describeHits(hits, 2000), 2000),
    tree,
    await commitsSection(session),
    section("The repository's pre-commit hook", !plan && (await readHook(services.repository)), 2000),
  ]
    .join("")
    .trim();
}

/** Where a request that is too long for the brief is put, for the model to read. */
export function requestFile({ workspace }: Session): string {
  return join(workspace.work.sandbox.scratch, "request.md");
}

function describeRequest(session: Session, text: string): string {
  if (Buffer.byteLength(text) <= REQUEST_BYTES) return text;
  return `This is only its start. Read all of it in ${requestFile(session)}.\n\n${clip(text, REQUEST_BYTES)}`;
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
async function readHook(repository: Repository): Promise<string | undefined> {
  const own = await tryGit(repository, ["config", "--local", "--get", "core.hooksPath"]);
  const folder = own.stdout
    ? resolve(repository.root, own.stdout)
    : resolve(repository.dir, await git(repository, ["rev-parse", "--git-common-dir"]), "hooks");
  const file = join(folder, "pre-commit");
  return existsSync(file) ? readFileSync(file, "utf8").replaceAll("\0", "") : undefined;
}
