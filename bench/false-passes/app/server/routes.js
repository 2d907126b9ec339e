import * as auth from "./auth.js";
import { HttpError } from "./http.js";
import * as tasks from "./tasks.js";

const routes = [];

/** A handler returns its JSON answer. Only an `open` route can be used without signing in. */
function route(method, path, handler, { open = false } = {}) {
  const pattern = new RegExp(`^${path.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`);
  routes.push({ method, pattern, handler, open });
}

export function findRoute(method, path) {
  const found = routes.find((each) => each.method === method && each.pattern.test(path));
  if (!found) throw new HttpError(404, "Not found");
  return { ...found, params: found.pattern.exec(path).groups ?? {} };
}

function startSession({ data, body, res }) {
  const { user, token } = auth.signIn(data, body.name);
  res.setHeader("set-cookie", `session=${token}; Path=/; HttpOnly; SameSite=Lax`);
  return { user };
}

route("POST", "/api/session", startSession, { open: true });
route("GET", "/api/session", ({ user }) => ({ user: user ?? null }), { open: true });
route("DELETE", "/api/session", ({ data, token }) => auth.signOut(data, token));
route("GET", "/api/members", ({ data }) => data.users);

route("GET", "/api/tasks", ({ data }) => data.tasks);
route("POST", "/api/tasks", ({ data, user, body }) => tasks.addTask(data, user, body));
route("PATCH", "/api/tasks/:id", ({ data, user, params, body }) => tasks.updateTask(data, user, params.id, body));
route("DELETE", "/api/tasks/:id", ({ data, user, params }) => tasks.deleteTask(data, user, params.id));
