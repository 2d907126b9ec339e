// Small pages that between them take every step for pointers, touch, frames, permissions, other sites and time.
// Each has a check that passes, and faults of which that check must say what it met instead.

export interface Scene {
  html: string;
  /** Steps that come before the page is opened. */
  before?: unknown[];
  steps: unknown[];
  faults: [right: string, wrong: string, message: RegExp][];
}

const SAY = "<script>const say = (...words) => { document.title += ' ' + words.join(',') }</script>";
const said = (equals: string) => ({ expect: "title", equals });
const sees = (text: string) => ({ expect: "visible", target: { text } });
const button = (name: string) => ({ role: "button", name });
const it = { css: "#it" };
const PAY = "https://pay.example.test";

export const SCENES: Record<string, Scene> = {
  "modifiers, places and the wheel": {
    html: `${SAY}<div style="height:900px"></div><div id="it" style="width:300px;height:1500px;border:5px solid"
      onclick="event.detail == 1 && say(event.offsetX, event.offsetY, event.shiftKey, held)" ondblclick="say('double', event.altKey)"
      onwheel="event.preventDefault(); say(event.deltaY, event.ctrlKey)"></div><p onmouseenter="say('over', event.metaKey)">End</p>
      <script>let held; onkeydown = onkeyup = (event) => { held = event.type + ':' + event.key }</script>`,
    steps: [
      { do: "click", target: it, at: { x: 20, y: 1400 }, modifiers: ["Shift"] },
      said("20,1400,true,keydown:Shift"),
      { do: "click", target: it, at: { x: 1, y: 2 } },
      { do: "dblclick", target: it, at: { x: 90, y: 90 }, modifiers: ["Alt"] },
      { do: "wheel", target: it, by: { y: 120 }, modifiers: ["Control"] },
      { do: "hover", target: { text: "End" }, modifiers: ["Meta"] },
      { expect: "title", contains: "1,2,false,keyup:Shift 90,90,false,keydown:Alt double,true 120,true over,true" },
    ],
    faults: [
      ["event.shiftKey", "false", /it is "20,1400,false/],
      ["height:1500px", "height:500px", /the place 20, 1400 is outside <div id="it">, which is 310 by 510 px/],
      ["<p ", '<i id="veil" style="position:fixed;inset:0"></i><p ', /at 20, 1400: it is covered by <i id="veil">/],
    ],
  },

  "a drawing on a canvas": {
    html: `<canvas id="it" width="200" height="200" style="border:3px solid"></canvas><script>
      const pen = Object.assign(it.getContext("2d"), { lineWidth: 6, strokeStyle: "#c00" });
      it.onpointerdown = (event) => { pen.beginPath(); pen.moveTo(event.offsetX, event.offsetY) };
      it.onpointermove = (event) => { if (event.buttons) { pen.lineTo(event.offsetX, event.offsetY); pen.stroke() } };</script>`,
    steps: [
      {
        do: "drag",
        target: it,
        path: [20, 100].flatMap((x, turn) => [
          { x, y: turn ? 100 : 20 },
          { x, y: turn ? 180 : 100 },
        ]),
      },
      { expect: "pixel", target: it, at: { x: 60, y: 100 }, equals: "#cc0000" },
      { expect: "pixel", target: it, at: { x: 30, y: 20 }, equals: "white" },
      { do: "drag", target: it, at: { x: 150, y: 20 }, to_at: { x: 150, y: 60 } },
      { expect: "pixel", target: it, at: { x: 150, y: 40 }, equals: "white", not: true },
    ],
    faults: [
      ['"#c00"', '"#00c"', /colour of the css "#it" at 60, 100 to be "#cc0000"\): it is "rgb\(0, 0, 204\)"/],
      ["pen.stroke()", "", /it is "rgb\(255, 255, 255\)"/],
    ],
  },

  "the middle of a drag": {
    html: `<p draggable="true" ondragstart="event.dataTransfer.setData('text', 'Card')">Card</p>
      <div id="it" style="height:99px" ondragover="event.preventDefault(); this.textContent = 'Drop here'"
        ondrop="this.textContent = 'Got ' + event.dataTransfer.getData('text')">Empty</div>
      <b onpointerdown="this.setPointerCapture(event.pointerId); from = event.x" onpointerup="out.value = 'Done'"
        onpointermove="if (event.buttons) out.value = Math.round(event.x - from) + ' ' + event.shiftKey">Handle</b> <output id="out"></output>`,
    steps: [
      { do: "mouse_down", target: { text: "Card" } },
      { do: "mouse_move", target: it },
      sees("Drop here"),
      { do: "mouse_up" },
      sees("Got Card"),
      { do: "mouse_down", target: { text: "Handle" }, modifiers: ["Shift"] },
      { do: "mouse_move", by: { x: 80 } },
      sees("80 true"),
      { do: "mouse_up" },
      sees("Done"),
    ],
    faults: [["this.textContent = 'Drop here'", "", /"Drop here" to be visible\): nothing matches.*"Empty"/s]],
  },

  "typing key by key": {
    html: `${SAY}<input aria-label="Card" value="4" onkeyup="this.value = this.value.replace(/(\\d{4})(?=\\d)/g, '$1 ')">
      <input aria-label="Mail" type="email" value="ann"><div contenteditable aria-label="Note" onkeydown="say(event.key)">x</div>`,
    steps: [
      { do: "type", target: { label: "Card" }, value: "24242" },
      { do: "type", value: 42 },
      { expect: "value", target: { label: "Card" }, equals: "4242 4242" },
      { do: "type", target: { label: "Mail" }, value: "+a@b.test" },
      { expect: "value", target: { label: "Mail" }, equals: "ann+a@b.test" },
      { do: "type", target: { label: "Note" }, value: "Hi" },
      { expect: "text", target: { label: "Note" }, equals: "xHi" },
      said("H i"),
    ],
    faults: [["onkeyup", "onchange", /it is "42424242"/]],
  },

  touch: {
    html: `${SAY}<button ontouchstart="say('touch')" onclick="say('tap', matchMedia('(pointer: coarse)').matches)">Go</button>
      <div id="it" style="height:200px;touch-action:none" onpointerdown="from = event.x"
        onpointerup="say(event.pointerType, Math.round(event.x - from))">Row</div>`,
    before: [{ do: "emulate", touch: true }],
    steps: [
      { do: "tap", target: button("Go") },
      said("touch tap,true"),
      { do: "swipe", target: it, to: "left" },
      { do: "swipe", target: it, at: { x: 10, y: 10 }, to: { x: 70 } },
      said("touch tap,true touch,-200 touch,70"),
    ],
    faults: [["onpointerup", "onmouseup", /it is "touch tap,true"/]],
  },

  accessibility: {
    html: `<html lang="en"><title>Form</title><main><label>Name <input></label><p style="color:#222">Hello</p></main>
      <iframe title="Help" srcdoc="<button>Ask</button>"></iframe>`,
    steps: [{ expect: "accessible", target: { role: "main" } }, { expect: "accessible" }],
    faults: [
      ["<label>Name <input></label>", "Name <input>", /step 2 .*1 fault:\n {2}label \(critical\).*<input>/s],
      ["#222", "#bbb", /color-contrast \(serious\)/],
      [' lang="en"', "", /step 3 .*html-has-lang/s],
      [">Ask<", "><", /step 3 .*button-name/s],
    ],
  },

  "a frame of another site": {
    html: `<div style="height:900px"></div><iframe id="it" src="${PAY}/card" style="margin:40px;padding:9px;height:200px"></iframe>
      <button>Pay</button><script>onmessage = ({ data }) => { document.title = data }</script>`,
    before: [
      {
        do: "stub",
        url: `${PAY}/card`,
        body: `<h1>Card</h1><input aria-label="Number"><div style="height:400px"></div>
          <button onclick="parent.postMessage(document.querySelector('input').value, '*'); this.remove()">Pay</button>`,
      },
    ],
    steps: [
      sees("Card"),
      { do: "fill", target: { label: "Number" }, value: "4242" },
      { expect: "count", target: { ...button("Pay"), within: { css: "iframe" } }, equals: 1 },
      { do: "click", target: { ...button("Pay"), within: { css: "iframe" } } },
      said("4242"),
      { expect: "hidden", target: { ...button("Pay"), within: { css: "iframe" } } },
    ],
    faults: [
      ["margin:40px", "opacity:0", /"Card" is hidden by the page around its frame/],
      [
        "<button>",
        '<i style="position:fixed;inset:0;background:#fff"></i><button>',
        /hidden by the page around its frame/,
      ],
      [
        "<button>",
        '<i id="veil" style="position:fixed;inset:0"></i><button>',
        /its frame .* is covered by <i id="veil">/,
      ],
    ],
  },

  "a hosted checkout": {
    html: `<script src="${PAY}/v3/sdk.js"></script><a href="/redirect?to=${PAY}/checkout%3Famount=1200">Buy</a><script>
      fetch("${PAY}/v1/quote", { method: "PUT", headers: { "x-key": "1" }, body: '{"amount":1200}' })
        .then((reply) => reply.json()).then(({ tax }) => { document.title = sdk + " " + tax })</script>`,
    before: [
      { do: "stub", url: `${PAY}/*/sdk.js`, body: "const sdk = 'ready'" },
      { do: "stub", url: `${PAY}/v1/*`, body: { tax: 19 } },
      {
        do: "stub",
        url: `${PAY}/checkout`,
        body: '<form method="post" action="/done"><button name="card" value="42">Pay</button></form>',
      },
      { do: "stub", url: `${PAY}/done`, status: 303, headers: { Location: "/?paid" } },
    ],
    steps: [
      said("ready 19"),
      { expect: "received", url: `${PAY}/v1/quote`, field: "amount", equals: 1200 },
      { do: "click", target: { role: "link", name: "Buy" } },
      { expect: "received", url: `${PAY}/checkout`, contains: "amount=1200" },
      { do: "click", target: button("Pay") },
      { expect: "url", equals: "/?paid" },
      { expect: "received", url: `${PAY}/done`, equals: "card=42" },
    ],
    faults: [
      ["amount=1200", "amount=12", /it is ".*amount=12"; the stub has had 1 request there/],
      [`to=${PAY}`, "to=https://other.example.test", /tried to leave the app for https:\/\/other.example.test/],
    ],
  },

  "a place, a time zone and a language": {
    html: `${SAY}<script>say(navigator.language, new Date(0).getHours(), (1234.5).toLocaleString());
      navigator.geolocation.getCurrentPosition(({ coords }) => say(coords.latitude), () => say("refused"))</script>`,
    before: [{ do: "emulate", timezone: "Asia/Tokyo", locale: "de-DE", location: { latitude: 35.5, longitude: 139 } }],
    steps: [
      said("de-DE,9,1.234,5 35.5"),
      { do: "emulate", location: false },
      { do: "reload" },
      { expect: "title", contains: "refused" },
    ],
    faults: [["getHours", "getUTCHours", /it is "de-DE,0,/]],
  },

  notifications: {
    html: `<button onclick="Notification.requestPermission().then(() => new Notification('Tea', { body: 'It is ready' }).onclick = () => { document.title = 'Opened' })">Tell me</button>
      <script>document.title = Notification.permission</script>`,
    before: [{ do: "emulate", notifications: "ask" }],
    steps: [
      said("default"),
      { expect: "notification", not: true },
      { do: "click", target: button("Tell me") },
      { expect: "notification", equals: "Tea" },
      { expect: "notification", contains: "ready" },
      { do: "click_notification" },
      said("Opened"),
      { do: "reload" },
      said("granted"),
    ],
    faults: [
      ["Notification.requestPermission()", "Promise.resolve()", /no notification has been shown/],
      ["'Tea'", "'Coffee'", /it is "Coffee\\nIt is ready"/],
    ],
  },

  "a slow network, less motion and several files": {
    html: `${SAY}<p>Loading</p><input type="file" multiple aria-label="Photos" onchange="say([...this.files].map(({ name }) => name))">
      <script>say(matchMedia("(prefers-reduced-motion)").matches); const start = performance.now();
      fetch("/me").then(() => { document.querySelector("p").textContent = performance.now() - start > 140 ? "Slow" : "Fast" })</script>`,
    before: [{ do: "emulate", latency_ms: 150, reduced_motion: true }],
    steps: [
      sees("Slow"),
      { do: "upload", target: { label: "Photos" }, files: [{ fixture: "png" }, { name: "a.txt", content: "" }] },
      said("true image.png,a.txt"),
    ],
    faults: [[" multiple", "", /takes only one file/]],
  },

  "the clock": {
    html: `<p id="left">600</p><p id="note">Saved</p><p id="day"></p><p id="far"></p><script>
      const show = () => { day.textContent = new Date().toISOString().slice(0, 10) };
      show(); setInterval(show, 3_600_000); setTimeout(() => note.remove(), 300_000);
      setInterval(() => { left.textContent -= 60 }, 60_000);
      new Worker(URL.createObjectURL(new Blob(["postMessage(0); setInterval(() => postMessage(new Date().getUTCMonth()), 864e5)"])))
        .onmessage = ({ data }) => { far.textContent = "Month " + data }</script>`,
    before: [{ do: "clock", set: "2031-01-15T12:00:00Z" }],
    steps: [
      sees("2031-01-15"),
      sees("Month 0"),
      { do: "clock", advance_ms: 180_000 },
      { expect: "text", target: { css: "#left" }, equals: "420" },
      sees("Saved"),
      { do: "clock", advance_ms: 30 * 86_400_000 },
      { expect: "hidden", target: { text: "Saved" } },
      sees("2031-02-14"),
      sees("Month 1"),
      { do: "request", path: "/time" },
      { expect: "response", contains: "2031-02-14T12:0" },
      { do: "run", command: "date -u +%F" },
      { expect: "output", equals: "2031-02-14" },
    ],
    faults: [["300_000", "100_000", /"Saved" to be visible\): nothing matches/]],
  },
};

/** `page` serves some HTML and gives its path. */
export function stepsOfScene(
  { html, before = [], steps }: Scene,
  page: (html: string) => string,
  fault?: Scene["faults"][number],
) {
  const [right = "", wrong = ""] = fault ?? [];
  if (!html.includes(right)) throw new Error(`the page has no ${right}`);
  return [...before, { do: "goto", path: page(html.replace(right, () => wrong)) }, ...steps];
}
