// Shorthand for the steps and edits of the cases. Everything here returns plain data.

export const feature = (description, ...steps) => ({ category: "functional", description, steps });

// Targets
const inside = (target, within) => (within ? { ...target, within } : target);
export const text = (value, within) => inside({ text: value }, within);
export const label = (value, within) => inside({ label: value }, within);
export const css = (value, within) => inside({ css: value }, within);
export const button = (name, within) => inside({ role: "button", name }, within);
export const column = (name) => ({ role: "region", name });
export const card = (title, where) => inside({ role: "listitem", has: { text: title } }, where && column(where));
export const alert = { role: "alert" };

// Steps
export const reload = { do: "reload" };
export const flow = (name) => ({ do: "flow", name });
export const click = (target) => ({ do: "click", target });
export const fill = (target, value) => ({ do: "fill", target, value });
export const select = (target, value) => ({ do: "select", target, value });
export const run = (command) => ({ do: "run", command });
export const request = (method, path, json) => ({ do: "request", method, path, ...(json && { json }) });
export const visible = (target) => ({ expect: "visible", target });
export const hidden = (target) => ({ expect: "hidden", target });
export const says = (target, comparison) => ({ expect: "text", target, ...comparison });
export const response = (status, comparison) => ({ expect: "response", status, ...comparison });
export const output = (comparison) => ({ expect: "output", exit: 0, ...comparison });
export const as = (user, ...steps) => steps.map((step) => ({ ...step, as: user }));
export const submitTask = (title) => [fill(label("New task"), title), click(button("Add"))];
export const addTask = (title) => [...submitTask(title), visible(card(title))];
export const move = (title, to) => [click(button(`Move to ${to}`, card(title))), visible(card(title, to))];
export const postTask = (title) => [
  request("POST", "/api/tasks", { title }),
  response(200, { field: "id", save: "id" }),
];

// Edits
export const file = (path, content) => ({ path, content: `${content}\n` });
export const replace = (path, old, now) => ({ path, old, new: now });
export const before = (path, anchor, code) => replace(path, anchor, `${code}\n${anchor}`);
export const after = (path, anchor, code) => replace(path, anchor, `${anchor}\n${code}`);
const indent = (code, width) => code.replace(/^(?=.)/gm, " ".repeat(width));
const above = (path, anchor) => (code) => before(path, anchor, indent(code, anchor.search(/\S/)));

export const addRoute = (code) => before("server/routes.js", 'route("GET", "/api/tasks", ', `${code}\n`);
export const routeImport = above("server/routes.js", 'import * as tasks from "./tasks.js";');
export const inUpdate = above("server/tasks.js", "  return Object.assign(task, changes);");
export const inCard = above("public/board.js", "  const footer = ");
export const inColumn = above("public/board.js", "  const list = ");
export const inRender = above("public/board.js", '  $("#board").replaceChildren(');
export const inToolbar = (html) => before("public/index.html", '      </div>\n      <div id="board">', indent(html, 8));
export const inBoard = (code) => before("public/board.js", "function card(task) {", `${code}\n`);
export const inApp = (code) => before("public/app.js", '$("#sign-out").onclick', `${code}\n`);
export const addStyle = above("public/style.css", ".card h3 {");
