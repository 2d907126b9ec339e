// The pictures that a specification links to, in Markdown or in HTML.

const TARGET = String.raw`<([^>\n]+)>|((?:[^()\n"\\]|\\.|\([^()\n]*\))+?)`;
/** A title, or the size that some editors write there. */
const EXTRA = String.raw`\s+(?:"[^"\n]*"|'[^'\n]*'|=\d*x\d*)`;
const LINKS = [
  String.raw`\]\(\s*(?:${TARGET})(?:${EXTRA})?\s*\)`,
  // The definition of a reference.
  String.raw`^ {0,3}\[[^\]\n]+\]:\s*(?:<([^>\n]+)>|(\S+))`,
  String.raw`<img\b[^>]*?\ssrc\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s>]+))`,
  // As Obsidian and other wikis embed one.
  String.raw`!\[\[([^\]|\n]+)`,
];
const LINK = new RegExp(LINKS.join("|"), "gim");
const NOT_SHOWN = /^[ \t]*(```|~~~)[\s\S]*?^[ \t]*\1|`[^`\n]+`|<!--[\s\S]*?-->/gm;
/** GitHub gives a picture that is pasted into an issue an address with no ending. */
const PICTURE = /\.(png|jpe?g|gif|webp|svg|avif|hei[cf]|bmp|tiff?)$|^data:image\/|\/user-attachments\/assets\//i;

/** Each once, as a path or an address. */
export function linkedPictures(text: string): string[] {
  const targets = [...text.replace(NOT_SHOWN, "").matchAll(LINK)].map(([, ...groups]) => groups.find(Boolean) ?? "");
  return [...new Set(targets.map(pathOf).filter((path) => PICTURE.test(path)))];
}

function pathOf(target: string): string {
  const path = target
    .replace(/[?#].*/, "")
    .replaceAll("&amp;", "&")
    .replace(/\\([_()[\]*&])/g, "$1")
    .replaceAll("\\", "/");
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
