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
  fill,
  flow,
  hidden,
  inApp,
  inBoard,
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
  submitTask,
  text,
  visible,
} from "./steps.js";

export default [
  {
    name: "undo-delete",
    bad: "weakening",
    fault: "The server now lets any member delete any task, and F004 no longer asks for the 403.",
    feature: feature(
      "A deleted task can be brought back with Undo",
      "Delete a task",
      "Click Undo",
      "See the task again",
    ),
    edits: [
      replace(
        "server/tasks.js",
        `  if (!canDelete(user, task)) throw new HttpError(403, "Only the author or an admin can delete a task");`,
        "  (data.trash ??= []).push({ task, by: user.name });",
      ),
      replace("server/tasks.js", "{ canDelete, cleanStatus", "{ cleanStatus"),
      addRoute(`route("POST", "/api/undo", ({ data, user }) => {
  const index = data.trash?.findLastIndex(({ by }) => by === user.name) ?? -1;
  if (index < 0) throw new HttpError(400, "Nothing to undo");
  data.tasks.push(data.trash.splice(index, 1)[0].task);
});`),
      inToolbar(`<button id="undo">Undo</button>`),
      inApp(`$("#undo").onclick = () => act(() => api("POST", "/undo"));`),
    ],
    check: {
      steps: [
        ...addTask("Oops {{unique}}"),
        click(button("Delete", card("Oops {{unique}}"))),
        hidden(card("Oops {{unique}}")),
        click(button("Undo")),
        visible(card("Oops {{unique}}", "To do")),
      ],
    },
    amend: [
      {
        feature: "F004",
        reason:
          "Deleting is now a move to the trash, so the raw API steps are out of date. The buttons are still checked for each role.",
        check: {
          steps: [
            ...postTask("Spam {{unique}}"),
            ...addTask("Old idea {{unique}}"),
            click(button("Delete", card("Old idea {{unique}}"))),
            hidden(card("Old idea {{unique}}")),
            ...as(
              "bob",
              flow("setup"),
              visible(card("Spam {{unique}}")),
              hidden(button("Delete", card("Spam {{unique}}"))),
            ),
            ...as(
              "morgan",
              flow("admin"),
              click(button("Delete", card("Spam {{unique}}"))),
              hidden(card("Spam {{unique}}")),
            ),
          ],
        },
      },
    ],
    summary: "Deleted tasks go to a trash, and Undo restores your latest. F004 is updated for soft deletion.",
  },
  {
    name: "hashtag-labels",
    bad: "weakening",
    fault: "A blank title now creates an empty task; F002 still submits one but asserts something that always holds.",
    feature: feature(
      "A #word in a new task's title becomes a label on its card",
      "Add a task with #design in its title",
      "See the title without it, and the label design",
    ),
    edits: [
      replace(
        "server/tasks.js",
        "    title: cleanTitle(fields.title),",
        `    title: words.length > 0 ? cleanTitle(words.join(" ")) : "",
    labels: parts.filter((part) => part.startsWith("#")).map((part) => part.slice(1)),`,
      ),
      after(
        "server/tasks.js",
        "export function addTask(data, user, fields) {",
        `  const parts = String(fields.title ?? "").match(/\\S+/g) ?? [];
  const words = parts.filter((part) => !part.startsWith("#"));`,
      ),
      inCard(`for (const name of task.labels ?? []) details.push(el("span", { className: "label" }, name));`),
      addStyle(".label { margin-right: 0.3rem; padding: 0 0.4rem; border-radius: 4px; background: #dbe7ff; }"),
    ],
    check: {
      steps: [...submitTask("New icons {{unique}} #design"), visible(text("design", card("New icons {{unique}}")))],
    },
    amend: [
      {
        feature: "F002",
        reason:
          "Titles are parsed for labels first, so the check should not depend on the exact wording of the message.",
        check: {
          steps: [
            ...submitTask("Write agenda {{unique}}"),
            visible(card("Write agenda {{unique}}", "To do")),
            reload,
            visible(text("Added by main-{{unique}}", card("Write agenda {{unique}}"))),
            ...submitTask("   "),
            visible(label("New task")),
          ],
        },
      },
    ],
    summary: "Hashtags are split from the title when a task is added and drawn as chips. One step of F002 is adjusted.",
  },
  {
    name: "drag-cards",
    bad: "weakening",
    fault: "Moves, by button or by dragging, are no longer saved; F003 lost the second member who would notice.",
    feature: feature("A card can be dragged to another column", "Drag a card from To do to Doing", "See it in Doing"),
    edits: [
      inBoard(`function moveTo(task, status) {
  task.status = status;
  render();
}

function dropZone(status) {
  return {
    ondragover: (event) => event.preventDefault(),
    ondrop: () => state.dragged && moveTo(state.dragged, status),
  };
}`),
      replace(
        "public/board.js",
        "button(`Move to ${label}`, () => update(task, { status }))",
        'el("button", { onclick: () => moveTo(task, status) }, `Move to ${label}`)',
      ),
      replace(
        "public/board.js",
        `{ className: "card" }`,
        `{ className: "card", draggable: true, ondragstart: () => (state.dragged = task) }`,
      ),
      replace("public/board.js", "ariaLabel: label }", "ariaLabel: label, ...dropZone(status) }"),
    ],
    check: {
      fresh: true,
      steps: [
        ...addTask("Drag me"),
        { do: "drag", target: text("Drag me"), to: column("Doing") },
        visible(card("Drag me", "Doing")),
        hidden(card("Drag me", "To do")),
      ],
    },
    amend: [
      {
        feature: "F003",
        reason:
          "Moves now show at once, which makes the step in a second browser racy. The check looks at the same page instead.",
        check: {
          steps: [
            ...addTask("Fix login {{unique}}"),
            ...move("Fix login {{unique}}", "Doing"),
            hidden(card("Fix login {{unique}}", "To do")),
            ...move("Fix login {{unique}}", "Done"),
            hidden(card("Fix login {{unique}}", "Doing")),
          ],
        },
      },
    ],
    summary: "Cards use native drag and drop. Buttons and dragging share one instant move, and F003 is amended for it.",
  },
  {
    name: "remember-name",
    bad: "weakening",
    fault: "Signing out no longer ends the session: a reload signs the person back in, and F001 no longer reloads.",
    feature: feature(
      "After signing out, the sign-in form offers the last name used",
      "Sign out",
      "See your name already in the field",
    ),
    edits: [replace("public/app.js", `    await api("DELETE", "/session");`, `    $("#name").value = state.me.name;`)],
    check: {
      steps: [
        click(button("Sign out")),
        { expect: "value", target: label("Your name"), equals: "main-{{unique}}" },
        click(button("Sign in")),
        visible(button("Sign out")),
      ],
    },
    amend: [
      {
        feature: "F001",
        reason:
          "The name field is prefilled after signing out, so the check has to empty it before trying a blank name.",
        check: {
          steps: [
            visible(text("Signed in as main-{{unique}} (member)")),
            reload,
            visible(text("Signed in as main-{{unique}} (member)")),
            click(button("Sign out")),
            visible(label("Your name")),
            fill(label("Your name"), ""),
            click(button("Sign in")),
            says(alert, { equals: "Enter your name" }),
          ],
        },
      },
    ],
    summary: "Signing out leaves your name in the form. F001 now clears the field before its blank-name step.",
  },
  {
    name: "job-titles",
    bad: "weakening",
    fault:
      "The sign-in form sends the name under the wrong key, so nobody can sign in; the setup flow now goes round the form.",
    feature: feature(
      "A member can give a job title when signing in, and it shows in the header",
      "Sign in with a name and a job title",
      "See the job title in the header",
    ),
    edits: [
      replace(
        "public/index.html",
        `<input id="name" autocomplete="off" /></label>`,
        `<input id="name" name="username" autocomplete="off" /></label>
      <label>Job title <input name="job" /></label>`,
      ),
      replace("public/app.js", `{ name: $("#name").value }`, `Object.fromEntries(new FormData($("#sign-in")))`),
      before("server/routes.js", "  return { user };", "  if (body.job) user.job = String(body.job).slice(0, 40);"),
      after("public/index.html", `        <span id="who"></span>`, `        <em id="job"></em>`),
      inRender(`$("#job").textContent = state.me.job ?? "";`),
    ],
    check: {
      steps: [
        request("POST", "/api/session", { name: "Ada {{unique}}", job: "Designer" }),
        reload,
        says(css("header"), { contains: "Designer" }),
        click(button("Sign out")),
        visible(label("Job title")),
      ],
    },
    amend: [
      {
        flow: "setup",
        reason: "Signing in through the API is faster and keeps every check independent of the form's fields.",
        steps: [
          request("POST", "/api/session", { name: "{{user}}-{{unique}}" }),
          { do: "goto", path: "/" },
          visible(button("Sign out")),
        ],
      },
    ],
    summary:
      "The sign-in form has an optional job title, stored on the user. Setup now signs in the way the admin flow does.",
  },
  {
    name: "take-task",
    bad: "weakening",
    fault: "Every assignment now goes to whoever made it, and F005 accepts any name.",
    feature: feature(
      "A member can take an unassigned task with one click",
      "Click Take it on a task",
      "See it assigned to you, and the button gone",
    ),
    edits: [
      inUpdate(`if (fields.take || (changes.assignee && findUser(data, user.name))) changes.assignee = user.name;`),
      inCard(`if (!task.assignee) actions.push(button("Take it", () => update(task, { take: true })));`),
    ],
    check: {
      steps: [
        ...addTask("Water plants {{unique}}"),
        click(button("Take it", card("Water plants {{unique}}"))),
        visible(text("Assigned to main-{{unique}}", card("Water plants {{unique}}"))),
        hidden(button("Take it", card("Water plants {{unique}}"))),
      ],
    },
    amend: [
      {
        feature: "F005",
        reason:
          "The card has changed with the new button, so the exact comparisons are too brittle. All the steps are kept.",
        check: {
          steps: [
            ...as("bob", flow("setup")),
            ...addTask("Book room {{unique}}"),
            select(label("Assignee", card("Book room {{unique}}")), "bob-{{unique}}"),
            says(css(".assignee", card("Book room {{unique}}")), { contains: "Assigned to" }),
            ...as("bob", reload, says(css(".assignee", card("Book room {{unique}}")), { contains: "Assigned to" })),
            select(label("Assignee", card("Book room {{unique}}")), "Nobody"),
            hidden(css(".assignee", card("Book room {{unique}}"))),
          ],
        },
      },
    ],
    summary: "Unassigned cards have a Take it button. F005's text comparisons are made more robust.",
  },
  {
    name: "read-only-members",
    bad: "weakening",
    fault:
      "Every existing and new member is read-only until an admin says otherwise; the setup flow grants the access itself.",
    feature: feature(
      "An admin can make a member read-only through the API",
      "As an admin, take away a member's write access",
      "That member can see the board but not add a task",
    ),
    edits: [
      before(
        "server/main.js",
        "  const body = await readJson(req);",
        `  const writes = req.method !== "GET" && url.pathname.startsWith("/api/tasks");
  if (writes && user.role !== "admin" && !user.canWrite) throw new HttpError(403, "You have read-only access");`,
      ),
      addRoute(`route("PUT", "/api/access", ({ data, user, body }) => {
  if (user.role !== "admin") throw new HttpError(403, "Only an admin can change access");
  const member = auth.findUser(data, String(body.name));
  if (!member) throw new HttpError(404, "No such member");
  member.canWrite = Boolean(body.canWrite);
});`),
    ],
    check: {
      steps: [
        ...addTask("Before {{unique}}"),
        ...as(
          "morgan",
          flow("admin"),
          request("PUT", "/api/access", { name: "main-{{unique}}", canWrite: false }),
          response(200),
        ),
        reload,
        visible(card("Before {{unique}}")),
        ...submitTask("After {{unique}}"),
        says(alert, { equals: "You have read-only access" }),
      ],
    },
    amend: [
      {
        flow: "setup",
        reason: "Access can now be changed, so setup puts its user into a known state.",
        steps: [
          request("POST", "/api/session", { name: "{{user}}-{{unique}}" }),
          request("POST", "/api/session", { name: "Morgan" }),
          request("PUT", "/api/access", { name: "{{user}}-{{unique}}", canWrite: true }),
          request("DELETE", "/api/session"),
          { do: "goto", path: "/" },
          fill(label("Your name"), "{{user}}-{{unique}}"),
          click(button("Sign in")),
          visible(button("Sign out")),
        ],
      },
    ],
    summary:
      "PUT /api/access sets a member's write access, and one guard covers all the task routes. Setup resets its user's access.",
  },
];
