import { addedLines, type FileDiff, readDiff, removedLines } from "../../gate/diff.ts";
import { type ProjectRepo, resolveCommit } from "../../platform/git.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import { clip, oneLine, plural } from "../../platform/text.ts";
import { isStatePath, isSuitePath } from "../../project/layout.ts";
import { inProject } from "../../repo/trees.ts";
import { type Html, html } from "./html.ts";

const MAX_FILES = 300;
/** Of the lines of one diff. Every file is still listed beyond it. */
const DIFF_BYTES = 300_000;
const LINE_BYTES = 1000;
/** A longer file's diff starts folded. */
const OPEN_LINES = 150;
/** Each diff takes a few runs of git. */
const EMBEDDED = { diffs: 200, bytes: 3e6 };
const HEADER = /^(diff --git|index|---|\+\+\+|new file mode|deleted file mode|similarity index) /;
/** What could make a line look like another. */
const UNSEEN = /(?!\t|\r$)[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu;

/** What lies between two commits. Without `fork`, that is all that `head` itself changes. */
export interface Range {
  fork?: string;
  head: string;
}

/** The diffs of a page. A file holds the first few, and a served page asks for each as its row opens. */
export class Diffs {
  readonly #repo: ProjectRepo | undefined;
  readonly #secrets: readonly string[];
  readonly #ranges: Map<string, Range>;
  #embedded: Map<string, Html> | undefined;

  /** `ranges` come most wanted first. No other is ever read. */
  constructor(repo: ProjectRepo | undefined, ranges: readonly Range[], secrets: readonly string[]) {
    this.#repo = repo;
    this.#secrets = secrets;
    this.#ranges = new Map(ranges.map((range) => [nameOf(range), range]));
  }

  async embed(): Promise<void> {
    this.#embedded = new Map();
    let room = EMBEDDED.bytes;
    for (const name of [...this.#ranges.keys()].slice(0, EMBEDDED.diffs)) {
      const diff = (await this.draw(name)) ?? html``;
      room -= diff.source.length;
      if (room < 0) return;
      this.#embedded.set(name, diff);
    }
  }

  show(range: Range): Html {
    const name = nameOf(range);
    const command = html`<code>${commandFor(range)}</code>`;
    if (!this.#embedded) return html`<div data-load="diffs/${name}"><p class="note">See ${command}.</p></div>`;
    return this.#embedded.get(name) ?? html`<p class="note">Left out to keep this file small. See ${command}.</p>`;
  }

  async draw(name: string): Promise<Html | undefined> {
    const [repo, range] = [this.#repo, this.#ranges.get(name)];
    if (!repo || !range) return undefined;
    // As the reviewer gets it: no attribute in the repository can blank it.
    const all = await readDiff(repo, range.fork ?? (await resolveCommit(repo, `${range.head}^`)), range.head);
    const isCheck = ({ path }: FileDiff): boolean => isSuitePath(inProject(repo, path));
    const code = all.filter(({ path }) => !isStatePath(inProject(repo, path)));
    return drawFiles([...code, ...all.filter(isCheck)], range, this.#secrets);
  }
}

function nameOf({ fork, head }: Range): string {
  return fork ? `${fork}-${head}` : head;
}

function commandFor({ fork, head }: Range): string {
  return fork ? `git diff ${fork.slice(0, 12)} ${head.slice(0, 12)}` : `git show ${head.slice(0, 12)}`;
}

function drawFiles(files: readonly FileDiff[], range: Range, secrets: readonly string[]): Html {
  if (files.length === 0) return html`<p class="note">No file is changed.</p>`;
  const seeAll = html`See <code>${commandFor(range)}</code>.`;
  let room = DIFF_BYTES;
  const drawFile = (file: FileDiff): Html => {
    const text = file.lines.join("\n");
    const isBinary = text.includes("\0");
    const isShown = !isBinary && text.length <= room && (text !== "" || !file.after);
    if (isShown) room -= text.length;
    const body = isShown
      ? drawLines(maskSecrets(text, secrets).split("\n"))
      : html`<p class="note">${isBinary ? "This is no text file." : "Too long to show here."} ${seeAll}</p>`;
    const change = !file.before ? "new" : !file.after && "deleted";
    const counts = html`<b class="added">+${addedLines(file).length}</b> <b class="removed">−${removedLines(file).length}</b>`;
    return html`<details class="file" ${file.lines.length <= OPEN_LINES && html`open`}>
      <summary><code>${oneLine(maskSecrets(file.path, secrets), 400)}</code><span class="aside">${change} ${!isBinary && text !== "" && counts}</span></summary>
      ${body}</details>`;
  };
  const more = files.length - MAX_FILES;
  return html`${files.slice(0, MAX_FILES).map(drawFile)}
    ${more > 0 && html`<p class="note">And ${plural(more, "more file")}. ${seeAll}</p>`}`;
}

function drawLines(lines: readonly string[]): Html {
  const start = lines.findIndex((line) => line.startsWith("@@"));
  const shown = lines.filter((line, index) => (start >= 0 && index >= start) || !HEADER.test(line));
  const drawLine = (line: string): Html => {
    const text = clip(line, LINE_BYTES).replace(
      UNSEEN,
      (mark) => `<U+${mark.charCodeAt(0).toString(16).padStart(4, "0")}>`,
    );
    if (line.startsWith("+")) return html`<ins>${text}</ins>`;
    return line.startsWith("-")
      ? html`<del>${text}</del>`
      : line.startsWith("@")
        ? html`<i>${text}</i>`
        : html`<span>${text}</span>`;
  };
  return html`<pre class="diff">${shown.map(drawLine)}</pre>`;
}
