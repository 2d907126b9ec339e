// 1,000 replays of passing checks while every core is kept busy. No check is tried twice. CHECKS=N makes a shorter run.

import { availableParallelism, loadavg } from "node:os";
import { Worker } from "node:worker_threads";
import { runCheck } from "../src/checks/run-check.ts";
import { checkOf, inParallel, openEnvironment } from "../test/checks/environment.ts";
import { BEHAVIOURS, behaviourCheck, serveTodoMvc } from "../test/checks/todomvc.ts";

const REPLAYS = Number(process.env.CHECKS ?? 1000);

/** What TodoMVC lacks: a server, a second user, a dialog, a page load, and text that takes pixels to see. */
const CHAT = `<style>@keyframes in { from { opacity: 0; translate: 40px } } li { animation: in .2s }
  h1 { background: linear-gradient(90deg, red, blue) text; color: transparent }</style>
  <h1>Chat</h1><form><input aria-label="Message"><button>Send</button></form><ul></ul>
  <a href="/" onclick="return confirm('Leave?')">Leave</a><script>
  const [form, input, list] = ["form", "input", "ul"].map((tag) => document.querySelector(tag));
  form.onsubmit = (event) => { event.preventDefault(); fetch("/notes", { method: "POST", body: input.value }) };
  const events = new EventSource("/events");
  events.onopen = () => { document.title = "Connected" };
  events.onmessage = ({ data }) => list.append(Object.assign(document.createElement("li"), { textContent: data }));</script>`;

export default async function flakes() {
  const environment = { ...(await openEnvironment()), timeoutMs: 5000 };
  const chat = environment.page(CHAT);
  const todo = serveTodoMvc(environment, "backbone");
  const checks = [
    ...Object.keys(BEHAVIOURS).map((name) => [name, behaviourCheck(todo, name)] as const),
    ...Array.from({ length: 3 }, () => ["chats", chatCheck(chat)] as const),
  ];
  const burners = Array.from({ length: availableParallelism() }, () => new Worker("for (;;);", { eval: true }));
  try {
    const replays = Array.from({ length: REPLAYS }, (_, index) => checks[index % checks.length]).filter(
      (entry) => entry !== undefined,
    );
    const results = await inParallel(3, replays, ([name, check]) => runCheck(name, check, environment));
    const flaky = results.filter(({ result }) => result !== "pass");
    for (const { id, message } of flaky) console.log(`${id}: ${message}`);
    console.log(
      `${flaky.length} of ${REPLAYS} first tries did not pass (target: 0), 3 at once, at a load of ${loadavg()[1]?.toFixed(1)}`,
    );
  } finally {
    await Promise.all([environment.close(), ...burners.map((burner) => burner.terminate())]);
  }
}

function chatCheck(path: string) {
  return checkOf([
    { do: "goto", path },
    { do: "goto", path, as: "second" },
    { expect: "title", equals: "Connected", as: "second" },
    { expect: "visible", target: { text: "Chat" } },
    { do: "fill", target: { label: "Message" }, value: "hello {{unique}}" },
    { do: "click", target: { role: "button", name: "Send" } },
    { expect: "visible", target: { text: "hello {{unique}}" }, as: "second" },
    { do: "dialog", accept: true },
    { do: "click", target: { role: "link", name: "Leave" } },
    { expect: "visible", target: { role: "heading", name: "Home" } },
  ]);
}
