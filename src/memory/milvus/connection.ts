import type { MilvusClient, ResStatus } from "@zilliz/milvus2-sdk-node";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { withoutLogin } from "../../platform/secrets.ts";
import { oneLine } from "../../platform/text.ts";
import type { BackendContext } from "../install.ts";
import { leaseLite } from "./lite.ts";

export interface Connection {
  client: MilvusClient;
  /** For people: "Milvus Lite 3.2.2", or "Milvus v2.6.4 at HOST:PORT". */
  name: string;
  /** The server is a Milvus Lite, be it lha's own or one at MILVUS_ADDRESS. */
  lite: boolean;
  /** lha started the server, so nobody else has data in it. */
  own: boolean;
  close(): Promise<void>;
}

/** Milvus got the request and said no; any other error means that it could not be reached. */
export class MilvusRefusal extends Error {}

const CONNECT_MS = 10_000;
const REQUEST_MS = 120_000;

/** Connects to MILVUS_ADDRESS, or else to the user's Milvus Lite. */
export async function connectMilvus(context: BackendContext): Promise<Connection> {
  const { milvus } = context.settings;
  // The SDK loads while Lite starts.
  const [server, { createClient }] = await Promise.all([
    milvus ? { ...milvus, release: () => {} } : leaseLite(context),
    import("./client.ts"),
  ]);
  let client: MilvusClient | undefined;
  const close = async (): Promise<void> => {
    server.release();
    // The SDK waits for requests under way, and a server that hangs would hold up the exit.
    client?.closeConnection().catch(() => {});
  };
  try {
    client = createClient(server, milvus ? CONNECT_MS : REQUEST_MS);
    // Left alone, its rejection would end the process. The first request reports the same fault.
    client.connectPromise.catch(() => {});
    const { version } = await ask(client.getVersion());
    client.timeout = REQUEST_MS;
    if (/^v?(1\.|2\.[0-4](\.|$))/.test(version)) throw new Error(`it is ${version}, and BM25 needs 2.5 or later`);
    const lite = version.startsWith("milvus_lite");
    const product = lite ? version.replace("milvus_lite-", "Milvus Lite ") : `Milvus ${version}`;
    return {
      client,
      name: milvus ? `${product} at ${withoutLogin(milvus.address)}` : product,
      lite,
      own: !milvus,
      close,
    };
  } catch (error) {
    await close();
    if (!milvus) throw error;
    throw new LhaError(
      `Milvus at ${withoutLogin(milvus.address)} cannot be used: ${oneLine(messageOf(error))}`,
      "Check that it runs, and check MILVUS_ADDRESS and MILVUS_TOKEN. Without MILVUS_ADDRESS, lha runs Milvus Lite.",
    );
  }
}

/** Awaits a call of the SDK, which reports a failure as a status, a thrown status, an Error, or an empty answer. */
export async function ask<Answer extends object>(call: Promise<Answer>): Promise<Answer> {
  const answer = await call.catch((error: unknown) => {
    throw error instanceof Error ? error : refusal(error as Partial<ResStatus>);
  });
  const status = ("status" in answer ? answer.status : answer) as Partial<ResStatus> | null;
  if (status?.error_code !== "Success" || status.code) throw refusal(status);
  return answer;
}

function refusal(status: Partial<ResStatus> | null): MilvusRefusal {
  return new MilvusRefusal(`Milvus answered: ${oneLine(status?.reason || "not implemented", 300)}`);
}
