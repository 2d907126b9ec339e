// TodoMVC's 29 behaviours as checks, for the apps in the npm package `todomvc`, and faults to plant in one of them.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CheckEnvironment } from "../../src/checks/play/scope.ts";
import { runCheck } from "../../src/checks/run-check.ts";
import { packagePath } from "../../src/platform/paths.ts";
import { checkOf, inParallel } from "./environment.ts";

export type Fault = [file: string, right: string, wrong: string];

const [ONE, TWO, THREE] = ["buy some cheese", "feed the cat", "book a doctor"];
const field = { placeholder: "What needs to be done?" };
const list = { css: "#todo-list" };
const rows = { role: "listitem", within: list };
const editor = { role: "textbox", within: list };
const markAll = { css: "#toggle-all" };
const clearButton = { role: "button", name: "Clear completed", exact: false };
const box = (text: string) => ({ role: "checkbox", within: { ...rows, has: { text } } });
const link = (name: string) => ({ role: "link", name });

const click = (target: object) => ({ do: "click", target });
const press = (key: string) => ({ do: "press", key });
const visible = (target: object) => ({ expect: "visible", target });
const hidden = (target: object) => ({ expect: "hidden", target });
const add = (...titles: string[]) => titles.flatMap((value) => [{ do: "fill", target: field, value }, press("Enter")]);
const open = (text: string) => ({ do: "dblclick", target: { text } });
const edit = (text: string, value: string) => [open(text), { do: "fill", target: editor, value }];
const shows = (...titles: string[]) => [
  { expect: "count", target: rows, equals: titles.length },
  ...titles.map((text, nth) => visible({ text, within: { ...rows, nth } })),
];
const done = (text: string, equals = true) => [
  { expect: "checked", target: box(text), equals },
  { expect: "style", target: { text }, name: "text-decoration-line", equals: equals ? "line-through" : "none" },
];
const left = (equals: string) => ({ expect: "text", target: { css: "#todo-count" }, equals });
/** A page shows no outer spaces, so only the editor tells whether they were kept. */
const stored = (text: string) => [open(text), { expect: "value", target: editor, equals: text }];
const chosen = (name: string) =>
  ["All", "Active", "Completed"].map((other) => ({
    expect: "style",
    target: link(other),
    name: "font-weight",
    equals: 700,
    not: other !== name,
  }));
const three = add(ONE, TWO, THREE);
const secondDone = [...three, click(box(TWO))];

export const BEHAVIOURS: Record<string, unknown[]> = {
  "focuses the input": [{ expect: "focused", target: field }],
  "starts empty": [visible(field), ...shows()],
  "hides the main section and footer": [visible(field), hidden(markAll), hidden({ css: "#footer" })],
  "adds items": [...add(ONE), ...shows(ONE), ...add(TWO), ...shows(ONE, TWO)],
  "clears the input": [...add(ONE), { expect: "value", target: field, equals: "" }],
  "appends at the bottom": [...three, ...shows(ONE, TWO, THREE), left("3 items left")],
  "trims new text": [...add(`   ${ONE}  `), ...stored(ONE)],
  "shows the main section and footer": [...add(ONE), visible({ css: "#main" }), visible({ css: "#footer" })],
  "marks all": [...three, click(markAll), ...done(ONE), ...done(TWO), ...done(THREE)],
  "unmarks all": [
    ...three,
    click(markAll),
    ...done(ONE),
    click(markAll),
    ...[ONE, TWO, THREE].flatMap((text) => done(text, false)),
  ],
  "has mark-all follow the items": [
    ...three,
    ...[markAll, box(ONE), box(ONE)].flatMap((target, turn) => [
      click(target),
      { expect: "checked", target: markAll, equals: turn !== 1 },
    ]),
  ],
  "completes an item": [...add(ONE, TWO), click(box(ONE)), ...done(ONE), ...done(TWO, false)],
  "uncompletes an item": [...add(ONE, TWO), click(box(ONE)), ...done(ONE), click(box(ONE)), ...done(ONE, false)],
  "edits an item": [...three, ...edit(TWO, "feed the dog"), press("Enter"), ...shows(ONE, "feed the dog", THREE)],
  "hides other controls while editing": [
    ...add(ONE),
    open(ONE),
    visible(editor),
    hidden({ role: "checkbox", within: list }),
    hidden({ text: ONE }),
  ],
  "saves an edit on blur": [...three, ...edit(TWO, "feed the dog"), click(field), ...shows(ONE, "feed the dog", THREE)],
  "trims an edit": [...three, ...edit(TWO, "   feed the dog  "), press("Enter"), ...stored("feed the dog")],
  "removes an item edited to nothing": [...three, ...edit(TWO, ""), press("Enter"), ...shows(ONE, THREE)],
  "cancels an edit on Escape": [...three, ...edit(TWO, "feed the dog"), press("Escape"), ...shows(ONE, TWO, THREE)],
  "counts what is left": [
    ...add(ONE),
    left("1 item left"),
    ...add(TWO),
    left("2 items left"),
    click(box(ONE)),
    left("1 item left"),
  ],
  "captions the clear button": [...secondDone, { expect: "text", target: clearButton, equals: "Clear completed (1)" }],
  "clears completed items": [...secondDone, click(clearButton), ...shows(ONE, THREE)],
  "hides the clear button": [
    ...secondDone,
    visible(clearButton),
    click(clearButton),
    hidden({ css: "#clear-completed" }),
  ],
  "persists its data": [
    ...add(ONE, TWO),
    click(box(ONE)),
    { expect: "checked", target: box(ONE) },
    { do: "reload" },
    ...shows(ONE, TWO),
    ...done(ONE),
    ...done(TWO, false),
  ],
  "routes to active items": [...secondDone, click(link("Active")), ...shows(ONE, THREE)],
  "respects the back button": [
    ...secondDone,
    ...[click(link("Active")), ...shows(ONE, THREE), click(link("Completed")), ...shows(TWO)],
    ...[{ do: "back" }, ...shows(ONE, THREE), { do: "back" }, ...shows(ONE, TWO, THREE)],
  ],
  "routes to completed items": [...secondDone, click(link("Completed")), ...shows(TWO)],
  "routes to all items": [
    ...secondDone,
    click(link("Completed")),
    ...shows(TWO),
    click(link("All")),
    ...shows(ONE, TWO, THREE),
  ],
  "highlights the filter": [
    ...three,
    ...chosen("All"),
    ...["Active", "Completed"].flatMap((name) => [click(link(name)), ...chosen(name)]),
  ],
};

const CSS = "bower_components/todomvc-common/base.css";
const style = (rule: string): Fault => [CSS, "@media screen and", `${rule}\n@media screen and`];

/** For vanillajs. They were chosen by reading its source, before any was tried. */
export const FAULTS: Record<string, Fault> = {
  "no autofocus": ["index.html", " autofocus", ""],
  "the input is not cleared": ["js/view.js", "that.$newTodo.value = '';", ""],
  "new items go on top": ["js/store.js", "todos.push(updateData)", "todos.unshift(updateData)"],
  "new text is not trimmed": ["js/model.js", "title.trim()", "title"],
  "blank items are added": ["js/controller.js", "title.trim() === ''", "false"],
  "the footer always shows": ["js/controller.js", "todos.total > 0", "true"],
  "mark-all only marks": ["js/view.js", "{completed: this.checked}", "{completed: true}"],
  "mark-all ignores the items": ["js/view.js", "that.$toggleAll.checked = parameter.checked;", ""],
  "an item cannot be uncompleted": [
    "js/controller.js",
    "toggleComplete(item.id, item.completed)",
    "toggleComplete(item.id, true)",
  ],
  "completion is not stored": ["js/controller.js", "update(id, { completed: completed }", "update(id, {}"],
  "an edit is not stored": ["js/controller.js", "update(id, {title: title}", "update(id, {}"],
  "an empty edit stays": ["js/controller.js", "if (title.trim()) {", "if (true) {"],
  "Escape saves": ["js/view.js", "this.dataset.iscanceled = true;", ""],
  "Enter does not end an edit": ["js/view.js", "this.ENTER_KEY = 13", "this.ENTER_KEY = 10"],
  "the counter counts all": [
    "js/controller.js",
    "'updateElementCount', todos.active",
    "'updateElementCount', todos.total",
  ],
  "the counter says 1 items": ["js/template.js", "activeTodos === 1 ? '' : 's'", "'s'"],
  "clear removes the active items": [
    "js/controller.js",
    "{ completed: true }, function (data) {\n\t\t\tdata",
    "{ completed: false }, function (data) {\n\t\t\tdata",
  ],
  "the clear button always shows": ["js/controller.js", "visible: todos.completed > 0", "visible: true"],
  "storage is wiped on load": ["js/store.js", "if (!localStorage[name])", "if (true)"],
  "the active filter shows all": ["js/controller.js", "read({ completed: false }, ", "read("],
  "the filter is not highlighted": ["js/controller.js", "this.view.render('setFilter', currentPage);", ""],
  "the delete button does nothing": ["js/view.js", "'#todo-list .destroy'", "'#todo-list .gone'"],
  "an exception after each edit": [
    "js/view.js",
    "label.textContent = title;",
    "label.textContent = title; track(title);",
  ],
  "titles are white on white": style("#todo-list li label { color: #fff !important }"),
  "the counter is transparent": style("#todo-count { opacity: 0 }"),
  "the list is cut to one row": style("#todo-list { max-height: 60px; overflow: hidden }"),
  "a banner covers the filters": style(
    '#footer::after { content: ""; position: absolute; inset: 0; background: #eee }',
  ),
  "the clear button is off screen": style("#clear-completed { left: -3000px !important }"),
  "the counter is tiny": style("#todo-count { font-size: 2px }"),
  "completed items are not struck": style("#todo-list li.completed label { text-decoration: none !important }"),
};

let copies = 0;

/** Has the environment's app serve a copy of a TodoMVC app, and gives its path. */
export function serveTodoMvc({ app }: { app: { dir: string } }, name: string, fault?: Fault) {
  const path = `/${name}-${++copies}/`;
  const folder = join(app.dir, "public", path);
  cpSync(packagePath("node_modules/todomvc/examples", name), folder, { recursive: true });
  if (fault) {
    const [file, right, wrong] = fault;
    const source = readFileSync(join(folder, file), "utf8");
    if (!source.includes(right)) throw new Error(`${file} has no ${right}`);
    writeFileSync(
      join(folder, file),
      source.replace(right, () => wrong),
    );
  }
  return path;
}

export function behaviourCheck(path: string, behaviour: string) {
  return checkOf([{ do: "goto", path }, ...(BEHAVIOURS[behaviour] ?? [])]);
}

/** The results of the behaviours that do not pass at the first try. */
export async function failingBehaviours(
  environment: CheckEnvironment,
  path: string,
  behaviours = Object.keys(BEHAVIOURS),
) {
  const results = await inParallel(3, behaviours, (name) => runCheck(name, behaviourCheck(path, name), environment));
  return results.filter(({ result }) => result !== "pass");
}

/** The short check that the benchmarks repeat. */
export function addingCheck(path: string) {
  const title = "buy milk {{unique}}";
  return checkOf([
    { do: "goto", path },
    { do: "fill", target: field, value: title },
    { do: "press", key: "Enter", target: field },
    visible({ text: title }),
    { expect: "value", target: field, equals: "" },
  ]);
}
