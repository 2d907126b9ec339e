import { randomUUID } from "node:crypto";
import { cleanName } from "./rules.js";

const SESSION_MS = 7 * 24 * 60 * 60 * 1000;

export const findUser = (data, name) => data.users.find((user) => user.name.toLowerCase() === name.toLowerCase());

export function signIn(data, text, now = Date.now()) {
  const name = cleanName(text);
  let user = findUser(data, name);
  if (!user) {
    user = { name, role: "member" };
    data.users.push(user);
  }
  const token = randomUUID();
  data.sessions.push({ token, name: user.name, expires: now + SESSION_MS });
  return { user, token };
}

export function signOut(data, token) {
  data.sessions = data.sessions.filter((session) => session.token !== token);
}

export function currentUser(data, token, now = Date.now()) {
  const session = data.sessions.find((each) => each.token === token);
  return session && session.expires > now ? findUser(data, session.name) : undefined;
}
