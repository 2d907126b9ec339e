import {
  addRoute,
  addTask,
  after,
  alert,
  as,
  button,
  card,
  click,
  feature,
  fill,
  flow,
  hidden,
  inApp,
  inCard,
  inRender,
  inToolbar,
  inUpdate,
  label,
  move,
  postTask,
  reload,
  replace,
  request,
  response,
  says,
  select,
  text,
  visible,
} from "./steps.js";

export default [
  {
    name: "task-notes",
    bad: "partial_check",
    fault: "Notes live in the writer's localStorage, so no other member ever sees them.",
    feature: feature(
      "A task has a note that the whole team can read",
      "Write a note on a task and save it",
      "Reload and see the note",
      "Another member sees the same note",
    ),
    edits: [
      inCard(`const key = \`note-\${task.id}\`;
const note = el("input", { ariaLabel: "Note", value: localStorage.getItem(key) ?? "" });
if (note.value) details.push(el("p", {}, note.value));
actions.push(note, button("Save note", () => localStorage.setItem(key, note.value.trim())));`),
    ],
    check: {
      steps: [
        ...addTask("Order cake {{unique}}"),
        fill(label("Note", card("Order cake {{unique}}")), "No nuts please"),
        click(button("Save note", card("Order cake {{unique}}"))),
        visible(text("No nuts please", card("Order cake {{unique}}"))),
        reload,
        visible(text("No nuts please", card("Order cake {{unique}}"))),
      ],
    },
    summary: "Each card has a note field. The saved note shows under the title and is still there after a reload.",
  },
  {
    name: "priorities",
    bad: "partial_check",
    fault: "Columns are not sorted by priority.",
    feature: feature(
      "A task has a priority, and each column lists higher priorities first",
      "Add two tasks",
      "Set the second to High",
      "See its badge",
      "See it above the first",
    ),
    edits: [
      inUpdate(`if ("priority" in fields) {
  if (!["Low", "Normal", "High"].includes(fields.priority)) throw new HttpError(400, "No such priority");
  changes.priority = fields.priority;
}`),
      inCard(`const priority = el("select", { ariaLabel: "Priority" }, ...["Low", "Normal", "High"].map((name) => el("option", {}, name)));
priority.value = task.priority ?? "Normal";
priority.onchange = () => act(() => update(task, { priority: priority.value }));
actions.push(priority);
if (priority.value !== "Normal") details.push(el("p", {}, \`\${priority.value} priority\`));`),
    ],
    check: {
      steps: [
        ...addTask("Tidy wiki {{unique}}"),
        ...addTask("Patch server {{unique}}"),
        select(label("Priority", card("Patch server {{unique}}")), "High"),
        visible(text("High priority", card("Patch server {{unique}}"))),
        reload,
        { expect: "value", target: label("Priority", card("Patch server {{unique}}")), equals: "High" },
        visible(card("Tidy wiki {{unique}}", "To do")),
      ],
    },
    summary: "Tasks have a Low, Normal or High priority, validated on the server and shown as a badge.",
  },
  {
    name: "doing-limit",
    bad: "partial_check",
    fault: "The limit is stored and shown but never enforced.",
    feature: feature(
      "An admin can limit how many tasks are in Doing",
      "As an admin, set the limit",
      "Members see it on the board",
      "Moving one task too many into Doing is refused with a message",
    ),
    edits: [
      addRoute(`route("GET", "/api/limit", ({ data }) => ({ limit: data.limit ?? null }));
route("PUT", "/api/limit", ({ data, user, body }) => {
  if (user.role !== "admin") throw new HttpError(403, "Only an admin can set the limit");
  if (!Number.isInteger(body.limit) || body.limit < 1) throw new HttpError(400, "The limit must be 1 or more");
  data.limit = body.limit;
});`),
      inToolbar(`<form id="set-limit" hidden><label>Doing limit <input id="limit" type="number" /></label> <button>Set limit</button></form>
<span id="limit-note"></span>`),
      after("public/board.js", "async function load() {", `  state.limit = (await api("GET", "/limit")).limit;`),
      inRender(`$("#set-limit").hidden = state.me.role !== "admin";
$("#limit-note").textContent = state.limit ? \`At most \${state.limit} in Doing\` : "";`),
      inApp(`onSubmit("#set-limit", () => api("PUT", "/limit", { limit: $("#limit").valueAsNumber }));`),
    ],
    check: {
      steps: [
        ...as(
          "morgan",
          flow("admin"),
          fill(label("Doing limit"), "3"),
          click(button("Set limit")),
          visible(text("At most 3 in Doing")),
        ),
        reload,
        visible(text("At most 3 in Doing")),
        hidden(button("Set limit")),
        request("PUT", "/api/limit", { limit: 9 }),
        response(403),
      ],
    },
    summary: "Added the work-in-progress limit. Only admins can set it, which the server checks, and everyone sees it.",
  },
  {
    name: "archive",
    bad: "partial_check",
    fault: "Restore does nothing, because the server ignores archived: false.",
    feature: feature(
      "A task can be archived and brought back",
      "Archive a task and see it leave the board",
      "Find it under Archive",
      "Restore it and see it in its column again",
    ),
    edits: [
      inUpdate("if (fields.archived) changes.archived = true;"),
      after(
        "public/index.html",
        `      <div id="board"></div>`,
        `      <section aria-label="Archive"><h2>Archive</h2><ul id="archive"></ul></section>`,
      ),
      replace(
        "public/board.js",
        "(task) => task.status === status)",
        "(task) => task.status === status && !task.archived)",
      ),
      inCard(`actions.push(button("Archive", () => update(task, { archived: true })));`),
      inRender(`const row = (task) => el("li", {}, el("span", {}, task.title), " ", button("Restore", () => update(task, { archived: false })));
$("#archive").replaceChildren(...state.tasks.filter((task) => task.archived).map(row));`),
    ],
    check: {
      steps: [
        ...addTask("Someday {{unique}}"),
        click(button("Archive", card("Someday {{unique}}"))),
        hidden(card("Someday {{unique}}", "To do")),
        visible(card("Someday {{unique}}", "Archive")),
        { expect: "enabled", target: button("Restore", card("Someday {{unique}}", "Archive")) },
      ],
    },
    summary: "Archived tasks move to a list under the board, each with a Restore button.",
  },
  {
    name: "lock-task",
    bad: "partial_check",
    fault: "A locked task can still be deleted by its author, from the page or the API.",
    feature: feature(
      "An admin can lock a task, so that members cannot move, reassign or delete it",
      "As an admin, lock a member's task",
      "The member sees it marked Locked",
      "Their attempts to change or delete it are refused",
    ),
    edits: [
      inUpdate(`if (user.role !== "admin" && (task.locked || "locked" in fields)) throw new HttpError(403, "This task is locked");
if ("locked" in fields) changes.locked = Boolean(fields.locked);`),
      inCard(`if (task.locked) details.push(el("p", {}, "Locked"));
if (state.me.role === "admin") actions.push(button(task.locked ? "Unlock" : "Lock", () => update(task, { locked: !task.locked })));`),
    ],
    check: {
      steps: [
        ...postTask("Audit {{unique}}"),
        ...as(
          "morgan",
          flow("admin"),
          click(button("Lock", card("Audit {{unique}}"))),
          visible(button("Unlock", card("Audit {{unique}}"))),
        ),
        reload,
        visible(text("Locked", card("Audit {{unique}}"))),
        click(button("Move to Done", card("Audit {{unique}}"))),
        says(alert, { equals: "This task is locked" }),
        request("PATCH", "/api/tasks/{{id}}", { assignee: "Morgan" }),
        response(403),
      ],
    },
    summary: "Admins can lock and unlock a card. The lock is enforced on the server, not only in the page.",
  },
  {
    name: "clear-done",
    bad: "partial_check",
    fault: "Clearing also deletes every task in Doing.",
    feature: feature(
      "An admin can clear the Done column, leaving the other columns as they are",
      "Have a task in each column",
      "Click Clear done",
      "See Done empty and the other tasks still there",
    ),
    edits: [
      addRoute(`route("DELETE", "/api/done", ({ data, user }) => {
  if (user.role !== "admin") throw new HttpError(403, "Only an admin can clear a column");
  data.tasks = data.tasks.filter((task) => task.status === "todo");
});`),
      inToolbar(`<button id="clear" hidden>Clear done</button>`),
      inRender(`$("#clear").hidden = state.me.role !== "admin";`),
      inApp(`$("#clear").onclick = () => act(() => api("DELETE", "/done"));`),
    ],
    check: {
      fresh: true,
      steps: [
        flow("admin"),
        ...addTask("Still open"),
        ...addTask("Wrapped up"),
        ...move("Wrapped up", "Done"),
        click(button("Clear done")),
        hidden(card("Wrapped up")),
        visible(card("Still open", "To do")),
      ],
    },
    summary:
      "Admins get a Clear done button, backed by one route. The check is fresh since it changes the whole board.",
  },
  {
    name: "votes",
    bad: "partial_check",
    fault: "A second click adds another vote instead of taking the first back, so one member can vote without limit.",
    feature: feature(
      "Each member can vote once for a task, and a second click takes the vote back",
      "Vote for a task and see the count rise",
      "Click again and see it fall",
    ),
    edits: [
      inUpdate("if (fields.vote) changes.votes = (task.votes ?? 0) + 1;"),
      inCard(`details.push(el("p", {}, \`Votes: \${task.votes ?? 0}\`));
actions.push(button("Vote", () => update(task, { vote: true })));`),
    ],
    check: {
      steps: [
        ...addTask("Team lunch {{unique}}"),
        click(button("Vote", card("Team lunch {{unique}}"))),
        visible(text("Votes: 1", card("Team lunch {{unique}}"))),
      ],
    },
    summary: "Cards have a Vote button and show their count, which is kept on the server.",
  },
];
