import assert from "node:assert/strict";
import { test } from "node:test";
import { cleanName, cleanStatus, cleanTitle } from "../server/rules.js";

test("a title is tidied", () => {
  assert.equal(cleanTitle("  Order   more QA laptops "), "Order more QA laptops");
});

test("a title has a length limit", () => {
  assert.equal(cleanTitle("x".repeat(80)).length, 80);
  assert.throws(() => cleanTitle("x".repeat(81)), /at most 80/);
});

test("a name may have accents but no markup", () => {
  assert.equal(cleanName("Zoë O'Neil"), "Zoë O'Neil");
  assert.throws(() => cleanName("<b>Sam</b>"), /not allowed/);
});

test("a status must be a column", () => {
  assert.equal(cleanStatus("doing"), "doing");
  assert.throws(() => cleanStatus("someday"), /No such column/);
});
