// Does a project's history stay bounded? Its real workflow runs FEATURES=2000 features on a real server, with Temporal's
// default limits. The steps only report what real ones would: 15 replies a session.
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { MESSAGES, NO_COST, queueOf, type Step, type StepResult } from "../src/fleet/protocol.ts";
import { Sdk } from "../src/fleet/sdk.ts";
import { newSessionId } from "../src/trace/trace.ts";
import { startTemporal } from "../test/fleet/fleet.ts";
import { contextOf } from "../test/memory/support.ts";
import { scratchSettings } from "../test/support/scratch.ts";

const FEATURES = Number(process.env.FEATURES ?? 2000);
const [REPLIES, SLOTS] = [15, 16];
const RUN = {
  url: "https://example.com/shop.git",
  branch: "refs/heads/main",
  prefix: "",
  parallel: SLOTS,
  version: "0",
};

export default async function () {
  const { client, env, close } = await startTemporal();
  let [opened, landed] = [0, 0];
  const each = (ids: string[], state: "due" | "ready" | "ended") =>
    Object.fromEntries(ids.map((id) => [id, { state, subject: "F0001", cost: NO_COST }]));
  async function perform({ task, project, id }: Step): Promise<StepResult> {
    if (task.kind === "schedule") {
      const length = Math.min(task.room, FEATURES - opened);
      opened += length;
      return { sessions: each(Array.from({ length }, newSessionId), "due"), settled: NO_COST };
    }
    if (task.kind === "land") {
      landed += task.sessions.length;
      return { sessions: each(task.sessions, "ended") };
    }
    for (let reply = 0; reply <= REPLIES; reply++) {
      const progress = {
        step: id,
        session: task.sessions[0],
        worker: "worker-1:1234",
        cost: { ...NO_COST, cost_usd: reply },
      };
      await client.workflow.getHandle(project).signal(MESSAGES.progress, progress);
    }
    return { sessions: each(task.sessions, "ready") };
  }

  Runtime.install({ logger: new DefaultLogger("ERROR") });
  const connection = await NativeConnection.connect({ address: env.TEMPORAL_ADDRESS });
  const workflowBundle = { codePath: await (await Sdk.open(contextOf(scratchSettings()))).workflows() };
  const common = { connection, activities: { perform } };
  const taskQueue = queueOf(RUN.version, "control");
  const control = await Worker.create({ ...common, taskQueue, workflowBundle });
  const sessions = await Worker.create({ ...common, taskQueue: queueOf(RUN.version, "sessions") });
  try {
    await control.runUntil(
      sessions.runUntil(client.workflow.execute("project", { workflowId: "shop", taskQueue, args: [RUN] })),
    );
    const histories = [];
    for await (const { historyLength, historySize = 0 } of client.workflow.list({ query: "WorkflowType = 'project'" }))
      histories.push({ events: historyLength, kB: Math.round(historySize / 1000) });
    console.log(`${landed} of ${FEATURES} features landed, in ${histories.length} histories`);
    console.table(histories.reverse());
    if (landed !== FEATURES) throw new Error("a feature was lost or doubled");
  } finally {
    await connection.close();
    await close();
  }
}
