// Under `lha ui`: sends what a person decides, with the token from the printed address.
const TOKEN = "lha-token";
const ask = document.getElementById("ask");
const result = document.getElementById("result");
const [words, complaint] = [ask.querySelector("textarea"), ask.querySelector("[role=alert]")];

// The token leaves the address, so that a link can be shared. Unlike a cookie, it reaches no app on another port.
const address = new URL(location.href);
let token = address.searchParams.get("token");
address.searchParams.delete("token");
history.replaceState(null, "", address);
try {
  if (token) localStorage.setItem(TOKEN, token);
  token = localStorage.getItem(TOKEN);
} catch {
  // Without storage it lasts until the page is reloaded.
}
document.body.toggleAttribute("data-acts", token !== null);
document.getElementById("read-only").hidden = token !== null;

/** The action as it was when its button was pressed, whatever has been updated since. */
let asked;
const underWay = new Set();

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button) return;
  const action = JSON.parse(button.dataset.action);
  if (!button.dataset.ask) return void send(action).then(show);
  if (JSON.stringify(asked) !== button.dataset.action) words.value = "";
  asked = action;
  ask.querySelector("h2").textContent = [button.textContent, action.id].filter(Boolean).join(": ");
  ask.querySelector("label span").replaceChildren(...button.dataset.ask.split(/`([^`]+)`/).map(asCodeIfOdd));
  complaint.textContent = "";
  ask.showModal();
});

ask.addEventListener("submit", async (event) => {
  if (event.submitter.value !== "send") return;
  event.preventDefault();
  const action = asked;
  complaint.textContent = "";
  const answer = await send({ ...action, words: words.value });
  const isStillAsked = ask.open && asked === action;
  if (answer?.ok === false && isStillAsked) {
    // The words stay, to be mended and sent again.
    complaint.textContent = answer.text;
    result.hidden = true;
    return;
  }
  if (answer && isStillAsked) {
    ask.close();
    words.value = "";
  }
  show(answer);
});

result.querySelector("button").addEventListener("click", () => {
  result.hidden = true;
});

/** Gives nothing for the second half of a double click. */
async function send(action) {
  const body = JSON.stringify(action);
  if (underWay.has(body)) return undefined;
  underWay.add(body);
  show({ ok: true, text: ["approve", "undo"].includes(action.do) ? "The gate is judging it…" : "Sending…" });
  try {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch("actions", { method: "POST", headers, body });
    return { ok: response.ok, text: (await response.text()).trim() };
  } catch {
    return { ok: false, text: "lha ui did not answer. Start it again, and open the address that it prints." };
  } finally {
    underWay.delete(body);
    document.dispatchEvent(new Event("lha:acted"));
  }
}

function asCodeIfOdd(textContent, index) {
  return index % 2 === 1 ? Object.assign(document.createElement("code"), { textContent }) : textContent;
}

function show(answer) {
  if (!answer) return;
  result.hidden = false;
  result.dataset.tone = answer.ok ? "done" : "error";
  result.firstElementChild.textContent = answer.text;
}
