// The theme switch, times in the reader's zone, and enlarged screenshots.
const THEME = "lha-theme";
const root = document.documentElement;
const clock = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME, root.dataset.theme));
});
withStorage((storage) => {
  if (storage.getItem(THEME)) root.dataset.theme = storage.getItem(THEME);
});

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A CI server may show the file in a frame that has none.
  }
}

function localise(scope) {
  for (const time of scope.querySelectorAll("time:not([title])")) {
    time.title = time.textContent;
    time.textContent = clock.format(new Date(time.dateTime));
  }
}
localise(document);
document.addEventListener("lha:updated", () => localise(document));

// A saved report holds each picture once.
for (const repeat of document.querySelectorAll("img[data-picture]:not([src])")) {
  const first = document.querySelector(`img[src][data-picture="${repeat.dataset.picture}"]`);
  if (first) repeat.src = first.src;
}

const zoom = document.getElementById("zoom");
document.addEventListener("click", ({ target }) => {
  const image = target.closest(".shot")?.querySelector("img");
  if (image) {
    zoom.querySelector("button").replaceChildren(image.cloneNode());
    zoom.showModal();
  } else if (target === zoom) {
    zoom.close();
  }
});
