import { json } from "node:stream/consumers";

const routes = [];

export function route(method, path, handle) {
  routes.push({ method, pattern: new RegExp(`^${path.replace(":id", "(\\d+)")}$`), handle });
}

/** Gives the status and the body of the answer. */
export async function dispatch(request, { pathname, searchParams }) {
  const found = routes.find(({ method, pattern }) => method === request.method && pattern.test(pathname));
  if (!found) return [404, { error: "Not found" }];
  try {
    const body = Number(request.headers["content-length"]) ? await json(request) : {};
    return [200, await found.handle({ id: found.pattern.exec(pathname)[1], query: searchParams, body })];
  } catch (error) {
    console.error(error);
    return [500, { error: "Something went wrong" }];
  }
}
