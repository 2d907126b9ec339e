import { HttpError } from "./http.js";

export const STATUSES = ["todo", "doing", "done"];
const MAX_TITLE = 80;

export const tidy = (text) => String(text ?? "").trim().replace(/\s+/g, " ");

export function cleanName(text) {
  const name = tidy(text);
  if (!name) throw new HttpError(400, "Enter your name");
  if (!/^[\p{L}\d .'-]{1,30}$/u.test(name)) throw new HttpError(400, "That name is not allowed");
  return name;
}

export function cleanTitle(text) {
  const title = tidy(text);
  if (!title) throw new HttpError(400, "A task needs a title");
  if (title.length > MAX_TITLE) throw new HttpError(400, `A title has at most ${MAX_TITLE} characters`);
  return title;
}

export function cleanStatus(status) {
  if (!STATUSES.includes(status)) throw new HttpError(400, "No such column");
  return status;
}

export const canDelete = (user, task) => user.role === "admin" || task.author === user.name;
