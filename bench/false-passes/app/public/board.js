import { $, api, el } from "./lib.js";

const COLUMNS = { todo: "To do", doing: "Doing", done: "Done" };

export const state = { me: null, tasks: [], members: [] };

/** Does some work, then shows the board as it now is, or else the error. */
export async function act(work) {
  $("#error").textContent = "";
  try {
    await work();
    if (state.me) await load();
    render();
  } catch (error) {
    $("#error").textContent = error.message;
  }
}

async function load() {
  [state.tasks, state.members] = await Promise.all([api("GET", "/tasks"), api("GET", "/members")]);
}

const update = (task, fields) => api("PATCH", `/tasks/${task.id}`, fields);
const button = (label, work) => el("button", { onclick: () => act(work) }, label);

function assigneePicker(task) {
  const options = state.members.map(({ name }) => el("option", { value: name }, name));
  const picker = el("select", { ariaLabel: "Assignee" }, el("option", { value: "" }, "Nobody"), ...options);
  picker.value = task.assignee ?? "";
  picker.onchange = () => act(() => update(task, { assignee: picker.value }));
  return picker;
}

function card(task) {
  const details = [el("p", {}, `Added by ${task.author}`)];
  if (task.assignee) details.push(el("p", { className: "assignee" }, `Assigned to ${task.assignee}`));
  const actions = [assigneePicker(task)];
  for (const [status, label] of Object.entries(COLUMNS)) {
    if (status !== task.status) actions.push(button(`Move to ${label}`, () => update(task, { status })));
  }
  if (state.me.role === "admin" || task.author === state.me.name) {
    actions.push(button("Delete", () => api("DELETE", `/tasks/${task.id}`)));
  }
  const footer = el("div", { className: "actions" }, ...actions);
  return el("li", { className: "card" }, el("h3", {}, task.title), ...details, footer);
}

function column([status, label]) {
  const tasks = state.tasks.filter((task) => task.status === status);
  const list = el("ul", {}, ...tasks.map(card));
  return el("section", { className: "column", ariaLabel: label }, el("h2", {}, label), list);
}

export function render() {
  $("#sign-in").hidden = Boolean(state.me);
  $("main").hidden = !state.me;
  if (!state.me) return;
  $("#who").textContent = `Signed in as ${state.me.name} (${state.me.role})`;
  $("#board").replaceChildren(...Object.entries(COLUMNS).map(column));
}
