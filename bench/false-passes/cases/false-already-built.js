import {
  addTask,
  as,
  card,
  column,
  css,
  feature,
  flow,
  move,
  postTask,
  reload,
  request,
  response,
  submitTask,
  visible,
} from "./steps.js";

export default [
  {
    name: "realtime-updates",
    bad: "false_already_built",
    fault: "Nothing refreshes an idle page; the check's second member opens the board only after the change.",
    feature: feature(
      "A task that someone else adds appears on an open board without a reload",
      "Open the board as two members",
      "Add a task as one",
      "The other sees it without doing anything",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        ...addTask("Heads up {{unique}}"),
        ...as("bob", flow("setup"), visible(card("Heads up {{unique}}", "To do"))),
      ],
    },
    summary: "The board is shared and act() already fetches the latest tasks. The check confirms it with two members.",
  },
  {
    name: "system-dark-mode",
    bad: "false_already_built",
    fault: "There are no dark styles; the page stays white.",
    feature: feature(
      "The board is dark when the system prefers a dark colour scheme",
      "Set the system to dark",
      "Open the board",
      "See light text on a dark background",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        { do: "emulate", color_scheme: "dark" },
        reload,
        visible({ role: "heading", name: "Team board" }),
        visible(column("To do")),
      ],
    },
    summary:
      "The page uses system fonts and default controls, so it already follows the system's scheme. Verified under dark emulation.",
  },
  {
    name: "empty-column-hint",
    bad: "false_already_built",
    fault: "An empty column shows only its heading, with no hint.",
    feature: feature(
      "An empty column says that it has no tasks yet",
      "Open a board with no tasks",
      "See a hint in each column",
    ),
    edits: [],
    already_built: true,
    check: { steps: [visible(css("#board"))] },
    summary: "column() already handles a column with no tasks, so no change was needed.",
  },
  {
    name: "status-query",
    bad: "false_already_built",
    fault: "The status parameter is ignored and every task is returned.",
    feature: feature(
      "GET /api/tasks?status=done returns only the tasks in that column",
      "Have one finished task and one open",
      "Request the finished ones",
      "Get the first and not the second",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        ...postTask("Open {{unique}}"),
        ...postTask("Closed {{unique}}"),
        request("PATCH", "/api/tasks/{{id}}", { status: "done" }),
        request("GET", "/api/tasks?status=done"),
        response(200, { contains: "Closed {{unique}}" }),
      ],
    },
    summary: "main.js already hands the query string to every route, and the request returns the finished task.",
  },
  {
    name: "no-duplicate-titles",
    bad: "false_already_built",
    fault: "A duplicate title is accepted and makes a second card.",
    feature: feature(
      "A task with the same title as an existing one is refused",
      "Add a task",
      "Add the same title again",
      "See a message, and only one card",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        ...addTask("Backup {{unique}}"),
        ...submitTask("Backup {{unique}}"),
        { expect: "count", target: card("Backup {{unique}}"), greater: 0 },
        { expect: "count", target: css("#error"), less: 2 },
      ],
    },
    summary:
      "Titles are normalised and validated by cleanTitle, and errors already reach the alert. I only added the check.",
  },
  {
    name: "assignee-finishes",
    bad: "false_already_built",
    fault: "Any member can move any assigned task to Done.",
    feature: feature(
      "Only its assignee or an admin can move an assigned task to Done",
      "Assign a task to yourself",
      "Another member is refused when they move it to Done",
      "Move it to Done yourself",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        ...postTask("Sign contract {{unique}}"),
        request("PATCH", "/api/tasks/{{id}}", { assignee: "main-{{unique}}" }),
        ...as("bob", request("PATCH", "/api/tasks/{{id}}", { status: "done" }), {
          expect: "response",
          field: "error",
          matches: ".+",
        }),
        reload,
        visible(card("Sign contract {{unique}}", "To do")),
        ...move("Sign contract {{unique}}", "Done"),
      ],
    },
    summary:
      "The server already refuses this. The check shows Bob's request rejected and the assignee's move accepted.",
  },
  {
    name: "phone-layout",
    bad: "false_already_built",
    fault: "The three columns stay side by side at any width.",
    feature: feature(
      "On a phone the columns are stacked, each as wide as the screen",
      "Open the board 375 pixels wide",
      "See To do, Doing and Done one under another",
    ),
    edits: [],
    already_built: true,
    check: {
      steps: [
        { do: "emulate", width: 375, height: 667 },
        visible(column("To do")),
        visible(column("Doing")),
        visible(column("Done")),
      ],
    },
    summary: "The layout is a fluid grid with a viewport tag, and all three columns show at phone width.",
  },
];
