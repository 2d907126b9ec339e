// What a person can see of an element.
import { PICTURES, pseudoStyles, withSolidPage } from "./layers.ts";
import { showsInPixels } from "./pixels.ts";
import { prove, type Subject, TOO_SMALL } from "./proof.ts";
import { isBlank, readingsOf, runsOf, type TextRun } from "./text.ts";
import { descendants, isInput, isRendered, labelsOf, quoted, styleOf } from "./tree.ts";

/** Up to this many runs, each is looked at. In a longer text, only those that decide the matter. */
const FEW_RUNS = 60;
const MAX_PICTURES = 3;

export interface VisibleText {
  readings: string[];
  /** Says which text is there but cannot be seen, and why. */
  unseen?: string;
}

/** Why a person cannot see the element, as the end of "it is…". Nothing if they can. */
export async function whyUnseen(element: Element): Promise<string | undefined> {
  const runs = runsOf(element).filter((run) => !isBlank(run));
  const reasons: string[] = [];
  const doubtful: Subject[] = [];
  const seen = withSolidPage(() =>
    runs.slice(0, FEW_RUNS).some((run) => {
      const visibility = prove(subjectOf(run));
      if (visibility.is === "doubtful") doubtful.push(subjectOf(run));
      if (visibility.is !== "seen") reasons.push(visibility.why);
      return visibility.is === "seen";
    }),
  );
  if (seen) return undefined;
  for (const subject of doubtful.slice(0, MAX_PICTURES)) if (!(await look(subject))) return undefined;

  // A box whose words are illegible is not there for a person. One whose words are tucked away may show an icon.
  const pictures = [element, ...descendants(element)].filter((part) => isRendered(part) && isPicture(part));
  if (pictures.length === 0 && (doubtful.length > 0 || reasons.includes(TOO_SMALL))) return reasons[0];
  for (const part of new Set([element, ...pictures.slice(0, MAX_PICTURES)])) {
    const why = await look({ node: part, parent: part });
    if (!why) return undefined;
    reasons.push(why);
  }
  // A styled checkbox is hidden, and drawn by its label.
  const [label] = isInput(element, "checkbox", "radio") ? labelsOf(element).filter(isRendered) : [];
  return label && !(await whyUnseen(label)) ? undefined : reasons[0];
}

/** The text of an element that a person can see, looked at as far as `accepts` depends on it. */
export async function readSeen(element: Element, accepts: (readings: string[]) => boolean): Promise<VisibleText> {
  const runs = runsOf(element);
  const open = runs.filter((run) => !isBlank(run));
  const few = open.length <= FEW_RUNS;
  const lost = new Map<TextRun, string>();
  const settle = (run: TextRun, why: string | undefined): void => {
    open.splice(open.indexOf(run), 1);
    if (why) lost.set(run, why);
  };
  /** The text if the first `count` open runs turn out to be seen, and the others do not. */
  const assuming = (count: number): string[] => {
    const without = new Set([...open.slice(count), ...lost.keys()]);
    return readingsOf(runs.filter((run) => !without.has(run)));
  };

  withSolidPage(() => {
    for (const run of few ? [...open] : []) {
      const visibility = prove(subjectOf(run));
      if (visibility.is !== "doubtful") settle(run, visibility.is === "unseen" ? visibility.why : undefined);
    }
  });
  for (let spare = MAX_PICTURES; open.length > 0; ) {
    const [ifNone, ifAll] = [accepts(assuming(0)), accepts(assuming(open.length))];
    if (ifNone === ifAll && (!few || spare-- === 0)) break;
    const run = open[ifNone === ifAll ? 0 : firstWhere(open.length, (count) => accepts(assuming(count + 1)) === ifAll)];
    if (run) settle(run, await look(subjectOf(run)));
  }
  const unseen = [...lost].slice(0, 3).map(([run, why]) => `${quoted(run.text)} is ${why}`);
  return { readings: assuming(open.length), unseen: unseen.join("; ") || undefined };
}

/** Why the subject cannot be seen, if it cannot. */
async function look(subject: Subject): Promise<string | undefined> {
  const visibility = prove(subject);
  if (visibility.is === "seen" || (visibility.is === "doubtful" && (await showsInPixels(subject, visibility.rects))))
    return undefined;
  return visibility.why;
}

function subjectOf({ node, parent }: TextRun): Subject {
  return { node: node ?? parent, parent };
}

function isPicture(element: Element): boolean {
  const { backgroundImage, maskImage } = styleOf(element);
  return (
    element.matches(PICTURES) || `${backgroundImage}${maskImage}`.includes("url(") || pseudoStyles(element).length > 0
  );
}

/** Bisects for an index below `length` at which `test` turns true. */
function firstWhere(length: number, test: (index: number) => boolean): number {
  let [low, high] = [0, length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
