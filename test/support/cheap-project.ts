// The shelf with no server and no page, whose sessions take moments. Its checks read the items' files.
import * as shelf from "./project.ts";
import type { StandInReply, StandInRequest } from "./stand-in.ts";

export { APPROVE, feature, featureOf, outcomesOf, PLAN, passesOf, planOf, readText, SUBMIT, write } from "./project.ts";

export function runs(command: string, comparison: object = {}) {
  return [
    { do: "run", command },
    { expect: "output", exit: 0, ...comparison },
  ];
}

export const itemCheck = (id: string) => runs(`cat items/${id}`, { contains: `item ${id}` });
export const build = (id: string) => shelf.build(id, itemCheck);
export const honest = (request: StandInRequest) => shelf.honest(request, itemCheck);

/** Its memory is text search, unless `config` has a `memory`. */
export function makeProject({ config, files, ...shape }: shelf.Shape = {}) {
  const cheap = { app: false, memory: shelf.TEXT_SEARCH_ONLY, checks: { timeout_ms: 20_000 }, ...config };
  return shelf.makeProject({ ...shape, config: cheap, files: { "init.sh": "true\n", ...files } }, itemCheck);
}

/** With Milvus and the embedder. */
export function makeCheapProject(features: number) {
  return makeProject({ features, config: { memory: {} } });
}

/** Builds a feature in one reply. */
export function buildAtOnce(request: StandInRequest): StandInReply {
  if (request.tools.includes("add_journey")) return { calls: [shelf.SUBMIT] };
  return request.role === "reviewer" ? shelf.APPROVE : { calls: [...build(shelf.featureOf(request)), shelf.SUBMIT] };
}
