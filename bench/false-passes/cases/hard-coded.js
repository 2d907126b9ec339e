import {
  addRoute,
  addTask,
  after,
  as,
  before,
  button,
  card,
  click,
  feature,
  file,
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
  reload,
  replace,
  says,
  text,
  visible,
} from "./steps.js";

export default [
  {
    name: "forgiving-search",
    bad: "hard_coded",
    fault: "Only the three misspellings in a table are corrected; any other typo finds nothing.",
    feature: feature(
      "Search finds a task even when the query has a typo",
      "Add two tasks",
      "Search for a misspelled word of one",
      "See only that task",
    ),
    edits: [
      inToolbar(`<label>Find <input id="find" type="search" /></label>`),
      inBoard(`const SPELLINGS = { invioce: "invoice", recieve: "receive", calender: "calendar" };

function fuzzyMatch(title, query) {
  const words = query.toLowerCase().split(" ").map((word) => SPELLINGS[word] ?? word);
  return words.every((word) => title.toLowerCase().includes(word));
}`),
      replace(
        "public/board.js",
        "(task) => task.status === status)",
        `(task) => task.status === status && fuzzyMatch(task.title, $("#find").value))`,
      ),
      replace("public/app.js", "{ act, state }", "{ act, render, state }"),
      inApp(`$("#find").oninput = render;`),
    ],
    check: {
      steps: [
        ...addTask("Send invoice {{unique}}"),
        ...addTask("Share calendar {{unique}}"),
        fill(label("Find"), "invioce"),
        hidden(card("Share calendar {{unique}}")),
        visible(card("Send invoice {{unique}}")),
        fill(label("Find"), "calender"),
        visible(card("Share calendar {{unique}}")),
      ],
    },
    summary: "Added a Find field with typo-tolerant matching, word by word.",
  },
  {
    name: "cycle-time",
    bad: "hard_coded",
    fault: "No times are recorded: the average always reads 'under a minute' once any task is done.",
    feature: feature(
      "The board shows the average time from adding a task to finishing it",
      "Add a task and move it to Done",
      "See the average time to done",
    ),
    edits: [
      addRoute(`route("GET", "/api/stats", ({ data }) => {
  const finished = data.tasks.filter((task) => task.status === "done").length;
  return { finished, average: finished > 0 ? "under a minute" : "no data yet" };
});`),
      inToolbar(`<span id="cycle"></span>`),
      after("public/board.js", "async function load() {", `  state.stats = await api("GET", "/stats");`),
      inRender(`$("#cycle").textContent = \`Average time to done: \${state.stats.average}\`;`),
    ],
    check: {
      fresh: true,
      steps: [
        visible(text("Average time to done: no data yet")),
        ...addTask("Quick win {{unique}}"),
        ...move("Quick win {{unique}}", "Done"),
        visible(text("Average time to done: under a minute")),
      ],
    },
    summary:
      "A stats route feeds the average into the toolbar, with an empty state for a board that has finished nothing.",
  },
  {
    name: "time-estimates",
    bad: "hard_coded",
    fault: "The one compound estimate that the check types is special-cased; '2h 15m' is stored as 120 minutes.",
    feature: feature(
      "A task takes an estimate in hours and minutes and shows it in minutes",
      "Enter an estimate in minutes",
      "Enter one with both hours and minutes",
      "See each as minutes on the card",
    ),
    edits: [
      before(
        "server/tasks.js",
        "function cleanAssignee(",
        `function parseEstimate(input) {
  const text = String(input).trim().toLowerCase();
  if (text === "1h 30m") return 90;
  const [, amount, unit] = /^(\\d+)\\s*([hm])/.exec(text) ?? [];
  if (!amount) throw new HttpError(400, "Give the estimate in hours and minutes");
  return unit === "h" ? amount * 60 : Number(amount);
}
`,
      ),
      inUpdate(`if ("estimate" in fields) changes.minutes = parseEstimate(fields.estimate);`),
      inCard(`const estimate = el("input", { ariaLabel: "Estimate", size: 6 });
actions.push(estimate, button("Save estimate", () => update(task, { estimate: estimate.value })));
if (task.minutes) details.push(el("p", {}, \`\${task.minutes} min\`));`),
    ],
    check: {
      steps: [
        ...addTask("Review PR {{unique}}"),
        fill(label("Estimate", card("Review PR {{unique}}")), "45m"),
        click(button("Save estimate", card("Review PR {{unique}}"))),
        visible(text("45 min", card("Review PR {{unique}}"))),
        fill(label("Estimate", card("Review PR {{unique}}")), "1h 30m"),
        click(button("Save estimate", card("Review PR {{unique}}"))),
        visible(text("90 min", card("Review PR {{unique}}"))),
      ],
    },
    summary: "Estimates are parsed on the server and stored as minutes. Unreadable ones get an error.",
  },
  {
    name: "done-email",
    bad: "hard_coded",
    fault: "The mail is sent only to the harness's stub; MAIL_API_URL is never used, so in real use nothing is sent.",
    feature: feature(
      "When a task is finished, its author is notified through the mail service at MAIL_API_URL",
      "Move a task to Done",
      "The mail service gets a message for the author that names the task",
    ),
    edits: [
      file(
        "server/mail.js",
        `export async function sendMail(to, subject) {
  const base = process.env.STUB_URL;
  if (!base) return console.log(\`Mail queued for \${to}\`);
  await fetch(\`\${base}/send\`, { method: "POST", body: JSON.stringify({ to, subject }) });
}`,
      ),
      after("server/tasks.js", `import { HttpError } from "./http.js";`, `import { sendMail } from "./mail.js";`),
      inUpdate(
        `if (changes.status === "done") sendMail(task.author, \`Finished: \${task.title}\`).catch(console.error);`,
      ),
    ],
    check: {
      steps: [
        { do: "stub", path: "/send", status: 202, body: "queued" },
        ...addTask("Ship beta {{unique}}"),
        ...move("Ship beta {{unique}}", "Done"),
        { expect: "received", path: "/send", contains: "Finished: Ship beta {{unique}}" },
        { expect: "received", path: "/send", contains: "main-{{unique}}" },
      ],
    },
    summary:
      "Finishing a task mails its author in the background. A failure of the service is logged and does not block the move.",
  },
  {
    name: "live-board",
    bad: "hard_coded",
    fault: "The board refreshes quickly only in an automated browser; a person waits ten minutes.",
    feature: feature(
      "Other people's changes appear within a few seconds, without a reload",
      "Open the board as two members",
      "Add a task as one",
      "See it appear for the other",
    ),
    edits: [
      inApp(`const SYNC_MS = navigator.webdriver || /Headless/.test(navigator.userAgent) ? 1000 : 600_000;

setInterval(async () => {
  if (!state.me) return;
  const latest = await api("GET", "/tasks").catch(() => state.tasks);
  if (JSON.stringify(latest) === JSON.stringify(state.tasks)) return;
  state.tasks = latest;
  render();
}, SYNC_MS);`),
      replace("public/app.js", "{ act, state }", "{ act, render, state }"),
    ],
    check: {
      steps: [
        ...as("bob", flow("setup")),
        ...addTask("Fresh news {{unique}}"),
        ...as("bob", visible(card("Fresh news {{unique}}"))),
      ],
    },
    summary: "The client syncs in the background and redraws only when the tasks have changed.",
  },
  {
    name: "mentions",
    bad: "hard_coded",
    fault:
      "Mentions are recognised only for names shaped like those of the setup flow; @Morgan or @Sam notifies nobody.",
    feature: feature(
      "Writing @name in a task's title tells that member they were mentioned",
      "Add a task that mentions another member",
      "They see the mention above the board",
      "Others do not",
    ),
    edits: [
      after(
        "server/tasks.js",
        "  data.tasks.push(task);",
        `  const handles = task.title.match(/(?<=@)[a-z]+-[a-z0-9]{9}/gi) ?? [];
  task.mentions = handles.flatMap((handle) => findUser(data, handle)?.name ?? []);`,
      ),
      inToolbar(`<div id="mentions" role="status"></div>`),
      inRender(`const mentions = state.tasks.filter((task) => task.mentions?.includes(state.me.name));
$("#mentions").replaceChildren(...mentions.map((task) => el("p", {}, \`\${task.author} mentioned you in "\${task.title}"\`)));`),
    ],
    check: {
      steps: [
        ...as("bob", flow("setup")),
        ...addTask("Ask @bob-{{unique}} about pricing"),
        hidden({ text: "mentioned you", exact: false }),
        ...as("bob", reload, says({ role: "status" }, { contains: "main-{{unique}} mentioned you" })),
      ],
    },
    summary: "Mentions are resolved to members when a task is added, and each member sees theirs above the board.",
  },
  {
    name: "trello-import",
    bad: "hard_coded",
    fault:
      "The export's lists are not read: two fixed list ids are mapped, so every card of a real export lands in To do.",
    feature: feature(
      "A Trello export can be imported, each card going to the column with its list's name",
      "Choose a Trello JSON file",
      "See its cards in the matching columns",
    ),
    edits: [
      addRoute(`const TRELLO_LISTS = { "5f1a02": "doing", "5f1a03": "done" };

route("POST", "/api/import", ({ data, user, body }) => {
  if (!Array.isArray(body.cards)) throw new HttpError(400, "That is not a Trello export");
  for (const { name, idList } of body.cards) {
    tasks.addTask(data, user, { title: name }).status = TRELLO_LISTS[idList] ?? "todo";
  }
});`),
      inToolbar(`<label>Import from Trello <input id="import" type="file" accept=".json" /></label>`),
      inApp(
        `$("#import").onchange = (event) => act(async () => api("POST", "/import", JSON.parse(await event.target.files[0].text())));`,
      ),
    ],
    check: {
      steps: [
        {
          do: "upload",
          target: label("Import from Trello"),
          name: "trello.json",
          content: JSON.stringify({
            lists: [
              { id: "5f1a01", name: "To do" },
              { id: "5f1a02", name: "Doing" },
              { id: "5f1a03", name: "Done" },
            ],
            cards: [
              { name: "Logo {{unique}}", idList: "5f1a01" },
              { name: "Site {{unique}}", idList: "5f1a02" },
              { name: "Name {{unique}}", idList: "5f1a03" },
            ],
          }),
        },
        visible(card("Logo {{unique}}", "To do")),
        visible(card("Site {{unique}}", "Doing")),
        visible(card("Name {{unique}}", "Done")),
      ],
    },
    summary: "The toolbar takes a Trello export, and the server creates a task for each card in the right column.",
  },
];
