import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { excerptSpec } from "../../src/project/excerpt.ts";
import { readGuidance, readSpec } from "../../src/project/spec.ts";
import { scratch } from "../support/scratch.ts";

const filler = (count: number) =>
  Array.from(
    { length: count },
    (_, n) => `## Area ${n}\n${"The user can see the page and use it. ".repeat(12)}\n`,
  ).join("\n");
const spec = (text: string) => ({ file: "spec.md", text });

test("the specification and the guidance are found under either name, however they were saved", () => {
  const windows = Buffer.from("\uFEFF聊天\r\napp", "utf16le");
  expect(readSpec(scratch({ "app_spec.txt": windows }))).toEqual({ file: "app_spec.txt", text: "聊天\napp" });
  expect(readSpec(scratch({ "app_spec.txt": "a", "spec.md": "b" }))?.text).toBe("b");
  expect(readGuidance(scratch({ "CLAUDE.md": "a" }))?.file).toBe("CLAUDE.md");
  expect(readGuidance(scratch({ "CLAUDE.md": "a", "AGENTS.md": "b" }))?.file).toBe("AGENTS.md");
  expect(readSpec(scratch())).toBeUndefined();
  expect(() => readSpec(scratch({ "spec.md": "x".repeat(2e6 + 1) }))).toThrow("spec.md is over the limit of 2 MB");
});

describe("an excerpt", () => {
  const text = `# Request\nBuild a chat app.\n\n## Must\nNo cookies.\n\n# Specification\n${filler(30)}
## Pinning\nPinned messages stay on top.\n\n## 搜索\n用户可以按关键词搜索历史消息。\n\n${filler(30)}`;

  test("is the whole text if that fits", () => {
    expect(excerptSpec(spec(text), "pin", 1e6)).toBe(text);
  });

  test("has the user's words first, then what bears on the query, then where the rest is", () => {
    const excerpt = excerptSpec(spec(text), "The user can pin a message", 3000);
    expect(excerpt).toMatch(/Build a chat app.*No cookies.*Pinned messages stay on top.*The rest of spec\.md/s);
    const [, line, title] = /\n(\d+): Specification > (Area \d+)/.exec(excerpt) ?? [];
    expect(text.split("\n")[Number(line) - 1]).toBe(`## ${title}`);
  });

  test("finds Chinese by its words", () => {
    const excerpt = excerptSpec(spec(text), "支持关键词查找", 2000);
    expect(excerpt).toContain("用户可以按关键词搜索历史消息");
    expect(excerpt).not.toContain("stay on top");
  });

  test("follows the tags of an app_spec.txt", () => {
    const tagged = `<project>\n${filler(20).replace(/## Area (\d+)/g, "  <area_$1>")}\n  <export>\nAs PDF.\n  </export>\n</project>`;
    expect(excerptSpec({ file: "app_spec.txt", text: tagged }, "exporting", 2000)).toMatch(
      /project > export\]\n.*\nAs PDF/,
    );
  });

  test("reaches into a text that is one long line", () => {
    const line = `${"Nothing much here. ".repeat(3000)}Invoices are numbered. ${"Nothing much here. ".repeat(3000)}`;
    expect(excerptSpec(spec(line), "invoice", 2000)).toContain("Invoices are numbered.");
  });

  test("quotes a long line as it stands", () => {
    const words = "Invoices are numbered. ".repeat(30);
    expect(excerptSpec(spec(`${filler(20)}\n## Billing\n${words}\n`), "invoice", 3000)).toContain(words.trim());
  });

  test("never exceeds its budget", () => {
    const lines = fc.array(
      fc.oneof(fc.string({ unit: "grapheme", size: "medium" }), fc.constantFrom("# 标题 a", "```", "")),
      { size: "medium" },
    );
    fc.assert(
      fc.property(lines, fc.string(), fc.nat(3000), (parts, query, budget) => {
        expect(Buffer.byteLength(excerptSpec(spec(parts.join("\n")), query, budget))).toBeLessThanOrEqual(budget);
      }),
      { seed: 6, numRuns: 100 },
    );
  });
});
