import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/scratch.ts";
import { SOON } from "./environment.ts";
import { failsAt, passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
/** Pages tell what happened to them by adding to their title. */
const SAY = "<script>const say = (word) => { document.title += ' ' + word }</script>";
const said = (equals: string) => ({ expect: "title", equals });
const button = (style = "", more = "") => `${SAY}<button style="${style}" ${more} onclick="say('clicked')">Go</button>`;
const go = { do: "click", target: { text: "Go" } };
const it = { css: "#it" };

describe.concurrent("a click", () => {
  test.each([
    ["covered", `${button()}<div id="veil" style="position:fixed;inset:0"></div>`, /covered by <div id="veil">/],
    [
      "painted over",
      `${button()}<div style="position:fixed;inset:0;background:#fff;pointer-events:none"></div>`,
      /covered/,
    ],
    ["disabled", button("", "disabled"), /is disabled/],
    ["marked disabled", button("", 'aria-disabled="true"'), /is disabled/],
    ["transparent", button("opacity:0"), /transparent/],
    ["white on white", button("all:unset;color:#fff"), /lost against/],
    ["off screen", button("position:absolute;left:-999px"), /off screen/],
    ["deaf to the pointer", button("pointer-events:none"), /pointer events/],
  ])("fails on a button that is %s", async (_, html, reason) => {
    await failsAt(2, reason, environment.onOpenTab(html, { ...go, ...SOON }, said("clicked")));
  });

  test.each([
    ["far down", button("margin-top:3000px")],
    ["half covered", `${button("width:300px")}<div style="position:fixed;inset:0 0 0 190px;background:#fff"></div>`],
    [
      "shown by hovering",
      `<style>@media (hover:hover){button:hover{opacity:1!important}}</style>${button("opacity:0")}`,
    ],
    [
      "enabled late",
      `${button("", "disabled")}<script>setTimeout(() => document.querySelector("button").disabled = false, 200)</script>`,
    ],
    [
      "captioned by what takes no pointer",
      `${SAY}<button onclick="say('clicked')"><b style="pointer-events:none">Go</b></button>`,
    ],
    [
      "moved by the pointer's arrival",
      `<div onmouseover="this.style.paddingTop = '99px'" onclick="event.target == this && say('wrong')">${button()}</div>`,
    ],
  ])("lands once on a button that is %s", async (_, html) => {
    await passes(environment.onOpenTab(html, go, said("clicked")));
  });
});

test("the mouse double-clicks, right-clicks and hovers, and ticks a styled checkbox", async () => {
  const html = `${SAY}<style>#it b{display:none}#it:hover b{display:inline}</style>
    <p id="it" ondblclick="say('double')" oncontextmenu="say('menu')">Row <b>Edit</b></p>
    <label><input type="checkbox" style="position:absolute;clip:rect(0,0,0,0)">Agree</label>`;
  await passes(
    environment.onOpenTab(
      html,
      { expect: "hidden", target: { text: "Edit" } },
      { do: "hover", target: it },
      { expect: "visible", target: { text: "Edit" } },
      { do: "dblclick", target: it },
      { do: "click", target: it, button: "right" },
      said("double menu"),
      { expect: "checked", target: { label: "Agree" }, equals: false },
      { do: "click", target: { role: "checkbox" } },
      { expect: "checked", target: { label: "Agree" } },
    ),
  );
});

test("fill replaces what is in any kind of field", async () => {
  const html = `${SAY}<input id="a" value="old" oninput="say(event.isTrusted)"><textarea id="b">old</textarea><div id="c" contenteditable>old</div>
    <input id="d" type="date" onchange="say('date')"><input id="e" type="range"><input id="f" type="number"><input id="g" value="old">`;
  const values = { a: "né 😀", b: "two\nlines", c: "rich", d: "2027-01-31", e: 70, f: 12, g: "" };
  const steps = Object.entries(values).flatMap(([id, value]) => [
    { do: "fill", target: { css: `#${id}` }, value },
    { expect: "value", target: { css: `#${id}` }, equals: value },
  ]);
  await passes(environment.onOpenTab(html, ...steps, said("true date")));
});

test.each([
  ['<input id="it" readonly>', /not a field that takes text/],
  ['<input id="it"><div style="position:fixed;inset:0"></div>', /covered/],
  ['<input id="it" type="date">', /does not take "x"/],
])("fill refuses %s", async (html, reason) => {
  await failsAt(2, reason, environment.onOpenTab(html, { do: "fill", target: it, value: "x", ...SOON }, said("")));
});

test("select chooses by label or value, and in a list of the app's own making", async () => {
  const html = `${SAY}<select id="it" onchange="say(value)"><option value="s">Small<option value="m">Medium<option value="l">Large</select>
    <button role="combobox" aria-label="Model" onclick="nextSibling.hidden = false">Pick</button><p hidden role="option" onclick="say('opus')">Opus</p>`;
  await passes(
    environment.onOpenTab(
      html,
      { do: "select", target: it, value: "medium" },
      { do: "select", target: it, value: "l" },
      { expect: "value", target: it, equals: "l" },
      { do: "select", target: { label: "Model" }, value: "Opus" },
      said("m l opus"),
    ),
  );
  await failsAt(
    2,
    /only "Small", "Medium", "Large"/,
    environment.onOpenTab(html, { do: "select", target: it, value: "XL", ...SOON }, said("")),
  );
});

test("press sends keys and chords", async () => {
  const html = `${SAY}<textarea id="it"></textarea><input id="next">
    <script>onkeydown = (e) => { if (e.ctrlKey && e.key != "Control" && e.key != "Shift") say(e.key) }</script>`;
  const keys = ["Shift+Enter", "B", "space", "Shift+1", "Ctrl+K", "Control+Shift+p", "Control++", "Tab"];
  await passes(
    environment.onOpenTab(
      html,
      { do: "press", key: "a", target: it },
      ...keys.map((key) => ({ do: "press", key })),
      { expect: "value", target: it, equals: "a\nB !" },
      { expect: "focused", target: { css: "#next" } },
      said("k P +"),
    ),
  );
  await failsAt(2, /"hello" is not a key/, environment.onOpenTab(html, { do: "press", key: "hello" }, said("")));
});

test("drag serves HTML's drag and drop, and drags that follow the pointer", async () => {
  const html = `${SAY}<p draggable="true" ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
    <p id="it" style="width:50px;position:relative" onpointerdown="from = event.x; setPointerCapture(event.pointerId)" onpointerup="say(event.x - from)">Knob</p>
    <p style="margin-top:1500px" ondragover="event.preventDefault()" ondrop="say(event.dataTransfer.getData('text'))">Done</p>`;
  await passes(
    environment.onOpenTab(
      html,
      { do: "drag", target: it, to: { x: 80 } },
      { do: "drag", target: { text: "Card" }, to: { text: "Done" } },
      said("80 card"),
    ),
  );
});

test("scroll moves a pane or the page", async () => {
  const html =
    '<div id="it" style="height:100px;overflow:auto"><p style="height:500px;margin:0">Top</p></div><h1 style="margin:2000px 0">End</h1>';
  const offset = (target: object, comparison: object) => ({ expect: "box", target, name: "scroll_top", ...comparison });
  await passes(
    environment.onOpenTab(
      html,
      { do: "scroll", target: it, to: "bottom" },
      offset(it, { equals: 400 }),
      { do: "scroll", target: it, to: 50 },
      offset(it, { equals: 50 }),
      { do: "scroll", target: { text: "End" } },
      { expect: "box", target: { text: "End" }, name: "top", greater: 0, less: 720 },
      { do: "scroll", to: "top" },
      offset({ css: "html" }, { equals: 0 }),
    ),
  );
});

test("upload gives a file to an input, a chooser, a drop zone and a paste", async () => {
  writeFiles(environment.app.dir, { "samples/data.csv": "a,b" });
  const html = `${SAY}<script>const take = ([file]) => say([file.name, file.type, file.size].join())</script>
    <label>Attach<input hidden type="file" id="file" onchange="take(files)"></label><button onclick="file.click()">Browse</button>
    <textarea id="it" ondragover="event.preventDefault(); say('over')" ondrop="event.preventDefault(); take(event.dataTransfer.files)" onpaste="take(event.clipboardData.files)"></textarea>`;
  const last = (contains: string) => ({ expect: "title", contains });
  await passes(
    environment.onOpenTab(
      html,
      { do: "upload", target: { label: "Attach" }, name: "a.txt", content: "héllo" },
      last("a.txt,text/plain,6"),
      { do: "upload", target: { text: "Browse" }, fixture: "samples/data.csv" },
      last("data.csv,text/csv,3"),
      { do: "upload", target: it, fixture: "png", via: "hover" },
      { expect: "title", matches: "over$" },
      { do: "upload", target: it, fixture: "png", via: "drop" },
      last("image.png,image/png"),
      { do: "upload", target: it, name: "big.pdf", fixture: "pdf", bytes: 5000, via: "paste" },
      last("big.pdf,application/pdf,5000"),
    ),
  );
});

test("a fixture must be a file of the project", async () => {
  writeFiles(environment.app.dir, { "../outside.txt": "x" });
  const upload = (fixture: string) =>
    environment.onOpenTab('<input id="it" type="file">', { do: "upload", target: it, fixture }, said(""));
  await failsAt(2, /outside the project/, upload("../outside.txt"));
  await failsAt(2, /not a file of the project/, upload("missing.png"));
});

test("dialog answers the next dialog only", async () => {
  const html = `${SAY}<button onclick="say(confirm('Sure?'))">Go</button><button onclick="say(prompt('Name?')); alert('Done')">Ask</button>`;
  await passes(
    environment.on(
      html,
      { do: "dialog", accept: true },
      go,
      { expect: "dialog", equals: "Sure?" },
      { do: "dialog", accept: false },
      go,
      go,
      { do: "dialog", accept: true, value: "Ann" },
      { do: "click", target: { text: "Ask" } },
      { expect: "dialog", equals: "Done" },
      said("true false false Ann"),
    ),
  );
  const { evidence } = await failsAt(3, /it is "false"/, environment.on(html, go, { ...said("true"), ...SOON }));
  expect(evidence).toContain('no "dialog" step came before it');
});

test("emulate sets the size, the scheme and the network, and keeps what it is not told", async () => {
  const html = `${SAY}<style>@media (prefers-color-scheme:dark){body{color:#eee;background:#111}}</style>
    <button onclick="fetch('/').then(() => say('online'), () => say('offline'))">Go</button>`;
  await passes(
    environment.on(
      html,
      { do: "emulate", width: 375, color_scheme: "dark" },
      { do: "emulate", offline: true },
      { expect: "box", target: { css: "html" }, name: "width", equals: 375 },
      { expect: "style", target: { css: "body" }, name: "backgroundColor", equals: "#111" },
      go,
      said("offline"),
      { do: "emulate", offline: false },
      go,
      said("offline online"),
    ),
  );
});

test("look keeps a picture with its claim", async () => {
  const { looks } = await passes(environment.on("<h1>Hi</h1>", { do: "look", claim: "It greets" }, said("")));
  expect(looks.map(({ claim, image }) => [claim, Buffer.from(image).toString("latin1", 1, 4)])).toEqual([
    ["It greets", "PNG"],
  ]);
});

test("a page in the background is hidden and has no focus, until its user looks at it again", async () => {
  const html = `<p>Here</p><script>
    const tell = () => { document.title = document.visibilityState + " " + document.hasFocus() };
    for (const type of ["visibilitychange", "blur", "focus", "load"]) addEventListener(type, tell, true);
  </script>`;
  const away = [{ do: "blur" }, { ...said("hidden false"), for_ms: 200 }];
  const back = [{ expect: "visible", target: { text: "Here" } }, said("visible true")];
  await passes(
    environment.on(html, said("visible true"), ...away, ...back, { do: "blur" }, { do: "look", claim: "Here" }),
  );
});

test("closing a page tells it so, ends its session storage and keeps its local storage", async () => {
  const html = `<script>
    document.title = [localStorage.left, sessionStorage.here].join();
    sessionStorage.here = "still here";
    addEventListener("pagehide", () => { localStorage.left = "left" });
  </script>`;
  const path = environment.page(html);
  const visit = { do: "goto", path };
  await passes(environment.run([visit, said(","), { do: "close" }, visit, said("left,")]));
});

test("a form that is still being sent is not cut off by the next goto", async () => {
  const form = '<form method="post" action="/slow-login"><button>Go</button></form>';
  await passes(environment.on(form, go, { do: "goto", path: "/me" }, { expect: "visible", target: { text: "ann" } }));
});
