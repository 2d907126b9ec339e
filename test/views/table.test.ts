import { expect, test } from "vitest";
import { table } from "../../src/views/terminal.ts";

test("columns line up after wide characters, emoji and accents that take no room", () => {
  const names = ["登录", "👩‍👩‍👧", "cafe\u0301", "chat…"];
  expect(table(names.map((name) => [name, "1/2"]))).toEqual([
    "登录   1/2",
    "👩‍👩‍👧     1/2",
    "cafe\u0301   1/2",
    "chat…  1/2",
  ]);
});
