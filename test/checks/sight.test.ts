import { describe, test } from "vitest";
import { SOON } from "./environment.ts";
import { failsAt, passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
const WORDS = "Order placed today";
const p = (style = "") => `<p data-testid="it" style="${style}">${WORDS}</p>`;
const inside = (style: string, content = p()) => `<div style="${style}">${content}</div>`;
const overlay = (style: string) => `${p()}<div style="position:fixed;inset:0;${style}"></div>`;
const css = (rules: string, content = p()) => `<style>${rules}</style>${content}`;
const frame = (content: string, style = "") => `<iframe style="${style}" srcdoc='${content}'></iframe>`;
const shadow = (content: string, light = "") =>
  `<div><template shadowrootmode="open">${content}</template>${light}</div>`;
const image = (color: string) =>
  `url(data:image/svg+xml,${encodeURIComponent(`<svg xmlns="http://www.w3.org/2000/svg" style="background:${color}"/>`)})`;
const NOISE = `<script>const context = document.querySelector("canvas").getContext("2d"); let hue = 0;
  (function draw() { for (let x = 0; x < 300; x++) { context.fillStyle = "hsl(" + (hue += 47) + " 90% 80%)"; context.fillRect(x, 0, 1, 150); }
  hue += 13; requestAnimationFrame(draw); })()</script>`;

const HIDDEN = {
  "display none": p("display:none"),
  "visibility hidden": p("visibility:hidden"),
  "opacity 0": p("opacity:0"),
  "two faint ancestors": inside("opacity:.2", inside("opacity:.2")),
  "filter opacity": p("filter:opacity(0)"),
  blurred: p("filter:blur(8px)"),
  "transparent colour": p("color:transparent"),
  "transparent fill": p("-webkit-text-fill-color:transparent"),
  "white on white": p("color:#fff"),
  "nearly white on white": p("color:#f8f8f8"),
  "dark on its own dark box": p("color:#222;background:#202020"),
  "oklch on the same": inside("background:oklch(.6 .2 250);color:oklch(.6 .2 250)"),
  "the colour of an image": inside(`background:${image("navy")};color:navy`),
  "the colour of a sibling behind it": `<div style="position:absolute;inset:0;background:#000;z-index:-1"></div>${p()}`,
  "white in a dark scheme's white box": css(":root{color-scheme:dark}", inside("background:#fff")),
  "blended away": inside("background:#fff", p("mix-blend-mode:screen")),
  "a parent of no height": inside("height:0;overflow:hidden"),
  "a sliver": inside("height:3px;overflow:hidden", p("margin:0")),
  "below an overflow that does not scroll": inside("height:50px;overflow:hidden", p("margin-top:300px")),
  "below a page that does not scroll": css("body{overflow:hidden}", p("margin-top:2000px")),
  "clip-path": p("clip-path:inset(100%)"),
  clip: p("position:absolute;clip:rect(0,0,0,0)"),
  masked: p("mask-image:linear-gradient(transparent,transparent)"),
  "for screen readers": p("position:absolute;width:1px;height:1px;overflow:hidden;white-space:nowrap"),
  "left of the page": p("position:absolute;left:-9999px"),
  "fixed below the window": p("position:fixed;top:110vh"),
  indented: p("text-indent:-9999px"),
  "scaled to nothing": p("transform:scale(0)"),
  "scaled down": p("transform:scale(.1)"),
  "font size 0": p("font-size:0"),
  "font size 2px": p("font-size:2px"),
  "turned away": p("transform:rotateY(180deg);backface-visibility:hidden"),
  covered: overlay("background:#fff"),
  "covered, all but": overlay("background:rgba(255,255,255,.97)"),
  "covered by what takes no pointer": overlay("background:#fff;pointer-events:none"),
  "covered by what is inert": `${p()}<div inert style="position:fixed;inset:0;background:#fff"></div>`,
  "covered by frosted glass": overlay("backdrop-filter:blur(20px)"),
  "covered by its own ::after": css(
    'p{position:relative}p::after{content:"";position:absolute;inset:0;background:#fff}',
  ),
  "covered by a shadow": `${p()}<div style="position:fixed;right:0;bottom:0;box-shadow:0 0 0 9999px #fff"></div>`,
  "covered from a shadow root": p() + shadow('<div style="position:fixed;inset:0;background:#fff"></div>'),
  "covered by a moving canvas": `${p()}<canvas style="position:fixed;left:0;top:0"></canvas>${NOISE}`,
  "mostly covered": `${p()}<div style="position:fixed;inset:0 0 0 30px;background:#fff"></div>`,
  "behind its parent": inside("background:#fff", p("position:relative;z-index:-1")),
  "in closed details": `<details><summary>More</summary>${p()}</details>`,
  "content-visibility hidden": inside("content-visibility:hidden"),
  "in a transparent frame": frame(p(), "opacity:0"),
  "in a covered frame": `${frame(p())}<div style="position:fixed;inset:0;background:#fff"></div>`,
  "slotted into its own colour": shadow('<div style="background:#000"><slot></slot></div>', p()),
  "white SVG text": `<svg><text data-testid="it" y="20" fill="#fff">${WORDS}</text></svg>`,
  "though the page patches the DOM": `${p("opacity:0")}<script>getComputedStyle = () => ({ opacity: "1" })</script>`,
};

const VISIBLE = {
  plain: p(),
  "pale grey": p("color:#d9d9d9"),
  "half transparent": p("opacity:.4"),
  "small print": p("font-size:9px"),
  "in a dark scheme": css(":root{color-scheme:dark}"),
  "far down the page": p("margin-top:5000px"),
  "far down, with smooth scrolling": css("html{scroll-behavior:smooth}", p("margin-top:5000px")),
  "far to the right": p("margin-left:4000px;width:300px"),
  "in panes that scroll": inside(
    "height:200px;overflow:auto;margin-top:1500px",
    inside("margin-top:900px;height:80px;overflow:auto", p("margin-top:700px")),
  ),
  "in a reversed column": inside(
    "height:99px;overflow:auto;display:flex;flex-direction:column-reverse",
    `<div style="flex:none;height:900px"></div>${p()}`,
  ),
  "under a sticky bar until scrolled": `${p("margin:690px 0 900px")}<div style="position:fixed;inset:auto 0 0;height:99px;background:#333"></div>`,
  "revealed by scrolling": `${p("margin-top:3000px;opacity:0;transition:opacity .1s")}<script>const p = document.querySelector("p");
    new IntersectionObserver(([entry]) => { if (entry.isIntersecting) p.style.opacity = 1 }).observe(p)</script>`,
  "skipped until near": inside("margin-top:4000px;content-visibility:auto"),
  "escaping an overflow": inside("height:0;overflow:hidden", p("position:fixed;top:9px")),
  "ending in an ellipsis": p("width:70px;overflow:hidden;text-overflow:ellipsis;white-space:nowrap"),
  "wrapped and clamped": p("width:50px;height:20px;overflow:hidden"),
  "fading in": css("@keyframes in{from{opacity:0}}p{animation:in .3s}"),
  "always moving": css("@keyframes go{to{translate:200px}}p{animation:go .5s infinite alternate}"),
  "gradient text": p("background:linear-gradient(90deg,red,blue);background-clip:text;color:transparent"),
  "shimmering text": css(
    "@keyframes s{to{background-position:200px}}",
    inside(
      "background:linear-gradient(90deg,red,blue) 0/200px;background-clip:text;color:transparent;animation:s .4s infinite",
    ),
  ),
  "white with a shadow": p("color:#fff;text-shadow:0 0 2px #000,0 1px 1px #000"),
  outlined: p("color:#fff;font-size:40px;-webkit-text-stroke:1px #000"),
  "on a gradient": inside("background:linear-gradient(90deg,navy,purple);color:#fff"),
  "on an image": inside(`background:${image("navy")};color:#fff`),
  "on a moving canvas": `<canvas style="position:fixed;left:0;top:0;z-index:-1"></canvas>${p()}${NOISE}`,
  "on its own ::before": css(
    'p{position:relative;color:#fff}p::before{content:"";position:absolute;inset:0;background:#000;z-index:-1}',
  ),
  rotated: p("width:140px;margin:99px;rotate:40deg"),
  "under a clear overlay": overlay(""),
  "under a dimming overlay": overlay("background:rgba(0,0,0,.5)"),
  "behind a modal dialog": `${p()}<dialog>Hi</dialog><script>document.querySelector("dialog").showModal()</script>`,
  "in a modal dialog": `${inside("overflow:hidden;height:0;transform:scale(1)", `<dialog>${p()}</dialog>`)}<script>document.querySelector("dialog").showModal()</script>`,
  "taking no pointer": p("pointer-events:none"),
  "with no box of its own": p("display:contents"),
  "visible in a hidden parent": inside("visibility:hidden", p("visibility:visible")),
  "in several pieces": '<p data-testid="it"><b>Order</b>&nbsp;pla<i>ced</i>\n today</p>',
  "SVG text": `<svg><text data-testid="it" y="20">${WORDS}</text></svg>`,
  "in a shadow root": shadow(p()),
  slotted: shadow('<div style="background:#000;color:#fff"><slot></slot></div>', p()),
  "far down a frame": frame(p("margin-top:900px"), "margin-top:1500px;border:9px solid;padding:9px"),
  "under a strict content policy": `<meta http-equiv="Content-Security-Policy" content="default-src 'none'"><svg><text data-testid="it" y="20">${WORDS}</text></svg>`,
};

describe.concurrent("text", () => {
  test.each(Object.entries(HIDDEN))("is hidden: %s", async (_, html) => {
    const steps = [
      { expect: "hidden", target: { text: WORDS }, ...SOON },
      { expect: "hidden", target: { testid: "it" }, ...SOON },
      { expect: "text", target: { testid: "it" }, contains: "placed", ...SOON },
    ];
    await failsAt(4, /not rendered|is ""; "Order placed today" is /, environment.onOpenTab(html, ...steps));
  });

  test.each(Object.entries(VISIBLE))("is visible: %s", async (_, html) => {
    const steps = [
      { expect: "visible", target: { text: WORDS } },
      { expect: "visible", target: { testid: "it" } },
      { expect: "text", target: { testid: "it" }, equals: WORDS },
    ];
    await passes(environment.onOpenTab(html, ...steps));
  });
});

test("a failure says why the text cannot be seen", async () => {
  const visible = { expect: "visible", target: { text: WORDS }, ...SOON };
  await failsAt(2, /is covered by <div>/, environment.onOpenTab(HIDDEN.covered, visible));
  await failsAt(2, /lost against its background/, environment.onOpenTab(HIDDEN["white on white"], visible));
});

test("the text of a container is only the part that shows, however long it is", async () => {
  const rows = Array.from(
    { length: 300 },
    (_, row) => `<li style="${row === 200 ? "color:#fff" : ""}">Row ${row};</li>`,
  );
  const list = { role: "list" };
  await passes(
    environment.onOpenTab(
      `<h1>Save<span style="opacity:0"> draft</span></h1><ul>${rows.join("")}</ul>`,
      { expect: "text", target: { role: "heading" }, equals: "Save" },
      { expect: "text", target: list, contains: "Row 250; Row 251;" },
      { expect: "text", target: list, contains: "Row 200;", not: true },
      { expect: "hidden", target: { text: "Save draft" } },
      { expect: "visible", target: { text: "Save", exact: false } },
    ),
  );
});

test("things without text are seen if they draw something", async () => {
  const html = `<div id="swatch" style="height:20px;background:#fafafa"></div><div id="empty" style="height:20px"></div>
    <input id="bare" style="border:0"><hr id="rule"><svg id="icon" width="20" height="20"><circle r="9" cx="9" cy="9"/></svg>
    <button id="menu" style="all:unset"><svg width="20" height="20"><rect width="20" height="9"/></svg><span style="font-size:0">Menu</span></button>
    <svg id="white" width="20" height="20"><circle r="9" fill="#fff"/></svg><input id="clear" style="opacity:0">`;
  const seen = ["swatch", "bare", "rule", "icon", "menu"].map((id) => ({
    expect: "visible",
    target: { css: `#${id}` },
  }));
  const unseen = ["empty", "white", "clear"].map((id) => ({ expect: "hidden", target: { css: `#${id}` } }));
  await passes(environment.onOpenTab(html, ...seen, ...unseen));
});

test("looking leaves the page's styles as they were", async () => {
  const style = "background:var(--b,linear-gradient(red,blue)) text;color:#0000";
  await passes(
    environment.onOpenTab(
      `${p(style)}<h1 style="width:0">.</h1>`,
      { expect: "style", target: { testid: "it" }, name: "background-image", save: "before" },
      { expect: "visible", target: { text: WORDS } },
      { expect: "style", target: { testid: "it" }, name: "background-image", equals: "{{before}}" },
    ),
  );
});
