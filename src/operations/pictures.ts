import { basename, extname } from "node:path";
import { git } from "../platform/git.ts";
import { FILES } from "../project/layout.ts";
import type { Repository } from "../repo/repository.ts";
import { listTree } from "../repo/trees.ts";
import type { Picture } from "../session/job.ts";

export interface PictureFile {
  name: string;
  bytes: Buffer;
}

/** Puts the pictures among git's objects, under plain names that no other picture of the project has. */
export async function stashPictures(
  repository: Repository,
  tip: string | undefined,
  files: readonly PictureFile[],
): Promise<Picture[]> {
  const stored = await listTree(repository, tip, [repository.prefix + FILES.images]);
  const taken = new Map([...stored].map(([path, { id }]) => [basename(path).toLowerCase(), id]));
  const pictures: Picture[] = [];
  for (const { name: given, bytes } of files) {
    const blob = await git(repository, ["hash-object", "-w", "--stdin"], { input: bytes });
    const stem =
      basename(given, extname(given))
        .match(/[\p{L}\p{N}_]+/gu)
        ?.join("-")
        .slice(0, 50) ?? "picture";
    const ending = bytes[0] === 0xff ? ".jpg" : ".png";
    const isFree = (taken.get((stem + ending).toLowerCase()) ?? blob) === blob;
    const name = `${stem}${isFree ? "" : `-${blob.slice(0, 7)}`}${ending}`;
    taken.set(name.toLowerCase(), blob);
    pictures.push({ name, blob });
  }
  return pictures;
}
