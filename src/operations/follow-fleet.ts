import { isFresh, readFleetView } from "../project/fleet-view.ts";
import { tryFindProject } from "../project/project.ts";
import type { ProjectOptions, WithEnv } from "./options.ts";

/** Brings the view of a fleet's run up to date, if this clone has one. If nobody answers, it stays as it was last seen. */
export async function followFleet({ dir: inside, env }: WithEnv<ProjectOptions>): Promise<void> {
  const dir = tryFindProject(inside);
  const view = dir && readFleetView(dir);
  if (!view || isFresh(view)) return;
  await (await import("./fleet/watch.ts")).refreshFleetView(dir, env).catch(() => {});
}
