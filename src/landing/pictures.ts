import type { ProjectRepo } from "../platform/git.ts";
import { FILES, type FileChanges } from "../project/layout.ts";
import { readPictures } from "../session/brief/pictures.ts";
import { isPlanning, type Job } from "../session/job.ts";
import type { Addition } from "../tools/session/draft.ts";
import { filtersOf } from "../workspace/user-checkout.ts";

const ATTRIBUTES = `${FILES.images}/.gitattributes`;

/**
 * The files of a request's pictures, and its features with their paths. A picture that was tied to no feature is not lost:
 * it goes to those that name it, or else to all.
 */
export async function storePictures(
  repository: ProjectRepo,
  job: Job,
  added: Addition[],
): Promise<{ files: FileChanges; features: Addition[] }> {
  if (!isPlanning(job) || !job.request.images?.length) return { files: {}, features: added };
  const pictures = await readPictures(repository, job.request.images);
  const names = pictures.map(({ name }) => name);
  const named = ({ images = [], description, steps }: Addition): string[] => [
    ...new Set([...images, ...names.filter((name) => [description, ...steps].some((text) => text.includes(name)))]),
  ];
  const loose = names.filter((name) => !added.some((feature) => named(feature).includes(name)));
  const pathOf = (name: string): string => `${FILES.images}/${name}`;
  // Outside Git LFS they can be seen in any clone. Another filter may be what keeps them secret.
  const keepsFilter = [...(await filtersOf(repository, names.map(pathOf))).values()].some((name) => name !== "lfs");
  return {
    files: {
      [ATTRIBUTES]: keepsFilter ? "* -text\n" : "* -filter -text\n",
      ...Object.fromEntries(pictures.map(({ name, bytes }) => [pathOf(name), bytes])),
    },
    features: added.map((feature) => ({ ...feature, images: [...named(feature), ...loose].map(pathOf) })),
  };
}
