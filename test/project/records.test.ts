import { expect, test } from "vitest";
import { formatJson } from "../../src/platform/json.ts";
import { notesChanges, readNotes } from "../../src/project/notes.ts";
import { makeRecord, readRecords } from "../../src/project/records.ts";
import { scratch } from "../support/scratch.ts";
import { history } from "./fixtures.ts";

const [record] = history([{ outcome: "passed" }]);
const stored = (files: Record<string, string>) =>
  readRecords(
    scratch(Object.fromEntries(Object.entries(files).map(([name, text]) => [`.lha/sessions/${name}`, text]))),
  );

test("records are ordered by seq, then by time, whatever their names and clocks", () => {
  const records = stored({
    "a.json": formatJson({ ...record, id: "a", seq: 10, ended: "2020" }),
    "b.json": formatJson({ ...record, id: "b", seq: 2, ended: "2026" }),
    "c.json": `\uFEFF${formatJson({ ...record, id: "c", seq: 2, ended: "2025" })}`,
    ".DS_Store": "\0",
    "a.json.orig": "<<<<<<< HEAD",
  });
  expect(records.map(({ id }) => id)).toEqual(["c", "b", "a"]);
});

test("a record that cannot be read is refused, since its spend would be lost", () => {
  expect(() => stored({ "a.json": '{\n"id": ' })).toThrow(".lha/sessions/a.json:2:7: not valid JSON");
  expect(() => stored({ "a.json": "" })).toThrow(".lha/sessions/a.json:1:1: the file is empty");
  expect(() => stored({ "a.json": formatJson({ ...record, cost_usd: -1 }) })).toThrow(/a\.json:\d+:3: cost_usd: /);
  expect(() => stored({ "a.json": '{"format": 3}' })).toThrow("from a newer lha");
});

test("a new record comes after the others, and has no empty fields", () => {
  const records = history([{ outcome: "passed" }, { outcome: "interrupted" }]);
  const fields = {
    kind: "feature",
    outcome: "failed",
    started: "2026",
    demoted: [],
    branch: undefined,
    reflection: "",
  } as const;
  const made = makeRecord(records, { ...fields, demoted: [], id: "new" });
  expect(made).toMatchObject({ format: 1, seq: 3, cost_usd: 0, summary: "", lessons: [] });
  expect(Object.keys(made).filter((key) => ["demoted", "branch", "reflection"].includes(key))).toEqual([]);
  expect(makeRecord(records, { ...records[1], seq: undefined }).seq).toBe(2);
});

test("notes come back as they were written, and the last one takes the file with it", () => {
  const notes = [{ id: 1, text: "用 Tailwind\nplease", added: "2026-01-01" }];
  expect(readNotes(scratch(notesChanges(notes) as Record<string, string>))).toEqual(notes);
  expect(readNotes(scratch())).toEqual([]);
  expect(notesChanges([])).toEqual({ ".lha/notes.json": null });
  expect(() => readNotes(scratch({ ".lha/notes.json": '{"notes": [\n{"id": 1}]}' }))).toThrow(
    ":2:1: notes.0.text: is missing",
  );
});
