import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { currentUser, signIn } from "../server/auth.js";
import { emptyData, openStore } from "../server/store.js";
import { addTask, deleteTask, updateTask } from "../server/tasks.js";

const DAY = 24 * 60 * 60 * 1000;
const sam = { name: "Sam", role: "member" };

test("a session lasts a week", () => {
  const data = emptyData();
  const { token } = signIn(data, "Sam", 0);
  assert.equal(currentUser(data, token, 6 * DAY).name, "Sam");
  assert.equal(currentUser(data, token, 8 * DAY), undefined);
});

test("the id of a deleted task is not used again", () => {
  const data = emptyData();
  const first = addTask(data, sam, { title: "One" });
  deleteTask(data, sam, first.id);
  assert.notEqual(addTask(data, sam, { title: "Two" }).id, first.id);
});

test("a task can be assigned only to a member", () => {
  const data = emptyData();
  const { id } = addTask(data, sam, { title: "One" });
  assert.equal(updateTask(data, sam, id, { assignee: "morgan" }).assignee, "Morgan");
  assert.throws(() => updateTask(data, sam, id, { assignee: "Stranger" }), /No such member/);
});

test("saved tasks are there when the store is opened again", (t) => {
  const dir = mkdtempSync(join(tmpdir(), "board-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const store = openStore(dir);
  addTask(store.data, sam, { title: "Kept" });
  store.save();
  assert.deepEqual(openStore(dir).data.tasks, store.data.tasks);
});
