import { type ClientConfig, MilvusClient } from "@zilliz/milvus2-sdk-node";
import baseProtocol from "@zilliz/milvus2-sdk-node/dist/milvus/proto-json/milvus.base.js";
import serviceProtocol from "@zilliz/milvus2-sdk-node/dist/milvus/proto-json/milvus.js";
import schemaProtocol from "@zilliz/milvus2-sdk-node/dist/milvus/proto-json/schema.base.js";

/** The calls that lha makes, and those that the SDK makes on the way. Any other is missing from the client. */
const CALLS = `Connect GetVersion ShowCollections CreateCollection DescribeCollection DropCollection CreateIndex
  LoadCollection GetLoadingProgress Upsert Delete Flush Query Search HybridSearch ClientHeartbeat`.split(/\s+/);

/** A part of a protocol in the JSON form of protobuf.js, or the CommonJS module that holds one. */
interface Definition {
  default?: Definition;
  nested?: Record<string, Definition>;
  methods?: Record<string, unknown>;
  fields?: unknown;
}

// Each new client compiles the protocol four times, and lha needs only a small part of it.
keepOnly(serviceProtocol, ["MilvusService", "ClientTelemetryService"]);
keepOnly(baseProtocol, ["PlaceholderGroup"]);
keepOnly(schemaProtocol, ["CollectionSchema"]);

export function createClient({ address, token }: { address: string; token?: string }, timeout: number): MilvusClient {
  const channelOptions: ClientConfig["channelOptions"] = {
    // With the SDK's own pings, an idle Lite complains on stderr and hangs up.
    "grpc.keepalive_permit_without_calls": 0,
    "grpc.keepalive_time_ms": 600_000,
    "grpc.enable_http_proxy": /^(\w+:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:|$)/.test(address) ? 0 : 1,
  };
  const quiet = { logLevel: "silent", telemetry: { enabled: false } };
  return new MilvusClient({ address, token, timeout, maxRetries: 1, channelOptions, ...quiet });
}

/** Removes the calls that are not in `CALLS`, and then each definition that `roots` do not lead to. */
function keepOnly(protocol: object, roots: string[]): void {
  const packages = packagesIn(protocol);
  const needed = new Set(roots);
  for (const name of needed) {
    for (const definition of packages.flatMap((members) => members[name] ?? [])) {
      const { methods = {} } = definition;
      for (const call of Object.keys(methods)) if (!CALLS.includes(call)) delete methods[call];
      const types = JSON.stringify(definition).match(/(?<="(?:type|requestType|responseType)":")[\w.]+/g) ?? [];
      for (const part of types.flatMap((type) => type.split("."))) needed.add(part);
    }
  }
  for (const members of packages) for (const name of Object.keys(members)) if (!needed.has(name)) delete members[name];
}

/** The members of each package that has messages. */
function packagesIn(namespace: Definition): Record<string, Definition>[] {
  const { nested = {} } = namespace.default ?? namespace;
  const members = Object.values(nested);
  return members.some(({ fields }) => fields) ? [nested] : members.flatMap(packagesIn);
}
