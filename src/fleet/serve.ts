import type { ClientConnectConfig } from "@temporalio/envconfig";
import type { WorkerOptions } from "@temporalio/worker";
import { messageOf } from "../platform/errors.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { oneLine } from "../platform/text.ts";
import { type Activities, queueOf, ROLL_CALL } from "./protocol.ts";
import type { FleetContext, Sdk } from "./sdk.ts";
import { identityOf, unreachable, type WorkerInfo } from "./temporal.ts";

/** An activity. Its signal aborts when Temporal has given the work to another worker. */
export type Work = {
  [Name in keyof Activities]: (
    input: Parameters<Activities[Name]>[0],
    signal: AbortSignal,
  ) => ReturnType<Activities[Name]>;
};

const HEARTBEAT_MS = 3000;
/** Landings and scheduling, of all projects. They mostly wait. */
const CONTROL_SLOTS = 20;

/** Comes before any other use of the SDK's native part, which would take the process's signals for itself. */
export function installRuntime(sdk: Sdk, { notify }: FleetContext): void {
  const { Runtime, DefaultLogger } = sdk.load("worker");
  const logger = new DefaultLogger("ERROR", ({ message }) =>
    notify({ type: "warning", message: `Temporal: ${oneLine(message)}` }),
  );
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: "ERROR" }, forward: {} } },
  });
}

/** Takes work until the context's signal, and then waits for what is under way. */
export async function serve(
  sdk: Sdk,
  config: ClientConnectConfig,
  { slots, ...info }: WorkerInfo & { slots: number },
  work: Work,
  context: FleetContext,
): Promise<void> {
  const { NativeConnection, Worker } = sdk.load("worker");
  const workflowBundle = { codePath: await sdk.workflows() };
  const connection = await NativeConnection.connect(config.connectionOptions).catch((error) => {
    throw unreachable(config, error);
  });
  const activities: Activities = {
    perform: (step) => asActivity(sdk, context, (signal) => work.perform(step, signal)),
    replayShard: (shard) => asActivity(sdk, context, (signal) => work.replayShard(shard, signal)),
  };
  const common = {
    connection,
    namespace: config.namespace,
    identity: identityOf(info),
    activities,
    shutdownGraceTime: "1 day",
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
  } as const;
  const queues: (Partial<WorkerOptions> & { taskQueue: string })[] = [
    {
      taskQueue: queueOf(info.version, "control"),
      maxConcurrentActivityTaskExecutions: CONTROL_SLOTS,
      workflowBundle,
      // So that a run whose last worker has died goes on elsewhere at once.
      stickyQueueScheduleToStartTimeout: "2s",
    },
    { taskQueue: queueOf(info.version, "sessions"), maxConcurrentActivityTaskExecutions: slots },
    { taskQueue: queueOf(info.version, "shards"), maxConcurrentActivityTaskExecutions: 1 },
    { taskQueue: ROLL_CALL, maxConcurrentActivityTaskExecutions: 1, activities: { nothing: async () => {} } },
  ];
  try {
    const workers = await Promise.all(queues.map((queue) => Worker.create({ ...common, ...queue })));
    const stopped = new Promise((resolve) => context.signal.addEventListener("abort", resolve));
    if (context.signal.aborted) return;
    context.notify({
      type: "phase",
      name: `${info.name} is ready for ${slots} at once, on ${config.connectionOptions.address}`,
    });
    await Promise.all(workers.map((worker) => worker.runUntil(stopped)));
  } finally {
    await connection.close().catch(() => {});
  }
}

async function asActivity<T>(
  sdk: Sdk,
  { settings, notify }: FleetContext,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { Context, ApplicationFailure } = sdk.load("activity");
  const activity = Context.current();
  const beating = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
  try {
    return await work(activity.cancellationSignal);
  } catch (error) {
    // An error's causes and stack would go into the history too.
    const message = oneLine(maskSecrets(messageOf(error), settings.secrets), 300);
    notify({ type: "warning", message: `A step is left to the next worker: ${message}` });
    throw Object.assign(ApplicationFailure.retryable(message), { stack: "" });
  } finally {
    clearInterval(beating);
  }
}
