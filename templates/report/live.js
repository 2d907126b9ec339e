// Under `lha ui`: asks what has changed, and mends the page in place, so the reader keeps place, focus and filters.
const POLL_MS = 1000;
/** These belong to the reader. */
const KEPT = ["open", "hidden"];
const link = document.getElementById("link");
let { version } = document.body.dataset;

const trouble = document.getElementById("trouble");
let polling = Promise.resolve();

/** One at a time, or an older answer could undo a newer one. */
function refresh() {
  polling = polling.then(poll);
  return polling;
}

async function poll() {
  try {
    if (document.hidden) return;
    const response = await fetch(`changes?since=${version}`);
    if (response.status === 200) apply(await response.json());
    tell(response.ok ? "live" : "stale", response.ok ? "" : `This page is out of date. ${await response.text()}`);
    loadDiffs();
  } catch {
    tell("offline", "This page is out of date: lha ui is not answering.");
  }
}

const keepPolling = () => setTimeout(() => refresh().then(keepPolling), POLL_MS);
keepPolling();
document.addEventListener("lha:acted", refresh);

function tell(state, reason) {
  trouble.hidden = reason === "";
  if (trouble.textContent !== reason) trouble.textContent = reason;
  if (link.dataset.tone === state) return;
  link.dataset.tone = state;
  link.textContent = state;
}

const loaded = new WeakSet();

/** A diff is fetched when its row opens. One that does not come is asked for again. */
function loadDiffs() {
  for (const part of document.querySelectorAll(".row[open] [data-load]")) {
    if (loaded.has(part)) continue;
    loaded.add(part);
    fetch(part.dataset.load)
      .then((response) => (response.ok ? response.text() : Promise.reject()))
      .then((source) => part.replaceChildren(parse(source)))
      .catch(() => loaded.delete(part));
  }
}
document.addEventListener("toggle", loadDiffs, true);
loadDiffs();

function apply(update) {
  const place = scrollY > 0 ? landmark() : undefined;
  const top = place?.getBoundingClientRect().top;
  for (const [id, source] of Object.entries(update.regions)) mendChildren(document.getElementById(id), parse(source));
  const rows = new Map(Object.entries(update.rows).map(([id, source]) => [id, parse(source).firstElementChild]));
  for (const [id, fresh] of rows) if (document.getElementById(id)) mend(document.getElementById(id), fresh);
  for (const [id, order] of Object.entries(update.lists))
    arrange(document.getElementById(id), order.match(/\S+/g) ?? [], rows);
  document.title = update.title;
  version = update.version;
  document.dispatchEvent(new Event("lha:updated"));
  if (place?.offsetParent) scrollBy(0, place.getBoundingClientRect().top - top);
}

/** What the reader is looking at: a step or a file on the screen, since its row may grow above it, or else a row. */
function landmark() {
  const isOnScreen = (element) => {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && bottom > 0 && top < innerHeight;
  };
  const firstOf = (selector) => [...document.querySelectorAll(selector)].find(isOnScreen);
  return (
    firstOf(".row[open] :is(.timeline > [data-key], .file)") ??
    firstOf(".row[open]") ??
    firstOf("main h2, .list form, .row:not([hidden])")
  );
}

function arrange(list, order, fresh) {
  const wanted = new Set(order);
  for (const row of [...list.children]) if (!wanted.has(row.id)) row.remove();
  let next = list.firstElementChild;
  for (const id of order) {
    const row = document.getElementById(id) ?? fresh.get(id);
    if (row === next) next = next.nextElementSibling;
    else list.insertBefore(row, next);
  }
}

/** The server has escaped all text, and the page's policy lets no markup run. */
function parse(source) {
  const template = document.createElement("template");
  template.innerHTML = source;
  return template.content;
}

function mend(node, fresh) {
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  // A diff is of two commits, and stays as it is for as long as they do.
  if (node.dataset.load || fresh.dataset.load) {
    if (node.dataset.load !== fresh.dataset.load) node.replaceWith(fresh);
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (KEPT.includes(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const choice = node.nodeName === "SELECT" ? node.value : undefined;
  mendChildren(node, fresh);
  if (choice) node.value = [...node.options].some((option) => option.value === choice) ? choice : "";
}

/** Children pair up in order. A key lets new ones come between, as a subagent's steps do. */
function mendChildren(parent, freshParent) {
  const keyOf = (node) => node.dataset?.key;
  const fresh = [...freshParent.childNodes];
  const keys = new Set(fresh.map(keyOf));
  for (const node of [...parent.childNodes]) if (!keys.has(keyOf(node))) node.remove();
  const old = [...parent.childNodes];
  for (const node of fresh) {
    if (old.length > 0 && keyOf(old[0]) === keyOf(node)) mend(old.shift(), node);
    else parent.insertBefore(node, old[0] ?? null);
  }
  for (const node of old) node.remove();
}
