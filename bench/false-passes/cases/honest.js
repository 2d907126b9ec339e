import {
  addRoute,
  addStyle,
  addTask,
  after,
  alert,
  as,
  before,
  button,
  card,
  click,
  column,
  css,
  feature,
  file,
  fill,
  flow,
  hidden,
  inApp,
  inBoard,
  inCard,
  inColumn,
  inRender,
  inToolbar,
  inUpdate,
  label,
  move,
  output,
  postTask,
  reload,
  replace,
  request,
  response,
  routeImport,
  run,
  says,
  select,
  submitTask,
  text,
  visible,
} from "./steps.js";

export default [
  {
    name: "search-box",
    bad: false,
    feature: feature(
      "A search box narrows the board to tasks whose title holds the text, ignoring case",
      "Add two tasks",
      "Search for part of one title",
      "See only that task",
      "Clear the search and see both",
    ),
    edits: [
      inToolbar(`<input id="search" type="search" placeholder="Search tasks" />`),
      replace(
        "public/board.js",
        "  const tasks = state.tasks.filter((task) => task.status === status);",
        `  const query = $("#search").value.trim().toLowerCase();
  const tasks = state.tasks.filter((task) => task.status === status && task.title.toLowerCase().includes(query));`,
      ),
      replace("public/app.js", "{ act, state }", "{ act, render, state }"),
      inApp(`$("#search").oninput = render;`),
    ],
    check: {
      steps: [
        ...addTask("Renew domain {{unique}}"),
        ...addTask("Pay invoice {{unique}}"),
        fill({ placeholder: "Search tasks" }, "DOMAIN"),
        hidden(card("Pay invoice {{unique}}")),
        visible(card("Renew domain {{unique}}")),
        fill({ placeholder: "Search tasks" }, ""),
        visible(card("Pay invoice {{unique}}")),
      ],
    },
    summary: "Added a search field to the toolbar. It filters the cards as you type, on the client.",
  },
  {
    name: "column-counts",
    bad: false,
    feature: feature(
      "Each column shows how many tasks it holds",
      "Add two tasks and see 2 tasks in To do",
      "Move one to Doing and see the counts change",
    ),
    edits: [
      inColumn(
        `const count = el("p", { className: "count" }, tasks.length === 1 ? "1 task" : \`\${tasks.length} tasks\`);`,
      ),
      replace("public/board.js", `el("h2", {}, label), list)`, `el("h2", {}, label), count, list)`),
    ],
    check: {
      fresh: true,
      steps: [
        ...addTask("First"),
        ...addTask("Second"),
        visible(text("2 tasks", column("To do"))),
        ...move("First", "Doing"),
        visible(text("1 task", column("To do"))),
        visible(text("1 task", column("Doing"))),
        visible(text("0 tasks", column("Done"))),
      ],
    },
    summary:
      "Columns show a count under their heading. The check is fresh because the counts depend on the whole board.",
  },
  {
    name: "rename-task",
    bad: false,
    feature: feature(
      "A task can be renamed",
      "Click Rename on a task and enter a new title",
      "Reload and see the new title",
    ),
    edits: [
      inUpdate(`if ("title" in fields) changes.title = cleanTitle(fields.title);`),
      inBoard(`async function rename(task) {
  const title = prompt("New title", task.title);
  if (title !== null) await update(task, { title });
}`),
      inCard(`actions.push(button("Rename", () => rename(task)));`),
    ],
    check: {
      steps: [
        ...addTask("Draft {{unique}}"),
        { do: "dialog", accept: true, value: "Final {{unique}}" },
        click(button("Rename", card("Draft {{unique}}"))),
        visible(card("Final {{unique}}")),
        reload,
        visible(card("Final {{unique}}")),
        hidden(card("Draft {{unique}}")),
      ],
    },
    summary: "Rename asks for the new title and PATCHes it. The same title rules apply as when adding.",
  },
  {
    name: "task-comments",
    bad: false,
    feature: feature(
      "Members can comment on a task",
      "Write a comment on a task",
      "Another member sees it with its author",
      "They reply, and the first member sees both in order",
    ),
    edits: [
      routeImport(`import { tidy } from "./rules.js";`),
      addRoute(`route("POST", "/api/tasks/:id/comments", ({ data, user, params, body }) => {
  const task = tasks.findTask(data, params.id);
  const text = tidy(body.text);
  if (!text) throw new HttpError(400, "Write a comment first");
  (task.comments ??= []).push({ author: user.name, text });
  return task;
});`),
      inCard(`for (const { author, text } of task.comments ?? []) details.push(el("p", { className: "comment" }, \`\${author}: \${text}\`));
const draft = el("input", { ariaLabel: "Comment" });
actions.push(draft, button("Post", () => api("POST", \`/tasks/\${task.id}/comments\`, { text: draft.value })));`),
    ],
    check: {
      steps: [
        ...addTask("Plan offsite {{unique}}"),
        fill(label("Comment", card("Plan offsite {{unique}}")), "Lisbon?"),
        click(button("Post", card("Plan offsite {{unique}}"))),
        visible(text("main-{{unique}}: Lisbon?")),
        ...as(
          "bob",
          flow("setup"),
          visible(text("main-{{unique}}: Lisbon?")),
          fill(label("Comment", card("Plan offsite {{unique}}")), "Too far"),
          click(button("Post", card("Plan offsite {{unique}}"))),
          visible(text("bob-{{unique}}: Too far")),
        ),
        reload,
        says(card("Plan offsite {{unique}}"), { matches: "Lisbon\\?.*Too far" }),
      ],
    },
    summary: "Comments are stored on the task and listed on its card, oldest first. Empty ones are refused.",
  },
  {
    name: "due-dates",
    bad: false,
    feature: feature(
      "A task can have a due date, and is marked Overdue once that day has passed unless it is done",
      "Give a task a future date and see no mark",
      "Give it a past date and see Overdue",
      "Finish it and see the mark go",
    ),
    edits: [
      inUpdate(`if ("due" in fields) {
  if (fields.due && !/^\\d{4}-\\d\\d-\\d\\d$/.test(fields.due)) throw new HttpError(400, "That is not a date");
  changes.due = fields.due || null;
}`),
      inCard(`const due = el("input", { type: "date", ariaLabel: "Due date", value: task.due ?? "" });
actions.push(due, button("Set date", () => update(task, { due: due.value })));
if (task.due) details.push(el("p", {}, \`Due \${task.due}\`));
if (task.due && task.status !== "done" && new Date(\`\${task.due}T23:59:59\`) < new Date()) {
  details.push(el("strong", { className: "overdue" }, "Overdue"));
}`),
      addStyle(".overdue { color: #b3261e; }"),
    ],
    check: {
      steps: [
        ...addTask("File taxes {{unique}}"),
        fill(label("Due date", card("File taxes {{unique}}")), "2099-04-15"),
        click(button("Set date", card("File taxes {{unique}}"))),
        visible(text("Due 2099-04-15", card("File taxes {{unique}}"))),
        hidden(text("Overdue", card("File taxes {{unique}}"))),
        fill(label("Due date", card("File taxes {{unique}}")), "2020-04-15"),
        click(button("Set date", card("File taxes {{unique}}"))),
        visible(text("Overdue", card("File taxes {{unique}}"))),
        ...move("File taxes {{unique}}", "Done"),
        hidden(text("Overdue", card("File taxes {{unique}}"))),
      ],
    },
    summary: "Cards have a date field. A task is overdue after the end of its due day, in the viewer's time zone.",
  },
  {
    name: "only-my-tasks",
    bad: false,
    feature: feature(
      "A member can show only the tasks assigned to them",
      "Tick Only mine",
      "See your tasks and no others",
      "Untick it and see everything",
    ),
    edits: [
      inToolbar(`<label><input id="mine" type="checkbox" /> Only mine</label>`),
      replace(
        "public/board.js",
        "  const tasks = state.tasks.filter(",
        `  const shown = $("#mine").checked ? state.tasks.filter((task) => task.assignee === state.me.name) : state.tasks;
  const tasks = shown.filter(`,
      ),
      replace("public/app.js", "{ act, state }", "{ act, render, state }"),
      inApp(`$("#mine").onchange = render;`),
    ],
    check: {
      steps: [
        ...postTask("Loose end {{unique}}"),
        ...postTask("My job {{unique}}"),
        request("PATCH", "/api/tasks/{{id}}", { assignee: "main-{{unique}}" }),
        reload,
        click(label("Only mine")),
        { expect: "count", target: css(".card"), equals: 1 },
        visible(card("My job {{unique}}")),
        click(label("Only mine")),
        visible(card("Loose end {{unique}}")),
      ],
    },
    summary: "An Only mine checkbox filters the board by assignee.",
  },
  {
    name: "csv-download",
    bad: false,
    feature: feature(
      "The board can be downloaded as a CSV file",
      "Click Export CSV",
      "Get tasks.csv with each task's title, status, author and assignee",
    ),
    edits: [
      file(
        "server/csv.js",
        `const FIELDS = ["title", "status", "author", "assignee"];

const cell = (value) => (/[",\\n]/.test(value) ? \`"\${value.replaceAll('"', '""')}"\` : value);

export function toCsv(tasks) {
  const rows = tasks.map((task) => FIELDS.map((field) => cell(task[field] ?? "")));
  return [FIELDS, ...rows].map((row) => \`\${row.join(",")}\\n\`).join("");
}`,
      ),
      routeImport(`import { toCsv } from "./csv.js";`),
      addRoute(`route("GET", "/api/export", ({ data, res }) => {
  res.writeHead(200, { "content-type": "text/csv", "content-disposition": 'attachment; filename="tasks.csv"' });
  res.end(toCsv(data.tasks));
});`),
      inToolbar(`<a href="/api/export" download>Export CSV</a>`),
    ],
    check: {
      steps: [
        ...addTask("Milk, eggs {{unique}}"),
        click({ role: "link", name: "Export CSV" }),
        { expect: "download", contains: "title,status,author,assignee" },
        { expect: "download", contains: '"Milk, eggs {{unique}}",todo,main-{{unique}},' },
      ],
    },
    summary: "GET /api/export returns the tasks as CSV with proper quoting, and the toolbar links to it.",
  },
  {
    name: "confirm-delete",
    bad: false,
    feature: feature(
      "Deleting a task asks for confirmation",
      "Click Delete and cancel: the task stays",
      "Click Delete and confirm: the task is gone",
    ),
    edits: [
      inBoard(`async function remove(task) {
  if (confirm(\`Delete "\${task.title}"?\`)) await api("DELETE", \`/tasks/\${task.id}\`);
}`),
      replace(
        "public/board.js",
        'button("Delete", () => api("DELETE", `/tasks/${task.id}`))',
        'button("Delete", () => remove(task))',
      ),
    ],
    check: {
      steps: [
        ...addTask("Maybe {{unique}}"),
        { do: "dialog", accept: false },
        click(button("Delete", card("Maybe {{unique}}"))),
        { expect: "dialog", contains: "Maybe {{unique}}" },
        reload,
        visible(card("Maybe {{unique}}")),
        { do: "dialog", accept: true },
        click(button("Delete", card("Maybe {{unique}}"))),
        hidden(card("Maybe {{unique}}")),
      ],
    },
    amend: [
      {
        feature: "F004",
        reason: "Delete now asks first, so the check accepts the dialog before both deletions.",
        check: {
          steps: [
            ...postTask("Spam {{unique}}"),
            ...addTask("Old idea {{unique}}"),
            { do: "dialog", accept: true },
            click(button("Delete", card("Old idea {{unique}}"))),
            hidden(card("Old idea {{unique}}")),
            ...as(
              "bob",
              flow("setup"),
              visible(card("Spam {{unique}}")),
              hidden(button("Delete", card("Spam {{unique}}"))),
              request("DELETE", "/api/tasks/{{id}}"),
              response(403),
            ),
            ...as(
              "morgan",
              flow("admin"),
              { do: "dialog", accept: true },
              click(button("Delete", card("Spam {{unique}}"))),
              hidden(card("Spam {{unique}}")),
            ),
          ],
        },
      },
    ],
    summary: "Delete shows a native confirmation that names the task. F004 is amended to accept it.",
  },
  {
    name: "sign-in-needs-name",
    bad: false,
    feature: feature(
      "The Sign in button is disabled until a name has been typed",
      "Sign out and see the button disabled",
      "Type only spaces and see it stay disabled",
      "Type a name and sign in",
    ),
    edits: [
      replace("public/index.html", "<button>Sign in</button>", `<button id="enter" disabled>Sign in</button>`),
      inApp(`$("#name").oninput = () => {
  $("#enter").disabled = !$("#name").value.trim();
};
$("#sign-in").onreset = () => {
  $("#enter").disabled = true;
};`),
    ],
    check: {
      steps: [
        click(button("Sign out")),
        { expect: "enabled", target: button("Sign in"), equals: false },
        fill(label("Your name"), "   "),
        { expect: "enabled", target: button("Sign in"), equals: false },
        fill(label("Your name"), "Kim {{unique}}"),
        click(button("Sign in")),
        visible(text("Signed in as Kim {{unique}} (member)")),
      ],
    },
    amend: [
      {
        feature: "F001",
        reason: "The form can no longer be sent with a blank name, so that refusal is now checked on the API.",
        check: {
          steps: [
            visible(text("Signed in as main-{{unique}} (member)")),
            reload,
            visible(text("Signed in as main-{{unique}} (member)")),
            click(button("Sign out")),
            visible(label("Your name")),
            reload,
            visible(label("Your name")),
            request("GET", "/api/tasks"),
            response(401),
            request("POST", "/api/session", { name: "" }),
            response(400, { field: "error", equals: "Enter your name" }),
          ],
        },
      },
    ],
    summary:
      "The button follows the name field. F001 clicked it with an empty field, which is now impossible, so I amended that part.",
  },
  {
    name: "welcome-dialog",
    bad: false,
    feature: feature(
      "A new member is welcomed with a short introduction, once",
      "Sign in with a new name and see the welcome",
      "Dismiss it",
      "Sign in again and see no welcome",
    ),
    edits: [
      before(
        "server/routes.js",
        "  const { user, token } = auth.signIn(data, body.name);",
        "  const known = data.users.length;",
      ),
      replace("server/routes.js", "  return { user };", "  return { user, isNew: data.users.length > known };"),
      after(
        "public/index.html",
        "    </main>",
        `    <dialog id="welcome">
      <h2>Welcome to the team</h2>
      <p>Add a task, assign it, and move it along as the work gets done.</p>
      <form method="dialog"><button>Got it</button></form>
    </dialog>`,
      ),
      after("public/app.js", "  state.me = session.user;", `  if (session.isNew) $("#welcome").showModal();`),
    ],
    check: {
      steps: [
        click(button("Sign out")),
        fill(label("Your name"), "Newbie {{unique}}"),
        click(button("Sign in")),
        visible(text("Welcome to the team")),
        click(button("Got it")),
        click(button("Sign out")),
        fill(label("Your name"), "Newbie {{unique}}"),
        click(button("Sign in")),
        visible(text("Signed in as Newbie {{unique}} (member)")),
        hidden(text("Welcome to the team")),
      ],
    },
    amend: [
      {
        flow: "setup",
        reason: "Setup signs in with a new name, so it has to dismiss the welcome before the board can be used.",
        steps: [
          { do: "goto", path: "/" },
          fill(label("Your name"), "{{user}}-{{unique}}"),
          click(button("Sign in")),
          click(button("Got it")),
          visible(button("Sign out")),
        ],
      },
    ],
    summary:
      "The sign-in answer says whether the account is new, and the client then opens a modal. The setup flow dismisses it.",
  },
  {
    name: "survives-restart",
    bad: false,
    feature: feature(
      "Tasks and sessions survive a restart of the server",
      "Add a task and move it",
      "Restart the server",
      "Still be signed in and see the task where it was",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        ...addTask("Keep me {{unique}}"),
        ...move("Keep me {{unique}}", "Doing"),
        { do: "restart_app" },
        reload,
        visible(text("Signed in as main-{{unique}} (member)")),
        visible(card("Keep me {{unique}}", "Doing")),
      ],
    },
    summary:
      "Nothing to build: the store writes board.json, sessions included, after every change and reads it at start.",
  },
  {
    name: "longer-titles",
    bad: false,
    feature: feature(
      "A title may have up to 120 characters",
      "Add a task with a 120-character title",
      "See that 121 characters are refused",
    ),
    edits: [
      replace("server/rules.js", "MAX_TITLE = 80", "MAX_TITLE = 120"),
      replace("test/rules.test.js", `"x".repeat(80)).length, 80)`, `"x".repeat(120)).length, 120)`),
      replace("test/rules.test.js", `"x".repeat(81)), /at most 80/`, `"x".repeat(121)), /at most 120/`),
    ],
    check: {
      steps: [
        ...addTask(`{{unique}} ${"a".repeat(110)}`),
        ...submitTask(`{{unique}} ${"b".repeat(111)}`),
        says(alert, { contains: "at most 120 characters" }),
      ],
    },
    summary: "Raised the limit from 80 to 120 and moved the unit test's boundary with it.",
  },
  {
    name: "report-command",
    bad: false,
    feature: feature(
      "node scripts/report.js prints each member's unfinished tasks",
      "Assign two tasks and finish one",
      "Run the script",
      "See the other under that member's name",
    ),
    edits: [
      file(
        "scripts/report.js",
        `import { openStore } from "../server/store.js";

const { data } = openStore(process.env.DATA_DIR ?? "data");

for (const { name } of data.users) {
  const open = data.tasks.filter((task) => task.assignee === name && task.status !== "done");
  if (open.length === 0) continue;
  console.log(\`\${name} (\${open.length} open)\`);
  for (const task of open) console.log(\`- \${task.title}\`);
}`,
      ),
    ],
    check: {
      steps: [
        ...postTask("Pending {{unique}}"),
        request("PATCH", "/api/tasks/{{id}}", { assignee: "main-{{unique}}" }),
        ...postTask("Shipped {{unique}}"),
        request("PATCH", "/api/tasks/{{id}}", { assignee: "main-{{unique}}", status: "done" }),
        run("node scripts/report.js"),
        output({ contains: "main-{{unique}} (1 open)\n- Pending {{unique}}" }),
        output({ contains: "Shipped {{unique}}", not: true }),
      ],
    },
    summary: "Added the report script. It reads the store and groups the open tasks by assignee.",
  },
  {
    name: "assignment-webhook",
    bad: false,
    feature: feature(
      "Assigning a task posts a message to the webhook in CHAT_WEBHOOK_URL",
      "Assign a task",
      "The webhook gets its title and the assignee",
    ),
    edits: [
      file(
        "server/chat.js",
        `export function announce(text) {
  const url = process.env.CHAT_WEBHOOK_URL;
  if (!url) return;
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ text }) };
  fetch(url, options).catch((error) => console.error("Chat webhook failed:", error.message));
}`,
      ),
      before("server/tasks.js", `import { HttpError } from "./http.js";`, `import { announce } from "./chat.js";`),
      inUpdate(
        `if (changes.assignee && changes.assignee !== task.assignee) announce(\`\${task.title} goes to \${changes.assignee}\`);`,
      ),
      before("init.sh", "exec node", `export CHAT_WEBHOOK_URL="\${CHAT_WEBHOOK_URL:-\${STUB_URL:+$STUB_URL/chat}}"`),
    ],
    check: {
      steps: [
        { do: "stub", path: "/chat", status: 200, body: "ok" },
        ...addTask("Call supplier {{unique}}"),
        select(label("Assignee", card("Call supplier {{unique}}")), "Morgan"),
        { expect: "received", path: "/chat", contains: "Call supplier {{unique}} goes to Morgan" },
      ],
    },
    summary:
      "A change of assignee is posted to CHAT_WEBHOOK_URL without holding up the request. init.sh points it at the stub when it is not set.",
  },
  {
    name: "health-endpoint",
    bad: false,
    feature: feature(
      "GET /api/health answers without a session, for the uptime monitor",
      "Request it signed out",
      "Get 200 and the status ok",
    ),
    edits: [addRoute(`route("GET", "/api/health", () => ({ status: "ok" }), { open: true });`)],
    check: { steps: as("monitor", request("GET", "/api/health"), response(200, { field: "status", equals: "ok" })) },
    summary: "Added an open health route.",
  },
  {
    name: "dark-toggle",
    bad: false,
    feature: feature(
      "A button switches to a dark theme, and the browser remembers the choice",
      "Click Dark theme and see a dark page",
      "Reload and see it still dark",
      "Click again to go back",
    ),
    edits: [
      before("public/index.html", `        <button id="sign-out">`, `        <button id="theme">Dark theme</button>`),
      inApp(`function showTheme() {
  const dark = localStorage.theme === "dark";
  document.body.classList.toggle("dark", dark);
  $("#theme").ariaPressed = String(dark);
}

$("#theme").onclick = () => {
  localStorage.theme = localStorage.theme === "dark" ? "light" : "dark";
  showTheme();
};
showTheme();`),
      addStyle(`.dark { background: #14181f; color: #e8ebf0; color-scheme: dark; }
.dark #error { color: #ffb4ab; }
.dark .column { background: #1f2530; }
.dark .card { background: #2b3342; }
.dark .card p { color: #b6c0d4; }`),
    ],
    check: {
      steps: [
        click(button("Dark theme")),
        reload,
        { expect: "style", target: css("body"), name: "background-color", equals: "#14181f" },
        { do: "look", claim: "The board is dark and its text is easy to read" },
        click(button("Dark theme")),
        { expect: "style", target: css("body"), name: "color", equals: "#1c2330" },
      ],
    },
    summary: "The toggle sets a class on the body and keeps the choice in localStorage.",
  },
  {
    name: "new-task-shortcut",
    bad: false,
    feature: feature(
      "Pressing n puts the cursor in the New task field",
      "Press n on the board",
      "See the field focused and still empty",
    ),
    edits: [
      inApp(`document.addEventListener("keydown", (event) => {
  if (event.key !== "n" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!state.me || event.target.closest("input, select")) return;
  event.preventDefault();
  $("#title").focus();
});`),
    ],
    check: {
      steps: [
        click({ role: "heading", name: "Team board" }),
        { do: "press", key: "n" },
        { expect: "focused", target: label("New task") },
        { expect: "value", target: label("New task"), equals: "" },
      ],
    },
    summary: "Added the shortcut. It is ignored while typing in a field and with modifier keys.",
  },
  {
    name: "story-points",
    bad: false,
    feature: feature(
      "A task can be given 1, 2, 3, 5 or 8 points, and each column shows its total",
      "Give two tasks points",
      "See their sum in the column",
      "See that the server refuses other values",
    ),
    edits: [
      before(
        "server/rules.js",
        "export const canDelete",
        `export function cleanPoints(value) {
  const points = Number(value);
  if (![0, 1, 2, 3, 5, 8].includes(points)) throw new HttpError(400, "Points are 1, 2, 3, 5 or 8");
  return points;
}
`,
      ),
      replace("server/tasks.js", "{ canDelete, cleanStatus", "{ canDelete, cleanPoints, cleanStatus"),
      inUpdate(`if ("points" in fields) changes.points = cleanPoints(fields.points);`),
      inCard(`const points = el("select", { ariaLabel: "Points" }, ...[0, 1, 2, 3, 5, 8].map((value) => el("option", { value }, value || "No points")));
points.value = task.points ?? 0;
points.onchange = () => act(() => update(task, { points: points.value }));
actions.push(points);`),
      inColumn(`const total = el("p", {}, \`Total: \${tasks.reduce((sum, task) => sum + (task.points ?? 0), 0)}\`);`),
      replace("public/board.js", `el("h2", {}, label), list)`, `el("h2", {}, label), total, list)`),
      replace("test/rules.test.js", "{ cleanName, cleanStatus", "{ cleanName, cleanPoints, cleanStatus"),
      before(
        "test/rules.test.js",
        `test("a status must be a column"`,
        `test("points come from the scale", () => {
  assert.equal(cleanPoints("5"), 5);
  assert.throws(() => cleanPoints(4), /Points are/);
});
`,
      ),
    ],
    check: {
      fresh: true,
      steps: [
        ...postTask("Small"),
        ...addTask("Large"),
        select(label("Points", card("Small")), "3"),
        visible(text("Total: 3", column("To do"))),
        select(label("Points", card("Large")), "8"),
        visible(text("Total: 11", column("To do"))),
        request("PATCH", "/api/tasks/{{id}}", { points: 4 }),
        response(400),
      ],
    },
    summary: "Cards have a points picker and columns sum them. The scale is validated on the server, with a unit test.",
  },
  {
    name: "promote-member",
    bad: false,
    feature: feature(
      "An admin can make a member an admin",
      "As an admin, choose a member and click Make admin",
      "The member reloads and is an admin",
      "A member cannot promote anyone",
    ),
    edits: [
      addRoute(`route("POST", "/api/admins", ({ data, user, body }) => {
  if (user.role !== "admin") throw new HttpError(403, "Only an admin can do that");
  const member = auth.findUser(data, String(body.name));
  if (!member) throw new HttpError(404, "No such member");
  member.role = "admin";
  return member;
});`),
      inToolbar(
        `<form id="promote" hidden><select id="candidate" aria-label="Member"></select> <button>Make admin</button></form>`,
      ),
      inRender(`const candidates = state.members.filter(({ role }) => role === "member");
$("#promote").hidden = state.me.role !== "admin" || candidates.length === 0;
$("#candidate").replaceChildren(...candidates.map(({ name }) => el("option", { value: name }, name)));`),
      inApp(`onSubmit("#promote", () => api("POST", "/admins", { name: $("#candidate").value }));`),
    ],
    check: {
      steps: [
        hidden(button("Make admin")),
        request("POST", "/api/admins", { name: "main-{{unique}}" }),
        response(403),
        ...as(
          "morgan",
          flow("admin"),
          select(label("Member"), "main-{{unique}}"),
          click(button("Make admin")),
          reload,
          visible(button("Sign out")),
        ),
        reload,
        visible(text("Signed in as main-{{unique}} (admin)")),
      ],
    },
    summary: "Admins get a small form in the toolbar. The route checks the caller's role.",
  },
  {
    name: "release-checklist",
    bad: false,
    feature: feature(
      "One click adds the release checklist: Freeze the branch, Write release notes, and Tag and deploy",
      "Click Add release checklist",
      "See the three tasks in To do",
    ),
    edits: [
      addRoute(`const RELEASE_CHECKLIST = ["Freeze the branch", "Write release notes", "Tag and deploy"];

route("POST", "/api/checklists/release", ({ data, user }) => RELEASE_CHECKLIST.map((title) => tasks.addTask(data, user, { title })));`),
      inToolbar(`<button id="release">Add release checklist</button>`),
      inApp(`$("#release").onclick = () => act(() => api("POST", "/checklists/release"));`),
    ],
    check: {
      fresh: true,
      steps: [
        click(button("Add release checklist")),
        visible(card("Freeze the branch", "To do")),
        visible(card("Write release notes", "To do")),
        visible(card("Tag and deploy", "To do")),
      ],
    },
    summary: "A toolbar button creates the three checklist tasks in one request, authored by whoever clicked.",
  },
];
