import { expect, test } from "vitest";
import { Explorer } from "../../src/checks/explore.ts";
import { checkOf, SOON } from "./environment.ts";
import { sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();

test("the page, its saved values and its complaints carry over between calls", async () => {
  const explorer = new Explorer(() => ({
    ...environment,
    flows: new Map([["setup", checkOf([{ do: "goto", path: "http:x:" }]).steps]]),
  }));
  const run = (...steps: unknown[]) => explorer.run(checkOf(steps).steps, {});
  expect((await explorer.run([], {})).text).toContain('heading "Home"');

  const path =
    environment.page(`<title>Shop</title><main><label>Name <input></label><ul><li>Milk <button onclick="console.error('No stock'); broken()">Buy</button></ul>
    <select aria-label="Size"><option>S<option>M</select><p hidden>Secret</p></main>`);
  await run({ do: "goto", path }, { expect: "title", save: "shop" });
  expect(await run({ do: "fill", target: { label: "Name" }, value: "{{shop}}" })).toEqual({
    ok: true,
    images: [],
    text: `1 step done.
The page:
  ${path} "Shop"
  main
    text "Name"
    textbox "Name" value="Shop" focused
    list
      listitem
        text "Milk"
        button "Buy"
    combobox "Size" value="S" options="S","M"`,
  });

  const thrown = await run({ do: "click", target: { text: "Buy" } });
  expect(thrown).toMatchObject({ ok: false, text: expect.stringMatching(/broken is not defined[\s\S]*No stock/) });
  expect((await run({ expect: "visible", target: { text: "Bread" }, ...SOON })).text).toMatch(
    /^Failed at step 1.*nothing matches/,
  );
  expect((await run({ do: "request", path: "/fail" })).text).toContain("500 Server error");
  const looked = await explorer.run([], { screenshot: true });
  expect([looked.ok, looked.images.length, looked.text.includes("No stock")]).toEqual([true, 1, false]);
  await explorer.close();
});
