import { afterAll, beforeAll, expect, test } from "vitest";
import { closeToolboxes, openToolbox, refusal, type TestToolbox } from "./fixture.ts";

let tools: TestToolbox;
beforeAll(async () => {
  tools = await openToolbox();
});
afterAll(closeToolboxes);

async function symbols(path: string, content: string) {
  await tools.use("write_file", { path, content });
  return tools.use("symbols", { path });
}

test("TypeScript: what is in a comment or a string is no definition", async () => {
  const source = `// function inComment() {}
export const TEXT = "class InString {}";
export interface Item { price: number }
export class Cart<T> extends Base {
  items: T[] = [];
  async total(
    tax: number,
  ): Promise<number> {
    const local = <number>tax;
    return local;
  }
}
export const add = (a: number) => {
  return a;
};
enum Colour { Red }
`;
  expect((await symbols("cart.ts", source)).text.split("\n")).toEqual([
    '2 export const TEXT = "class InString {}"',
    "3 export interface Item",
    "4-12 export class Cart<T> extends Base",
    "  5 items: T[]",
    "  6-11 async total( tax: number, ): Promise<number>",
    "13-15 export const add = (a: number)",
    "16 enum Colour",
  ]);
});

test("JavaScript: components, routes and CommonJS exports", async () => {
  const source = `export default function App() {
  const save = () => {};
  return <p onClick={() => save()}>it's</p>;
}
app.get("/notes", async (request, response) => {
  const rows = [];
});
module.exports = { stop() {} };
exports.start = function (port) {};
`;
  expect((await symbols("app.jsx", source)).text.split("\n")).toEqual([
    "1-4 export default function App()",
    "  2 const save = ()",
    '5-7 app.get("/notes", async (request, response)',
    "8 stop()",
    "9 exports.start = function (port)",
  ]);
});

test("Python: decorators belong to their function", async () => {
  const source = `LIMIT = 3

class Store(Base):
    """def in_docstring(): pass"""
    name: str = "x"

    @route("/a")
    async def load(self, key) -> int:
        local = 1
        return local

def main(): pass
`;
  expect((await symbols("store.py", source)).text.split("\n")).toEqual([
    "1 LIMIT = 3",
    "3-10 class Store(Base)",
    '  5 name: str = "x"',
    '  7-10 @route("/a") async def load(self, key) -> int',
    "12 def main()",
  ]);
});

test("a syntax error does not hide what follows it", async () => {
  expect((await symbols("broken.js", "let a = ;\nfunction after() {}\n")).text).toContain("2 function after()");
});

test("where there is no outline, the model is told what to use", async () => {
  expect(await symbols("main.go", "package main")).toMatchObject(refusal("Use search or read_file"));
  expect((await symbols("empty.js", "")).text).toContain("defines nothing");
});
