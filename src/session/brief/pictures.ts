import { imageProblem } from "../../agent/images.ts";
import { LhaError } from "../../platform/errors.ts";
import type { ProjectRepo } from "../../platform/git.ts";
import { git } from "../../platform/git.ts";
import { oneLine } from "../../platform/text.ts";
import { readBlobs } from "../../repo/state.ts";
import type { Part } from "../../trace/events.ts";
import type { Trace } from "../../trace/trace.ts";
import { filtersOf } from "../../workspace/user-checkout.ts";
import { featureOf, isPlanning, type Job, type Picture } from "../job.ts";

/** The reviewer's brief has room for as many screenshots besides. */
const PER_FEATURE = 6;

/** The user's pictures for a job, each after its name: those of a request, or those of a feature. */
export async function pictureParts(job: Job, repository: ProjectRepo, trace: Trace): Promise<Part[]> {
  const pictures = isPlanning(job)
    ? await readPictures(repository, job.request.images ?? [])
    : await readCommitted(repository, job.base, featureOf(job)?.images ?? []);
  return pictures.flatMap(({ name, bytes }): Part[] => {
    const problem = bytes ? imageProblem(bytes) : "it is not committed";
    const text = `The user's picture ${oneLine(name)}${problem ? ` is left out: ${problem}.` : ":"}`;
    return [
      { type: "text", text },
      ...(bytes && !problem ? [{ type: "image" as const, file: trace.saveImage(bytes) }] : []),
    ];
  });
}

/** What to make of the pictures, for the text of a brief. Their paths outlast a compaction, which they do not. */
export function describePictures(job: Job): string | undefined {
  if (isPlanning(job)) {
    const names = job.request.images?.map(({ name }) => name).join(", ");
    const tie =
      "In add_features, give each feature in `images` the names of those that show it: its coder and reviewer see them.";
    return (
      names &&
      `The request came with ${names}, shown below. Plan what they show. ${tie} One that you tie to no feature goes to all.`
    );
  }
  const paths = featureOf(job)?.images?.join(", ");
  return paths && `They show what the user wants, as far as this feature goes: ${paths}. read_file shows one again.`;
}

export async function readPictures(
  repository: ProjectRepo,
  pictures: readonly Picture[],
): Promise<{ name: string; bytes: Buffer }[]> {
  const blobs = await readBlobs(
    repository,
    pictures.map(({ blob }) => blob),
  );
  return pictures.map(({ name }, index) => {
    const bytes = blobs[index];
    if (!bytes)
      throw new LhaError(`git has cleared the picture ${name} away`, "Give the request and its pictures again.");
    return { name, bytes };
  });
}

async function readCommitted(
  repository: ProjectRepo,
  commit: string,
  paths: readonly string[],
): Promise<{ name: string; bytes?: Buffer }[]> {
  const names = paths.slice(0, PER_FEATURE).map((path) => oneLine(path.replace(/^\.\//, ""), 4000));
  const blobs = await readBlobs(
    repository,
    names.map((name) => `${commit}:${repository.prefix}${name}`),
  );
  const filtered = await filtersOf(
    repository,
    names.filter((_, index) => blobs[index]),
  );
  const unfiltered = async (name: string): Promise<Buffer> =>
    Buffer.from(
      await git(repository, ["cat-file", "--filters", `${commit}:./${name}`], { encoding: "latin1" }),
      "latin1",
    );
  return Promise.all(
    names.map(async (name, index) => ({ name, bytes: filtered.has(name) ? await unfiltered(name) : blobs[index] })),
  );
}
