import { basename } from "node:path";
import { measureSize } from "../gate/erosion/measure.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { oneLine, plural } from "../platform/text.ts";
import { firstConfig, parseConfig } from "../project/config.ts";
import { FILES, listProjectFolder } from "../project/layout.ts";
import { addFeatures } from "../project/plan/edit.ts";
import { stateChanges } from "../project/progress.ts";
import { readRecords } from "../project/records.ts";
import { readSpec } from "../project/spec.ts";
import { advance } from "../repo/advance.ts";
import { buildCommit } from "../repo/commits.ts";
import type { Repository } from "../repo/repository.ts";
import { readProjectAt } from "../repo/state.ts";
import { commitState } from "../repo/transaction.ts";
import { isPlanning, type Outcome } from "../session/job.ts";
import type { Extension } from "../session/planning.ts";
import { storePictures } from "./pictures.ts";
import { commitMessage, recordOf, type SessionReport, withAdditions } from "./records.ts";
import type { Ground, JudgedWork } from "./work.ts";

/** The landing of `init`. Gives nothing if the user committed at the same moment. */
export async function commitProject(
  repository: Repository,
  { candidate, session }: JudgedWork,
  { tip, files }: Ground,
): Promise<Outcome | undefined> {
  const { dir } = repository;
  const { added, setup = { spec: "" } } = candidate;
  const taken = listProjectFolder(files, ".").find((name) => name === FILES.plan || name === FILES.progress);
  if (taken)
    throw new LhaError(
      `lha would write over your ${taken}`,
      "Rename that file, and run `lha init` again: the work is kept.",
    );

  const words = wordsOf(session);
  const configText = firstConfig(files, basename(dir), setup);
  const config = parseConfig(configText);
  const pictures = await storePictures(repository, session.job, added);
  const [plan, records] = [addFeatures(undefined, pictures.features), readRecords(files)];
  const project = { dir, files, name: config.name ?? basename(dir), config, plan, records, checks: new Set([]) };
  const summary = `Planned ${plural(added.length, "feature")} and set up the project for: ${words}`;
  const size = await measureSize(repository, candidate.commit);
  const record = recordOf(session, records, { outcome: "done", summary, size });
  // A spec.md that the user already has stays at the top.
  const own = readSpec(dir, files);
  const kept = own?.file === FILES.spec && own.text.trim() !== words.trim() ? [own.text] : [];
  const spec = `${[...kept, words, "# Specification", setup.spec].join("\n\n")}\n`;
  const commit = await buildCommit(repository, {
    parent: tip,
    code: candidate.commit,
    changes: { [FILES.spec]: spec, [FILES.config]: configText, ...pictures.files, ...stateChanges(project, record) },
    message: commitMessage(session, session.job.title, summary),
    session: session.id,
  });

  const result = await advance(repository, tip, commit);
  const message = `Planned ${plural(added.length, "feature")}, and saw init.sh start the app.`;
  if (result.kind !== "overwrites") return result.kind === "landed" ? { kind: "done", message, commit } : undefined;
  throw new LhaError(
    `the new project would write over your uncommitted ${oneLine(result.paths.join(", "))}`,
    "Commit them to keep them, or move them away. Then run `lha init` again: the work is kept.",
    Exit.needsPerson,
  );
}

/** The landing of `add`, which changes only state files. */
export async function landExtension(
  repository: Repository,
  extension: Extension,
  session: SessionReport,
): Promise<Outcome> {
  const words = wordsOf(session);
  const pictures = await storePictures(repository, session.job, extension.added);
  let lines: string[] = [];
  const commit = await commitState(repository, async (tip) => {
    const project = await readProjectAt(repository, tip);
    const { plan, ids } = withAdditions(project.plan, pictures.features);
    lines = extension.added.map(({ description }, index) => `  ${ids[index]}  ${oneLine(description, 110)}`);
    const summary = `Planned ${plural(ids.length, "feature")} for: ${words}`;
    const record = recordOf(session, project.records, { outcome: "done", summary, added: ids });
    const { file, text } = readSpec(project.dir, project.files) ?? { file: FILES.spec, text: "" };
    const spec = `${text}\n\n# Added later\n\n${words}\n\n${extension.spec}\n`;
    const changes = {
      [file]: text ? spec : spec.trimStart(),
      ...pictures.files,
      ...stateChanges(project, record, { plan }),
    };
    return { changes, message: commitMessage(session, session.job.title, summary), session: session.id };
  });
  return { kind: "done", message: [`Added ${plural(lines.length, "feature")}:`, ...lines].join("\n"), commit };
}

function wordsOf({ job }: SessionReport): string {
  return isPlanning(job) ? job.request.text : "";
}
