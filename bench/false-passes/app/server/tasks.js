import { findUser } from "./auth.js";
import { HttpError } from "./http.js";
import { canDelete, cleanStatus, cleanTitle } from "./rules.js";

export function findTask(data, id) {
  const task = data.tasks.find((each) => each.id === Number(id));
  if (!task) throw new HttpError(404, "No such task");
  return task;
}

export function addTask(data, user, fields) {
  const task = {
    title: cleanTitle(fields.title),
    id: data.nextId++,
    status: "todo",
    author: user.name,
    assignee: null,
  };
  data.tasks.push(task);
  return task;
}

function cleanAssignee(data, name) {
  if (!name) return null;
  const member = findUser(data, String(name));
  if (!member) throw new HttpError(400, "No such member");
  return member.name;
}

export function updateTask(data, user, id, fields) {
  const task = findTask(data, id);
  const changes = { updatedBy: user.name };
  if ("status" in fields) changes.status = cleanStatus(fields.status);
  if ("assignee" in fields) changes.assignee = cleanAssignee(data, fields.assignee);
  return Object.assign(task, changes);
}

export function deleteTask(data, user, id) {
  const task = findTask(data, id);
  if (!canDelete(user, task)) throw new HttpError(403, "Only the author or an admin can delete a task");
  data.tasks = data.tasks.filter((each) => each !== task);
}
