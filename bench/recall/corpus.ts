// The entries and queries of the recall benchmarks. The failures are real programs' output, with paths shortened.
// Everything else is model-written and model-labelled, without sight of any ranking.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export interface Labelled {
  type: string;
  query: string;
  /** The one entry that answers the query. Some have no answer. */
  entry?: string;
}

const read = (file: string) => readFileSync(join(import.meta.dirname, file), "utf8").trim();
const list = (text: string) => text.split(/,\s+/);

function labelled(file: string): Labelled[] {
  const rows = read(file).split("\n").slice(1);
  return rows.map((row) => row.split("\t")).map(([type, query, entry]) => ({ type, query, entry }));
}

const failures: Labelled[] = JSON.parse(read("failures.json")).map(({ output, lesson }) => {
  return { type: "failure", query: output, entry: lesson };
});

/** Tune on the first, and run the second only to report. */
export const QUERIES = {
  tuning: [...labelled("tuning.tsv"), ...failures.filter((_, at) => at % 2 === 0)],
  test: [...labelled("test.tsv"), ...failures.filter((_, at) => at % 2 === 1)],
};

/** The answers, and others on the same subjects that answer nothing. */
export const LESSONS = [
  ...[...QUERIES.tuning, ...QUERIES.test].flatMap(({ entry }) => entry ?? []),
  ...read("other-lessons.txt").split("\n"),
];

const conditions = read("conditions.txt").split("\n");

/** A lesson as its author is asked to write it. Another model wrote the openings, one a line, from the lessons alone. */
export function withCondition(lesson: string) {
  return `${conditions[LESSONS.indexOf(lesson)]}: ${lesson}`;
}

const PLACES = list(`inbox, message thread, channel list, profile page, settings page, shopping cart, checkout,
  product catalogue, order history, invoice editor, kanban board, task list, calendar, booking form, file browser,
  photo gallery, note editor, admin panel, dashboard, report builder, search page, notification centre, comment box,
  contact book, video library, map view, onboarding tour, billing page, team directory, help centre, survey builder,
  leaderboard, wiki, job board, expense tracker, playlist, support queue, time sheet, course page, status page`);
const PARTS = list(`header, footer, toolbar, side panel, tab bar, breadcrumb trail, context menu, detail view,
  summary card, filter bar, preview pane, loading skeleton, error banner, progress bar, help text, tag picker,
  colour legend, column chooser, action buttons, star rating, character counter, compact layout, pinned section,
  quick-add field, sort menu, status badge, welcome banner, duplicate button, owner field, category tree`);
const WORK = list(`added a GET route and a component for it, stored the choice in a new column,
  moved its state into a reducer, reused the shared Button and Card, split the component in two,
  returned the extra fields from the API, wrote a small hook for the data, replaced the inline styles with classes,
  added a table and its repository functions, passed the values down as props, computed it on the server,
  gave each control a label, extracted a helper and covered it with unit tests, wired it to the existing socket events`);
const FAULTS = list(`the selector matched two elements, the text was rendered but covered by the header,
  the reviewer found the values were hard-coded, the session ran out of steps while refactoring,
  an older check broke when the label changed, the API answered 500 for an empty list,
  the build failed on a missing import, the check already passed on the starting commit,
  the count stayed at zero after adding an item, the button stayed disabled after a valid entry`);
const ADVICE = list(`start from the API and test it with curl, keep the existing labels, read the failing step first,
  make a smaller change, look at the app's log before editing, scope the target to its section`);
const CHANGES = list(
  "Add, Restyle, Simplify, Rename, Move, Fix the spacing of, Remove dead code from, Document, Align",
);

export interface Filler {
  kind: "summary" | "failure" | "commit";
  text: string;
}

/** The everyday history around the lessons: made from templates, in a fixed order. */
export function filler(count: number): Filler[] {
  let seed = 7;
  const pick = (from: string[]) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return from[seed % from.length];
  };
  return Array.from({ length: count }, (_, at) => {
    const subject = `the ${pick(PARTS)} of the ${pick(PLACES)}`;
    if (at % 5 < 2) return { kind: "summary", text: `Built ${subject}: ${pick(WORK)}, and ${pick(WORK)}.` };
    if (at % 5 < 4) return { kind: "commit", text: `${pick(CHANGES)} ${subject}` };
    return { kind: "failure", text: `Tried ${subject}, but ${pick(FAULTS)}. Next time, ${pick(ADVICE)}.` };
  });
}
