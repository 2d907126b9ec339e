import { addedLines, type FileDiff, removedLines } from "../../gate/diff.ts";
import { clip, oneLine } from "../../platform/text.ts";

/** The diff as the reviewer gets it. */
export interface ReviewDiff {
  /** A line for each file, which says where in `whole` to read one that is cut. The cut ones come first. */
  index: string[];
  shown: string;
  /** The index, then every file in full. */
  whole: string;
}

const LEAST_SHARE = 300;
const LOCK_FILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|[^/]*\.lock|go\.sum)$/;
const MEDIA_FILE = /\.(png|jpe?g|gif|webp|avif|ico|woff2?|[ot]tf|mp[34]|wav|ogg|webm|pdf|zip|gz)$/i;

/** Fits a diff into `maxBytes`. Short files are shown whole, and long ones share the rest, so none can push another out. */
export function fitDiff(diff: readonly FileDiff[], maxBytes: number): ReviewDiff {
  const files = diff.map((file) => {
    const raw = file.lines.join("\n");
    // NULs are dropped, so that UTF-16 reads as text. Whatever else could hide or reorder text is made visible.
    const text = raw.replace(/\0|\r$/gm, "").replace(/(?![\t\n])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu, "\uFFFD");
    const isDull = LOCK_FILE.test(file.path) || (MEDIA_FILE.test(file.path) && raw.includes("\0"));
    return { file, text, isDull, shown: "" };
  });
  let room = maxBytes;
  const wanted = files.filter(({ isDull }) => !isDull).sort((a, b) => a.text.length - b.text.length);
  for (const [index, entry] of wanted.entries()) {
    const share = Math.max(LEAST_SHARE, Math.floor(room / (wanted.length - index)));
    entry.shown = clip(entry.text, Math.min(share, room - 1));
    room -= Buffer.byteLength(entry.shown) + 1;
  }

  let line = files.length + 2;
  const entries = files.map(({ file, text, shown, isDull }) => {
    const isCut = shown !== text;
    const counts = file.after ? `+${addedLines(file).length} -${removedLines(file).length}` : "removed";
    const where = isCut ? `: ${shown ? "CUT" : "NOT SHOWN"}, read it from line ${line}` : "";
    line += text.split("\n").length;
    return { rank: isCut ? Number(isDull) : 2, text: `${oneLine(file.path, 300)} (${counts})${where}` };
  });
  const index = entries.sort((a, b) => a.rank - b.rank).map(({ text }) => text);
  return {
    index,
    shown: files.flatMap(({ shown }) => shown || []).join("\n"),
    whole: [...index, "", ...files.map(({ text }) => text)].join("\n"),
  };
}
