// Checks whose verdicts hang on a detail, and must be the same in lha and in the export. Those named `wrong…` must fail.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

const it = { css: "#it" };
const said = (equals: string) => ({ expect: "title", equals });
const click = (text: string) => ({ do: "click", target: { text } });
const red = (x: number, y: number) => ({ expect: "pixel", target: it, at: { x, y }, equals: "red" });
const AT_ONCE = { timeout_ms: 0 };
const CORNERS = `<script>const pen = Object.assign(it.getContext("2d"), { fillStyle: "red" });
  pen.fillRect(0, 0, 40, 40); pen.fillRect(it.width - 40, it.height - 40, 40, 40)</script>`;

/** `page` serves some HTML and gives its path. */
export async function edges(page: (html: string) => string) {
  const server = createServer((_, response) => response.setHeader("access-control-allow-origin", "*").end("real"));
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const other = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const visit = (html: string) => ({ do: "goto", path: page(html) });
  const asking = visit(`<button onclick="fetch('${other}/api/a?to=ann%40example.test').then((reply) => reply.text())
    .catch(() => 'failed').then((text) => { document.title = text })">Ask</button>`);
  return {
    wrongRequest: [
      ...[asking, click("Ask"), said("real")],
      { expect: "received", url: `${other}/*`, contains: "ann@example.test", not: true, ...AT_ONCE },
    ],
    wrongFrame: [
      visit('<main id="it"><iframe title="Help" srcdoc="<button></button>"></iframe></main>'),
      { expect: "accessible", target: it, ...AT_ONCE },
    ],
    wrongDownload: [{ expect: "download", contains: "secret", not: true, ...AT_ONCE }],
    reach: [
      ...[{ do: "stub", url: "*/api/*", body: "fake" }, asking, click("Ask"), said("real")],
      ...[{ do: "stub", url: `${other}/api/*`, body: "fake" }, click("Ask"), said("fake")],
      ...[{ do: "emulate", offline: true }, click("Ask"), said("failed")],
    ],
    replies: [
      { do: "stub", url: `${other}/a.css`, body: "p { color: red }" },
      { do: "stub", url: `${other}/list`, headers: { "x-total": "7" } },
      { do: "stub", url: `${other}/pay`, status: 307, headers: { location: "/login" } },
      visit(`<link rel="stylesheet" href="${other}/a.css"><p id="it">Text</p>
        <form method="post" action="${other}/pay"><button name="ann">Pay</button></form><script>
        fetch("${other}/list", { credentials: "include" }).then(({ headers }) => { document.title = headers.get("x-total") })</script>`),
      said("7"),
      { expect: "style", target: it, name: "color", equals: "red" },
      click("Pay"),
      { expect: "visible", target: { text: "ann" } },
    ],
    query: [
      { do: "stub", path: "/chat?a=1", body: "one" },
      { do: "stub", path: "/chat", body: "any" },
      {
        do: "run",
        command: `node -e 'fetch(process.env.STUB_URL + "/chat?a=1").then((reply) => reply.text()).then(console.log)'`,
      },
      { expect: "output", equals: "one" },
    ],
    scrolled: [
      visit(`<header style="position:sticky;top:0;height:100px;background:blue"></header><div style="height:600px"></div>
        <div style="overflow:auto;width:300px;height:200px"><canvas id="it" width="900" height="900"
        onpointerdown="document.title = event.offsetY"></canvas></div><div style="height:2000px"></div>${CORNERS}`),
      { do: "scroll", to: 700 },
      red(10, 10),
      red(880, 880),
      { do: "drag", target: it, at: { x: 10, y: 300 }, to: { x: 20 } },
      said("300"),
    ],
    keys: [
      visit(`<p draggable="true" ondragstart="event.dataTransfer.setData('text', 'Card')" ondragend="document.title += 'end'">Card</p>
        <div id="it" style="height:99px" ondragover="event.preventDefault()" ondrop="document.title = 'drop'"></div>
        <script>onkeydown = ({ key, shiftKey }) => { document.title = key + " " + shiftKey }</script>`),
      { do: "mouse_down", target: { text: "Card" } },
      { do: "mouse_move", target: it },
      { do: "press", key: "Escape" },
      { do: "mouse_up" },
      said("end"),
      { do: "mouse_down", target: it, modifiers: ["Shift"] },
      { do: "press", key: "ArrowUp" },
      said("ArrowUp true"),
    ],
  };
}
