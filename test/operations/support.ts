import { expect, onTestFinished } from "vitest";
import { APPROVE, buildAtOnce, featureOf, SUBMIT } from "../support/cheap-project.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { withModel } from "../support/project.ts";
import type { Script, StandInReply, StandInRequest } from "../support/stand-in.ts";

/** A stand-in for one test, and lha's commands against it, run in this process. It must reject no request. */
export async function scripted(script: Script = buildAtOnce, extraEnv = {}) {
  const { model, env } = await withModel(script, extraEnv);
  onTestFinished(async () => {
    await model.close();
    expect(model.rejected).toEqual([]);
  });
  return { model, env, run: (dir: string, ...args: string[]) => lhaInProcess(dir, args, env) };
}

/** A coder that makes `calls` and submits, all in one reply, and a reviewer that approves. */
export const coder =
  (calls: (id: string, request: StandInRequest) => [string, unknown][]) =>
  (request: StandInRequest): StandInReply =>
    request.role === "reviewer" ? APPROVE : { calls: [...calls(featureOf(request), request), SUBMIT] };

export async function statusJson(dir: string) {
  return JSON.parse((await lhaInProcess(dir, ["status", "--json"])).stdout);
}
