import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, extname, resolve } from "node:path";
import { imageProblem } from "../agent/images.ts";
import { LhaError } from "../platform/errors.ts";
import { isFile } from "../platform/files.ts";
import { git } from "../platform/git.ts";
import { isInside } from "../platform/paths.ts";
import { oneLine } from "../platform/text.ts";
import { FILES } from "../project/layout.ts";
import type { Repository } from "../repo/repository.ts";
import { listTree } from "../repo/trees.ts";
import type { Picture } from "../session/job.ts";

/** As many as a brief can show. */
const MOST_PICTURES = 12;
/** As base64 they must fit into one request to the model, beside its history. */
const MOST_BYTES = 18e6;
const READ_UP_TO = 50e6;
/** The target of a Markdown link or image, of a reference's definition, and of HTML's `src`. */
const LINK =
  /\]\(\s*(?:<([^>\n]+)>|((?:[^()\n"]|\([^()\n]*\))+?))(?:\s+"[^"\n]*"|\s+'[^'\n]*')?\s*\)|^ {0,3}\[[^\]\n]+\]:[ \t]*(?:<([^>\n]+)>|(\S+))|<img\b[^>]*?\ssrc\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s>]+))/gim;
const CODE = /^(```|~~~)[\s\S]*?^\1|`[^`\n]+`/gm;
const IMAGE = /\.(png|jpe?g|gif|webp|svg|avif|heic|bmp)$/i;

export interface PictureFile {
  name: string;
  bytes: Buffer;
}

/** A specification's text, and the folder that its links start from. */
export interface LinkingText {
  text: string;
  folder: string;
}

/**
 * The pictures of a request. One that the user named must be usable. One that a text only links to is left out with a
 * warning, and is read only from within the project's or that text's folder, since someone else may have written the text.
 */
export function gatherPictures(
  dir: string,
  named: readonly string[],
  texts: readonly LinkingText[],
): { pictures: PictureFile[]; warnings: string[] } {
  const pictures: PictureFile[] = [];
  const warnings: string[] = [];
  const take = (file: string): string | undefined => {
    if (!isFile(file)) return "there is no such file";
    const bytes = statSync(file).size <= READ_UP_TO && readFileSync(file);
    if (!bytes) return "it is far too large";
    if (pictures.some((picture) => picture.bytes.equals(bytes))) return undefined;
    const total = pictures.reduce((sum, picture) => sum + picture.bytes.length, bytes.length);
    const fits = pictures.length < MOST_PICTURES && total <= MOST_BYTES;
    const problem =
      imageProblem(bytes) ??
      (fits ? undefined : `a request takes ${MOST_PICTURES} pictures, or ${MOST_BYTES / 1e6} MB`);
    if (!problem) pictures.push({ name: basename(file), bytes });
    return problem;
  };
  for (const path of named) {
    const problem = take(resolve(dir, path));
    if (problem)
      throw new LhaError(
        `--image ${path}: ${problem}`,
        "Give PNG or JPEG files of up to 3.5 MB, and more with lha add.",
      );
  }
  for (const { text, folder } of texts) {
    for (const link of linkedImages(text)) {
      const file = resolve(folder, link);
      const isNear = (): boolean => [dir, folder].some((near) => isInside(realpathSync(near), realpathSync(file)));
      const isElsewhere = /^[a-z][a-z\d+.-]+:|^\/\//i.test(link) || (isFile(file) && !isNear());
      const problem = isElsewhere ? "it lies outside the project. Give its file with --image" : take(file);
      if (problem) warnings.push(`The linked picture ${oneLine(link)} is left out: ${problem}.`);
    }
  }
  return { pictures, warnings };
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

function linkedImages(text: string): string[] {
  const targets = [...text.replace(CODE, "").matchAll(LINK)].map(([, ...groups]) => groups.find(Boolean) ?? "");
  const paths = targets.map((target) => unescaped(target.replace(/[?#].*/, "").replaceAll("\\", "/")));
  return [...new Set(paths.filter((path) => IMAGE.test(path)))];
}

function unescaped(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
