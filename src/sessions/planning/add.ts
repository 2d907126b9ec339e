import { oneLine, plural } from "../../platform/text.ts";
import { stateChanges } from "../../project/changes.ts";
import { FILES } from "../../project/layout.ts";
import { readProject } from "../../project/project.ts";
import { readSpec } from "../../project/spec.ts";
import { commitState } from "../../repo/transaction.ts";
import type { Job, Outcome } from "../job.ts";
import { withAdditions } from "../landing/additions.ts";
import { commitMessage, recordOf } from "../landing/record.ts";
import { landFailure } from "../landing/unfinished.ts";
import type { Services } from "../services.ts";
import type { Session } from "../session.ts";
import { prepareWorkspace } from "../work/start.ts";
import { makePlan } from "./plan.ts";
import { startPlanning } from "./start-planning.ts";

/** With no request, resumes an interrupted `add`. */
export function extendProject(services: Services, request: Job["request"]): Promise<Outcome> {
  const title = `Plan: ${oneLine(request?.text ?? "", 200)}`;
  return startPlanning(services, { kind: "add", title, role: "extender", slot: 0, request }, addSession);
}

async function addSession(session: Session): Promise<Outcome> {
  const { id, job, services } = session;
  const { dir } = services.repository;
  await prepareWorkspace(session);
  const result = await makePlan(session, {
    plan: readProject(dir).plan,
    accept: async (setup) => ({ text: "Accepted.", value: { kind: "planned", setup } }),
  });
  if (result.kind === "failed") return landFailure(session, result.reason);

  let lines: string[] = [];
  const commit = await commitState(services.repository, () => {
    const project = readProject(dir);
    const { plan, ids } = withAdditions(project.plan, result.added);
    lines = result.added.map(({ description }, index) => `  ${ids[index]}  ${oneLine(description, 110)}`);
    const summary = `Planned ${plural(ids.length, "feature")} for: ${job.request?.text}`;
    const record = recordOf(session, project.records, { outcome: "done", summary, added: ids });
    const { file, text } = readSpec(dir) ?? { file: FILES.spec, text: "" };
    const spec = `${text}\n\n# Added later\n\n${job.request?.text}\n\n${result.setup.spec}\n`;
    const changes = { [file]: text ? spec : spec.trimStart(), ...stateChanges(project, record, { plan }) };
    return { changes, message: commitMessage(session, job.title, summary), session: id };
  });
  return { kind: "done", message: [`Added ${plural(lines.length, "feature")}:`, ...lines].join("\n"), commit };
}
