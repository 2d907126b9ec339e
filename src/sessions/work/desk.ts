import type { CheckEnvironment } from "../../checks/play/turn.ts";
import type { Draft } from "../../tools/session/draft.ts";
import { Toolbox } from "../../tools/toolbox.ts";
import { App } from "../../workspace/app.ts";
import type { Session } from "../session.ts";
import { stageOf } from "../site.ts";

/** The tools that act on the workspace, and the app that they start there. */
export interface Desk {
  toolbox: Toolbox;
  stage(): CheckEnvironment;
  /** Stops the app, so that the gate's can have its port and the machine. The tools start it again when needed. */
  rest(): Promise<void>;
  close(): Promise<void>;
}

export function openDesk(session: Session, draft?: Draft, refuseWrite?: (path: string) => string | undefined): Desk {
  const { sandbox, repo } = session.workspace.work;
  const app = new App(sandbox, session.config.app);
  const stage = (): CheckEnvironment => stageOf(session, app, draft?.suite.flows ?? new Map());
  const toolbox = new Toolbox({
    sandbox,
    root: repo.dir,
    memory: session.services.memory,
    environment: stage,
    refuseWrite,
  });
  return {
    toolbox,
    stage,
    rest: () => app.close(),
    close: () => toolbox.close().finally(() => app.close()),
  };
}
