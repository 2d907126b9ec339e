import { hash } from "node:crypto";
import type { Client } from "@temporalio/client";
import type { ClientConnectConfig } from "@temporalio/envconfig";
import { Exit, LhaError, messageOf } from "../platform/errors.ts";
import type { Env } from "../platform/settings.ts";
import { oneLine } from "../platform/text.ts";
import {
  type Clearance,
  type Halt,
  MESSAGES,
  type Place,
  type Progress,
  queueOf,
  ROLL_CALL,
  type Run,
  type RunState,
  type Shard,
  type ShardResult,
} from "./protocol.ts";
import type { Sdk } from "./sdk.ts";

export interface WorkerInfo {
  name: string;
  version: string;
}

const CALL_MS = 10_000;
/** Temporal's number for a queue of activities. */
const ACTIVITY_QUEUE = 2;

/** By Temporal's own variables and profiles. */
export function connectConfig(sdk: Sdk, env: Env): ClientConnectConfig {
  const set = Object.entries(env).filter((pair): pair is [string, string] => Boolean(pair[1]));
  try {
    return sdk.load("envconfig").loadClientConnectConfig({ overrideEnvVars: Object.fromEntries(set) });
  } catch (error) {
    throw new LhaError(`Temporal's settings cannot be used: ${messageOf(error)}`, "Check the TEMPORAL_* variables.");
  }
}

/** The same for every clone of a project, whether it names the remote by SSH or by HTTPS. */
export function workflowIdOf({ url, branch, prefix }: Place): string {
  const bare = url.replace(/^(\w+:\/\/)?([^@/]+@)?|(\.git)?\/*$/g, "").replace(/:(\d+\/)?\/?/, "/");
  return `lha-${hash("sha256", [bare, branch, prefix].join("\n")).slice(0, 16)}`;
}

export function identityOf({ name, version }: WorkerInfo): string {
  return `${name} lha ${version}`;
}

export function unreachable({ connectionOptions }: ClientConnectConfig, error: unknown): LhaError {
  // The SDK's own message is the same for a wrong key, a wrong certificate and a closed port.
  const reason = messageOf(Object(error).cause ?? error);
  return new LhaError(
    `Temporal cannot be used at ${connectionOptions.address}: ${oneLine(reason, 300)}`,
    "Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and the TLS settings. A run that is under way is not affected.",
    Exit.serviceUnavailable,
  );
}

/** What lha asks of a Temporal server. */
export class Temporal {
  private constructor(
    readonly sdk: Sdk,
    readonly client: Client,
  ) {}

  static async connect(sdk: Sdk, config: ClientConnectConfig, connectTimeout = CALL_MS): Promise<Temporal> {
    const { Client, Connection } = sdk.load("client");
    const { address, tls, apiKey, metadata } = config.connectionOptions;
    const connection = await Connection.connect({ address, tls, apiKey, metadata, connectTimeout }).catch((error) => {
      throw unreachable(config, error);
    });
    return new Temporal(sdk, new Client({ connection, namespace: config.namespace }));
  }

  /** Starts the project's run. Gives false if it has one already. */
  async start(run: Run): Promise<boolean> {
    const options = { workflowId: workflowIdOf(run), taskQueue: queueOf(run.version, "control"), args: [run] };
    try {
      return Boolean(await this.client.workflow.start("project", options));
    } catch (error) {
      if (error instanceof this.sdk.load("client").WorkflowExecutionAlreadyStartedError) return false;
      throw error;
    }
  }

  /** The server answers this itself. A workflow that it does not know is `LOST`. */
  async statusOf(project: string): Promise<string> {
    try {
      return (await this.#soon(() => this.client.workflow.getHandle(project).describe())).status.name;
    } catch (error) {
      if (this.isUnknownWorkflow(error)) return "LOST";
      throw error;
    }
  }

  isUnknownWorkflow(error: unknown): boolean {
    return error instanceof this.sdk.load("client").WorkflowNotFoundError;
  }

  /** What the run was started with. It needs no worker. */
  async termsOf(project: string): Promise<Run> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, execution: { workflowId: project }, maximumPageSize: 1 };
    const { history } = await workflowService.getWorkflowExecutionHistory(request);
    const [input] = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
    return options.loadedDataConverter.payloadConverter.fromPayload(input ?? {});
  }

  view(project: string): Promise<{ run: Run; state: RunState }> {
    return this.#soon(() => this.client.workflow.getHandle(project).query(MESSAGES.view));
  }

  result(project: string): Promise<RunState> {
    return this.client.workflow.getHandle(project).result();
  }

  pause(project: string, why: Halt): Promise<void> {
    return this.#soon(() => this.client.workflow.getHandle(project).signal(MESSAGES.pause, why));
  }

  report(project: string, progress: Progress): Promise<void> {
    return this.#soon(() => this.client.workflow.getHandle(project).signal(MESSAGES.progress, progress));
  }

  clearance(project: string, step: string, session: string): Promise<Clearance> {
    return this.#soon(() => this.client.workflow.getHandle(project).query(MESSAGES.clearance, step, session));
  }

  replay(run: Run, shards: Shard[]): Promise<ShardResult[]> {
    const workflowId = `${workflowIdOf(run)}-replay-${shards[0]?.commit.slice(0, 12)}`;
    return this.client.workflow.execute("replay", {
      workflowId,
      taskQueue: queueOf(run.version, "control"),
      args: [shards],
    });
  }

  /** Those that have been heard from in the last minutes. */
  async workers(): Promise<WorkerInfo[]> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, taskQueue: { name: ROLL_CALL }, taskQueueType: ACTIVITY_QUEUE };
    const { pollers } = await this.#soon(() => workflowService.describeTaskQueue(request));
    const found = pollers.flatMap(({ identity }) => {
      const [, name, version] = /^(.+) lha (\S+)$/.exec(identity ?? "") ?? [];
      return name && version ? { name, version } : [];
    });
    return found.sort((a, b) => a.name.localeCompare(b.name));
  }

  async hasRunning(): Promise<boolean> {
    const { count } = await this.client.workflow.count("ExecutionStatus = 'Running'");
    return count > 0;
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }

  #soon<T>(call: () => Promise<T>): Promise<T> {
    return this.client.connection.withDeadline(Date.now() + CALL_MS, call);
  }
}
