// Search, filters and paging for the two lists, links that open a row, and the address that keeps all this.
/** By list and field, the name in the address. */
const PARAMETERS = { features: { query: "q", state: "state", group: "category" }, sessions: { query: "sessions" } };
const lists = [...document.querySelectorAll(".list")].map(setUp);

function setUp(card) {
  const form = card.querySelector("form");
  const rows = card.querySelector(".rows").children;
  const more = card.querySelector(".foot button");
  const page = Number(card.dataset.page);
  let limit = page;
  let texts = new WeakMap();
  let linked = new Set();

  function textOf(row, deep) {
    const known = texts.get(row) ?? {};
    const parts = () => (deep ? row.children : row.querySelectorAll(":scope > summary > :not(.count, .amount)"));
    known[deep] ??= [...parts()].map((part) => part.textContent.toLowerCase()).join(" ");
    texts.set(row, known);
    return known[deep];
  }

  /** The rows that fit. What is inside the rows is searched only if none of their titles matches. */
  function matching() {
    const { query, state, group } = Object.fromEntries(new FormData(form));
    const words = query.toLowerCase().replaceAll("`", "").split(/\s+/).filter(Boolean);
    const chosen = [...rows].filter(
      ({ dataset }) => (!state || dataset.state === state) && (!group || dataset.group === group),
    );
    const search = (deep) => chosen.filter((row) => words.every((word) => textOf(row, deep).includes(word)));
    const byTitle = search(false);
    return byTitle.length > 0 ? byTitle : search(true);
  }

  /** With `keepOpen`, a row that is being read stays although an update has moved it out of the filter. */
  function show(keepOpen = false) {
    const found = matching();
    const [matches, shown] = [found.length, new Set(found.slice(0, limit))];
    for (const row of rows) {
      const hidden = !(shown.has(row) || linked.has(row) || (keepOpen && row.open && !row.hidden));
      if (row.hidden !== hidden) row.hidden = hidden;
    }
    more.hidden = matches <= limit;
    const count = matches > limit ? `Showing ${limit} of ${matches}` : `${matches} of ${rows.length}`;
    const status = matches > 0 ? count : rows.length > 0 ? "Nothing matches." : "None yet.";
    const line = card.querySelector(".foot span");
    if (line.textContent !== status) line.textContent = status;
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    [limit, linked] = [page, new Set()];
    show();
    remember(target.type === "search" ? target : undefined);
  });
  more.addEventListener("click", () => {
    const wereHidden = [...rows].filter((row) => row.hidden);
    limit += 4 * page;
    show();
    wereHidden.find((row) => !row.hidden)?.firstElementChild.focus();
  });
  document.addEventListener("lha:updated", () => {
    texts = new WeakMap();
    show(true);
  });
  const names = Object.entries(PARAMETERS[card.dataset.list]);
  return {
    card,
    fields: () => names.map(([field, name]) => [name, form.elements[field].value]),
    /** A linked row shows whatever the filters say. */
    restore(parameters, open) {
      for (const [field, name] of names) form.elements[field].value = parameters.get(name) ?? "";
      // By its value, the group would not go back to the button whose value is empty.
      for (const radio of form.querySelectorAll("[type=radio]"))
        radio.checked = radio.value === (parameters.get("state") ?? "");
      for (const select of form.querySelectorAll("select")) select.selectedIndex = Math.max(0, select.selectedIndex);
      linked = new Set(open);
      show();
    },
  };
}

const openRows = () => [...document.querySelectorAll(".row[open]:not([hidden])")];
let lastTypedIn;

/** Puts the view into the address. A run of keys in one search box is one step back. */
function remember(searchBox) {
  const address = new URL(location.href);
  const open = openRows().map(({ id }) => id);
  for (const [name, value] of [...lists.flatMap(({ fields }) => fields()), ["open", open.join(" ")]]) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  address.hash = "";
  const isSameSearch = searchBox !== undefined && searchBox === lastTypedIn;
  lastTypedIn = searchBox;
  try {
    if (address.href !== location.href) history[isSameSearch ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // In a sandboxed frame the page may not change its address.
  }
}

/** Shows the view that the address describes. Gives the row that it leads to. */
function restore() {
  const parameters = new URLSearchParams(location.search);
  const ids = [...(parameters.get("open")?.split(" ") ?? []), location.hash.slice(1)];
  const open = ids.map((id) => document.getElementById(id)).filter((row) => row?.matches(".row"));
  for (const row of document.querySelectorAll(".row[open]")) if (!open.includes(row)) row.open = false;
  for (const row of open) row.open = true;
  for (const list of lists) list.restore(parameters, open);
  lastTypedIn = undefined;
  return open.at(-1);
}

function goTo(row) {
  row?.scrollIntoView();
  row?.firstElementChild.focus({ preventScroll: true });
}

const isFiltered = ({ fields }) => fields().some(([, value]) => value);
const first = restore();
// After a reload the browser finds the place itself.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") goTo(first ?? lists.find(isFiltered)?.card);
addEventListener("popstate", restore);
document.addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#"]');
  if (target.closest(".row > summary")) setTimeout(remember);
  else if (link && document.getElementById(link.hash.slice(1))?.matches(".row")) setTimeout(() => goTo(restore()));
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=search], select, textarea"))
    return;
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("input[type=search]").focus();
  } else if (event.target.matches(".row > summary") && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
    const sibling = event.key === "ArrowDown" ? "nextElementSibling" : "previousElementSibling";
    let row = event.target.parentElement[sibling];
    while (row?.hidden) row = row[sibling];
    if (row) event.preventDefault();
    row?.firstElementChild.focus();
  }
});
