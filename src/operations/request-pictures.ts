import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { imageProblem } from "../agent/images.ts";
import { LhaError } from "../platform/errors.ts";
import { isFile } from "../platform/files.ts";
import { isInside } from "../platform/paths.ts";
import { isStoredTurned, otherKindOf, withoutTrailer } from "../platform/pictures.ts";
import { oneLine } from "../platform/text.ts";
import { linkedPictures } from "../project/links.ts";
import type { PictureFile } from "./pictures.ts";

/** As many as a brief can show. */
const MOST_PICTURES = 12;
/** As base64 they must fit into one request to the model, beside its history. */
const MOST_BYTES = 18e6;
const READ_UP_TO = 50e6;
const SAVE_AGAIN = "Save it as a PNG or JPEG of up to 3.5 MB and 8,000 pixels a side.";

/** A specification's text, and the folder that its links start from. */
interface LinkingText {
  text: string;
  folder: string;
}

type Refusal = [cause: string, hint: string];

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
  const take = (file: string | Refusal): Refusal | undefined => {
    const picture = Array.isArray(file) ? file : readPicture(file);
    if (Array.isArray(picture)) return picture;
    if (pictures.some(({ bytes }) => bytes.equals(picture.bytes))) return undefined;
    const total = pictures.reduce((sum, { bytes }) => sum + bytes.length, picture.bytes.length);
    if (pictures.length >= MOST_PICTURES || total > MOST_BYTES)
      return [`a request takes ${MOST_PICTURES} pictures, or ${MOST_BYTES / 1e6} MB`, "Give the rest with lha add."];
    if (isStoredTurned(picture.bytes))
      warnings.push(`A model may see ${oneLine(picture.name)} turned: only its EXIF data says which way is up.`);
    pictures.push(picture);
    return undefined;
  };
  for (const path of named) {
    const [cause, hint] = take(resolve(dir, path)) ?? [];
    if (hint) throw new LhaError(`--image ${path}: ${cause}`, hint);
  }
  for (const { text, folder } of texts) {
    for (const link of linkedPictures(text)) {
      const [cause, hint] = take(fileOf(link, folder, dir)) ?? [];
      if (hint) warnings.push(`The linked picture ${oneLine(link, 120)} is left out: ${cause}. ${hint}`);
    }
  }
  return { pictures, warnings };
}

function fileOf(link: string, folder: string, dir: string): string | Refusal {
  const instead = "Give its file with --image.";
  if (/^[a-z][a-z\d+.-]+:|^\/\//i.test(link)) return ["it is an address, not a path", instead];
  // On GitHub, a link that starts with a slash starts from the repository.
  const file = link.startsWith("/") && isFile(join(dir, link)) ? join(dir, link) : resolve(folder, link);
  const isNear = (): boolean => [folder, dir].some((near) => isInside(realpathSync(near), realpathSync(file)));
  return !isFile(file) || isNear() ? file : ["it lies outside the project", instead];
}

function readPicture(file: string): PictureFile | Refusal {
  if (isFile(file) && statSync(file).size > READ_UP_TO) return ["it is far too large", SAVE_AGAIN];
  if (!isFile(file))
    return existsSync(file)
      ? ["it is not a file", "Name each picture."]
      : ["there is no such file", "Correct its name."];
  const bytes = withoutTrailer(readFileSync(file));
  const kind = otherKindOf(bytes);
  const problem = kind ? `its format is ${kind}` : bytes.length === 0 ? "it is empty" : imageProblem(bytes);
  return problem ? [problem, SAVE_AGAIN] : { name: basename(file), bytes };
}
