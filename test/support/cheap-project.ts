// A project with no server and no page, whose sessions take moments.
import { APPROVE, featureOf, makeProject, PLAN, SUBMIT, write } from "./project.ts";
import type { StandInReply, StandInRequest } from "./stand-in.ts";

export function makeCheapProject(features: number) {
  return makeProject({ features, config: { app: false }, files: { "init.sh": "true\n" } });
}

/** Builds a feature in one reply. */
export function buildAtOnce(request: StandInRequest): StandInReply {
  if (request.role === "reviewer") return APPROVE;
  const id = featureOf(request);
  const steps = [
    { do: "run", command: `cat items/${id}` },
    { expect: "output", exit: 0, contains: `item ${id}` },
  ];
  return { calls: [PLAN, ["set_check", { steps }], write(`items/${id}`, `item ${id}`), SUBMIT] };
}
