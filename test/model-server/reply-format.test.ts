import fc from "fast-check";
import { expect, test } from "vitest";
import { parseReply } from "../../src/model-server/reply-format.ts";

test("takes text, JSON over several lines, and fields with no escaping", () => {
  const reply = `I will edit.
@@call edit_file {
  "path": "a.js" }
@@text old_text
  say("a\\n");

@@text new_text
@@ -1,2 +1,2 @@
\\@@version

@@call write_file {"path": "b.js"}
@@text content
one

two


@@call submit
`;
  expect(parseReply(reply)).toEqual({
    text: "I will edit.",
    calls: [
      {
        name: "edit_file",
        input: { path: "a.js", old_text: '  say("a\\n");', new_text: "@@ -1,2 +1,2 @@\n@@version" },
      },
      { name: "write_file", input: { path: "b.js", content: "one\n\ntwo\n" } },
      { name: "submit", input: {} },
    ],
  });
  expect(parseReply(reply.replaceAll("\n", "\r\n"))).toEqual(parseReply(reply));
});

test("any file comes through whole once its @@ lines are escaped", () => {
  const line = fc.string({ unit: fc.constantFrom("@@", "\\", "call", "text ", " ", "x", '"', "é") });
  const property = fc.property(fc.array(line), (lines) => {
    const content = `${[...lines, "end"].join("\n")}\n`;
    const { calls } = parseReply(`@@call write_file\n@@text content\n${content.replace(/^(?=\\*@@)/gm, "\\")}`);
    expect(calls).toEqual([{ name: "write_file", input: { content } }]);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [" \n", "the reply is empty"],
  ["@@call", "needs a tool's name"],
  ["Hi\n@@call bash ls", "line 2 of the reply: expected a JSON object after bash, but found: ls"],
  ['@@call bash {"command": "ls"}\nThen I will…', "not valid JSON"],
  ["@@text content\nx", "must follow a @@call"],
  ["@@call bash\n@@text command ls", "its value starts on the next line"],
  ["@@call bash\n@@end", "@@end is neither"],
])("explains %j", (reply, message) => {
  expect(() => parseReply(reply)).toThrow(message);
});
