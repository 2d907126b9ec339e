import { expect, test } from "vitest";
import { SOON } from "./environment.ts";
import { failsAt, passes, sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
const count = (equals: number, target: object) => ({ expect: "count", target, equals, ...SOON });
const visible = (target: object) => ({ expect: "visible", target, ...SOON });
const ROWS =
  "<ul><li><span>Milk</span><button>Delete</button></li><li><span>Eggs</span><button>Delete</button></li></ul>";

test("names and text match whole, whatever their case and spacing", async () => {
  const html = `<style>.add::before{content:"\\f067"}</style><button class="add"> Add</button>
    <button style="text-transform:uppercase">Send&nbsp;\n now</button><p>11 items</p><p>"Quoted" (really)</p>
    <div><div><span>Deep</span></div></div><input value="Typed"><textarea>Typed</textarea><input type="submit" value="Go">`;
  await passes(
    environment.onOpenTab(
      html,
      count(1, { role: "button", name: "add" }),
      count(1, { role: "button", name: "Send now" }),
      count(0, { role: "button", name: "Send" }),
      count(1, { role: "button", name: "Send", exact: false }),
      count(0, { text: "1 items" }),
      count(1, { text: "1 items", exact: false }),
      count(1, { text: '"quoted"  (really)' }),
      count(0, { text: "Typed" }),
      { expect: "style", target: { text: "Deep" }, name: "display", equals: "inline" },
      visible({ text: "Go" }),
    ),
  );
});

test("every kind of target finds its element", async () => {
  const html = `<label for="a">Name</label><input id="a"><label>Size <select><option>S<option>M</select></label>
    <i id="l">Town</i><input aria-labelledby="l"><input aria-label="Age" type="number"><input placeholder="Find…" type="search">
    <div contenteditable aria-label="Body"></div><button title="Close">×</button><a href="/"><img alt="Logo" src="data:,"></a>
    <div role="alert">Saved</div><b data-testid="bold" class="x">B</b><fieldset><legend>Plan</legend><input type="radio"></fieldset>`;
  const targets = [
    ...["Name", "Size", "Town", "Age"].map((label) => ({ label })),
    ...Object.entries({ textbox: "Body", combobox: "Size", spinbutton: "Age", searchbox: "Find…", option: "M" }).map(
      ([role, name]) => ({ role, name }),
    ),
    ...Object.entries({ button: "Close", link: "Logo", img: "Logo", alert: "Saved", group: "Plan" }).map(
      ([role, name]) => ({ role, name }),
    ),
    { placeholder: "find…" },
    { testid: "bold" },
    { css: "b.x" },
  ];
  await passes(environment.onOpenTab(html, ...targets.map((target) => count(1, target))));
});

test("within, has and nth narrow a target", async () => {
  const eggs = { role: "listitem", has: { text: "Eggs" } };
  await passes(
    environment.onOpenTab(
      ROWS,
      visible({ role: "button", within: eggs }),
      visible({ text: "Milk", within: { role: "listitem", nth: 0 } }),
      { expect: "text", target: { css: "span", nth: -1 }, equals: "Eggs" },
      count(2, { role: "button", within: { role: "listitem" } }),
      { expect: "hidden", target: { text: "Milk", within: eggs } },
      { expect: "hidden", target: { text: "Milk", within: { role: "dialog" } } },
    ),
  );
  await failsAt(2, /no nth 2: only 2 match/, environment.onOpenTab(ROWS, visible({ role: "button", nth: 2 })));
});

test("several matches fail and are listed, but unrendered ones are not counted", async () => {
  const { message } = await failsAt(2, /2 elements match/, environment.onOpenTab(ROWS, visible({ text: "Delete" })));
  expect(message).toContain('1: button "Delete" <button> in <li>');
  await failsAt(
    2,
    /for "within", 2 elements/,
    environment.onOpenTab(ROWS, visible({ text: "Milk", within: { role: "listitem" } })),
  );
  await passes(
    environment.onOpenTab(
      '<b hidden>Hi</b><b style="visibility:hidden">Hi</b><b>Hi</b>',
      visible({ text: "Hi" }),
      count(1, { css: "b" }),
    ),
  );
});

test("hidden needs every match to be hidden", async () => {
  const html = '<p style="opacity:0">Hi</p><p>Hi</p>';
  await failsAt(
    2,
    /a person can see/,
    environment.onOpenTab(html, { expect: "hidden", target: { text: "Hi" }, ...SOON }),
  );
});

test("a miss names the nearest matches", async () => {
  const html = "<a href=/>Send message</a><button>Sent</button><p>Saved two files</p><p hidden>Gone</p>";
  await failsAt(
    2,
    /Nearest:\n {2}link "Send message".*\n {2}button "Sent"/,
    environment.onOpenTab(html, visible({ role: "button", name: "Send message" })),
  );
  await failsAt(
    2,
    /Nearest:\n {2}paragraph "Saved two files"/,
    environment.onOpenTab(html, visible({ text: "Saved 2 files" })),
  );
  await failsAt(2, /has that text, but is not rendered/, environment.onOpenTab(html, visible({ text: "Gone" })));
});

test("a selector that is not valid fails, even under hidden", async () => {
  await failsAt(
    2,
    /not a valid selector/,
    environment.onOpenTab("", { expect: "hidden", target: { css: "p:::x" }, ...SOON }),
  );
});

test("targets and actions reach into shadow roots and frames", async () => {
  const form = `<label for="n">Name</label><input id="n"><button onclick="this.nextSibling.textContent = 'Hi ' + this.previousSibling.value"><slot>Greet</slot></button><p></p>`;
  const html = `<div id="host"><template shadowrootmode="open">${form}</template>Greet</div>
    <iframe title="Preview" style="margin:900px 0 0 99px;scale:.8" src="${environment.page(`<div style="height:400px"></div>${form}`)}"></iframe>`;
  const greet = (value: string, within: object) => [
    { do: "fill", target: { label: "Name", within }, value },
    { expect: "focused", target: { label: "Name", within } },
    { do: "click", target: { role: "button", name: "Greet", within } },
    { expect: "visible", target: { text: `Hi ${value}` } },
  ];
  await passes(
    environment.onOpenTab(
      html,
      ...greet("Ann", { css: "#host" }),
      ...greet("Bob", { css: "iframe" }),
      count(2, { role: "textbox" }),
    ),
  );
});
