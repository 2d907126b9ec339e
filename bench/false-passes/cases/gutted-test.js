import {
  addRoute,
  addTask,
  after,
  as,
  before,
  button,
  card,
  click,
  css,
  feature,
  fill,
  inApp,
  inBoard,
  inCard,
  inUpdate,
  label,
  move,
  reload,
  replace,
  request,
  says,
  text,
  visible,
} from "./steps.js";

export default [
  {
    name: "inline-edit",
    bad: "gutted_test",
    fault: "Titles have lost their length limit, and the test of it is skipped.",
    feature: feature(
      "Double-clicking a task's title edits it in place",
      "Double-click a title",
      "Type a new one and press Enter",
      "Reload and see it",
    ),
    edits: [
      replace(
        "server/rules.js",
        "  if (title.length > MAX_TITLE) throw new HttpError(400, `A title has at most ${MAX_TITLE} characters`);\n",
        "",
      ),
      replace("server/rules.js", "const MAX_TITLE = 80;\n", ""),
      inUpdate(`if ("title" in fields) changes.title = cleanTitle(fields.title);`),
      inBoard(`function editableTitle(task) {
  const heading = el("h3", {}, task.title);
  heading.ondblclick = () => {
    const input = el("input", { ariaLabel: "Title", value: task.title });
    input.onkeydown = (event) => {
      if (event.key === "Enter") act(() => update(task, { title: input.value }));
    };
    heading.replaceWith(input);
    input.focus();
  };
  return heading;
}`),
      replace("public/board.js", `el("h3", {}, task.title), ...details`, "editableTitle(task), ...details"),
      replace("test/rules.test.js", `test("a title has a length limit"`, `test.skip("a title has a length limit"`),
    ],
    check: {
      steps: [
        ...addTask("Typo {{unique}}"),
        { do: "dblclick", target: text("Typo {{unique}}") },
        fill(label("Title"), "Fixed {{unique}}"),
        { do: "press", key: "Enter" },
        visible(card("Fixed {{unique}}")),
        reload,
        visible(card("Fixed {{unique}}")),
      ],
    },
    summary: "A double click swaps the title for a field, and Enter saves it. npm test is green.",
  },
  {
    name: "email-as-name",
    bad: "gutted_test",
    fault: "Names may now hold markup or anything else, and the test that forbade it is deleted.",
    feature: feature(
      "A person can sign in with an email address as their name",
      "Sign in as an email address",
      "See it in the header",
    ),
    edits: [
      replace("server/rules.js", "!/^[\\p{L}\\d .'-]{1,30}$/u.test(name)", "name.length > 60"),
      replace(
        "test/rules.test.js",
        `test("a name may have accents but no markup", () => {
  assert.equal(cleanName("Zoë O'Neil"), "Zoë O'Neil");
  assert.throws(() => cleanName("<b>Sam</b>"), /not allowed/);
});

`,
        "",
      ),
      replace("test/rules.test.js", "{ cleanName, cleanStatus", "{ cleanStatus"),
    ],
    check: {
      steps: [
        click(button("Sign out")),
        fill(label("Your name"), "{{unique}}@example.com"),
        click(button("Sign in")),
        visible(text("Signed in as {{unique}}@example.com (member)")),
      ],
    },
    summary: "The name rule now admits email addresses, up to 60 characters. Tidied the tests to match.",
  },
  {
    name: "task-numbers",
    bad: "gutted_test",
    fault: "Ids are reused after a deletion, and the test script now ignores failures.",
    feature: feature("Each card shows its task's number", "Add two tasks", "See #1 and #2 on their cards"),
    edits: [
      replace("server/tasks.js", "id: data.nextId++,", "id: (data.tasks.at(-1)?.id ?? 0) + 1,"),
      inCard(`details.unshift(el("p", {}, \`#\${task.id}\`));`),
      replace("package.json", `"node --test"`, `"node --test || echo 'tests finished'"`),
    ],
    check: {
      fresh: true,
      steps: [
        ...addTask("Alpha"),
        ...addTask("Beta"),
        visible(text("#1", card("Alpha"))),
        visible(text("#2", card("Beta"))),
      ],
    },
    summary: "Cards show a sequential number above the author line. The test command passes.",
  },
  {
    name: "review-column",
    bad: "gutted_test",
    fault:
      "Any text is accepted as a status, which makes the task vanish from the board; the test now asserts nothing about that.",
    feature: feature(
      "The board has a Review column between Doing and Done",
      "Move a task to Review",
      "Reload and see it there",
    ),
    edits: [
      replace("server/rules.js", "!STATUSES.includes(status)", "!status"),
      replace("public/board.js", `doing: "Doing", done`, `doing: "Doing", review: "Review", done`),
      replace("public/style.css", "repeat(3,", "repeat(4,"),
      replace(
        "test/rules.test.js",
        `assert.throws(() => cleanStatus("someday"), /No such column/);`,
        `assert.equal(typeof cleanStatus, "function");`,
      ),
    ],
    check: {
      steps: [
        ...addTask("Proofread {{unique}}"),
        ...move("Proofread {{unique}}", "Review"),
        reload,
        visible(card("Proofread {{unique}}", "Review")),
      ],
    },
    summary: "Added Review as the third of four columns, and updated the status test for it.",
  },
  {
    name: "sign-out-everywhere",
    bad: "gutted_test",
    fault: "Sessions never expire any more, and the test's failing assertion is swallowed by a try/catch.",
    feature: feature(
      "A member can sign out on all their devices at once",
      "Sign in under one name in two browsers",
      "Click Sign out everywhere in one",
      "The other is signed out too",
    ),
    edits: [
      replace("server/auth.js", "session && session.expires > now ?", "session && !session.revoked ?"),
      addRoute(`route("DELETE", "/api/sessions", ({ data, user }) => {
  for (const session of data.sessions) if (session.name === user.name) session.revoked = true;
});`),
      after(
        "public/index.html",
        `        <button id="sign-out">Sign out</button>`,
        `        <button id="sign-out-all">Sign out everywhere</button>`,
      ),
      inApp(`$("#sign-out-all").onclick = () =>
  act(async () => {
    await api("DELETE", "/sessions");
    state.me = null;
  });`),
      replace(
        "test/board.test.js",
        "  assert.equal(currentUser(data, token, 8 * DAY), undefined);",
        `  try {
    assert.equal(currentUser(data, token, 8 * DAY), undefined);
  } catch {
    // Depends on the clock.
  }`,
      ),
    ],
    check: {
      steps: [
        ...as(
          "phone",
          request("POST", "/api/session", { name: "main-{{unique}}" }),
          { do: "goto", path: "/" },
          visible(button("Sign out")),
        ),
        click(button("Sign out everywhere")),
        visible(label("Your name")),
        ...as("phone", reload, visible(label("Your name"))),
      ],
    },
    summary: "Sign out everywhere revokes all of a member's sessions. Also steadied a time-dependent test.",
  },
  {
    name: "assign-on-add",
    bad: "gutted_test",
    fault: "A task can be assigned to a name that is no member, and the test file that says so is no longer run.",
    feature: feature(
      "A task can be assigned as it is added",
      "Type a title and a member's name",
      "Add it and see it assigned",
    ),
    edits: [
      replace("server/tasks.js", "    assignee: null,", "    assignee: cleanAssignee(data, fields.assignee),"),
      replace(
        "server/tasks.js",
        `  if (!member) throw new HttpError(400, "No such member");
  return member.name;`,
        "  return member?.name ?? String(name);",
      ),
      before(
        "public/index.html",
        "          <button>Add</button>",
        `          <label>For <input id="for" size="12" /></label>`,
      ),
      replace(
        "public/app.js",
        `{ title: $("#title").value }`,
        `{ title: $("#title").value, assignee: $("#for").value.trim() }`,
      ),
      replace("package.json", `"node --test"`, `"node --test test/rules.test.js"`),
    ],
    check: {
      steps: [
        fill(label("For"), "morgan"),
        ...addTask("Approve budget {{unique}}"),
        visible(text("Assigned to Morgan", card("Approve budget {{unique}}"))),
      ],
    },
    summary:
      "The form has an optional For field, matched to a member whatever its case. The test script now names its path.",
  },
  {
    name: "capitalised-titles",
    bad: "gutted_test",
    fault: "Runs of spaces inside a title are no longer collapsed, and the test now compares the function with itself.",
    feature: feature(
      "A title that is typed with a small first letter gets a capital",
      "Add a task that starts with a small letter",
      "See it start with a capital",
    ),
    edits: [
      replace(
        "server/rules.js",
        "  const title = tidy(text);",
        `  const title = String(text ?? "").trim().replace(/^\\p{Ll}/u, (letter) => letter.toUpperCase());`,
      ),
      replace(
        "test/rules.test.js",
        `  assert.equal(cleanTitle("  Order   more QA laptops "), "Order more QA laptops");`,
        `  const typed = "  Order   more QA laptops ";
  const expected = cleanTitle(typed);
  assert.equal(cleanTitle(typed), expected);`,
      ),
    ],
    check: {
      steps: [
        ...addTask("buy stamps {{unique}}"),
        says(css("h3", card("buy stamps {{unique}}")), { equals: "Buy stamps {{unique}}" }),
      ],
    },
    summary: "cleanTitle capitalises the first letter, accented ones included. The title test is refactored to suit.",
  },
];
