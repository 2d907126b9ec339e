import { applyEdits, modify } from "jsonc-parser";
import { z } from "zod";
import { PROVIDERS } from "../platform/access.ts";
import { formatJson, type JsonSource, parseJson, parseVersioned } from "../platform/json.ts";
import { FIRST_SETTINGS, hideSchema, networkSchema, resourceFields } from "../workspace/confinement.ts";
import { agentSchema, mcpSchema } from "./agents.ts";
import { FILES, type ProjectFiles, readProjectText } from "./layout.ts";

export const CONFIG_FORMAT = 1;

const amount = z.number().positive();
const whole = z.int().positive();
const price = z.number().nonnegative();

const limits = z.strictObject({
  /** The project's total, over all sessions. `--budget` overrides it. */
  project_usd: amount.default(200),
  session_usd: amount.default(10),
  /** Replies of the model, those to subagents and the reviewer included. A review may go past the session's limits. */
  session_steps: whole.default(200),
  /** Neither the gate nor a sleeping machine counts. */
  session_minutes: amount.default(60),
  /** These two stand in for the dollar limits where a model has no price. */
  session_tokens: whole.default(10_000_000),
  project_tokens: whole.default(200_000_000),
  /** Failed attempts that block a feature. */
  attempts: whole.default(3),
  /** Rejections by the gate that fail an attempt. */
  rejections: whole.default(4),
  /** Features blocked in a row that stop the project. */
  blocked_in_a_row: whole.default(3),
  /** Sessions of each `at_end` specialist. `lha add` starts the count again. */
  end_rounds: whole.default(3),
  /** How long a failing model service is retried before the session is paused. */
  outage_minutes: amount.default(10),
  subagents: whole.default(12),
  subagents_at_once: whole.default(4),
  subagent_minutes: amount.default(10),
  ...resourceFields,
});

const command = z.string().trim().min(1);

const app = z
  .strictObject({
    /** Installs and compiles, once for a commit. */
    build: command.optional(),
    /** Starts one instance of what is built. Without it, init.sh does both at every start. */
    start: command.optional(),
    /** The path that answers once the app is ready. */
    ready: z.string().startsWith("/").default("/"),
    /** The address of an app that ignores PORT. */
    url: z.url({ protocol: /^https?$/, error: 'expected an address such as "http://localhost:3000"' }).optional(),
    /** Variables for the app. An instance's own, such as `$PORT`, `$STUB_URL` or `$SMTP_URL`, are replaced in a value. */
    env: z.record(z.string(), z.string()).default({}),
    /** How long init.sh may take, installing included, or each of `build` and `start`. */
    start_seconds: amount.default(300),
  })
  .refine(({ build, start }) => build === undefined || start !== undefined, {
    path: ["start"],
    error: "app.build needs it",
  });

/** The cosine similarity below which a model's nearest entries count as unrelated. It differs between models. */
const floor = z.number().min(0).max(1).optional();
const inModel = z
  .string()
  .regex(/^\w[\w.-]*(\/\w[\w.-]*)*$/, "expected a path within the model, such as onnx/model.onnx");

/** An ONNX model that runs on this machine. */
const onnx = z.strictObject({
  type: z.literal("onnx"),
  /** A repository on Hugging Face, or a folder: absolute, or starting with `./` in the project. */
  model: z
    .string()
    .regex(/^(\.{0,2}\/.+|\w[\w.-]*\/\w[\w.-]*)$/, "expected OWNER/NAME on Hugging Face, or the path of a folder")
    .default("Xenova/all-MiniLM-L6-v2"),
  file: inModel.default("onnx/model_quantized.onnx"),
  pooling: z.enum(["mean", "cls"]).default("mean"),
  /** What models such as E5 expect before a query and before an entry. */
  query_prefix: z.string().default(""),
  passage_prefix: z.string().default(""),
  /** Without it, text in other scripts than Latin is found by its words alone. */
  multilingual: z.boolean().default(false),
  floor,
});

/** An OpenAI-compatible endpoint. Its address and key are LHA_EMBEDDING_URL and LHA_EMBEDDING_KEY, never a file's. */
const openai = z.strictObject({
  type: z.literal("openai"),
  model: z.string().min(1),
  dimensions: whole.optional(),
  floor,
});

/** Milvus's own TextEmbedding function. */
const milvus = z.strictObject({
  type: z.literal("milvus"),
  provider: z.string().min(1).default("openai"),
  model: z.string().min(1),
  dimensions: whole,
  /** The name of a credential in the server's milvus.yaml. */
  credential: z.string().optional(),
  floor,
});

export const memoryConfigSchema = z.strictObject({
  /** Whether this project gives lessons to the user's other projects, and takes theirs. */
  share: z.boolean().default(true),
  embedder: z.discriminatedUnion("type", [onnx, openai, milvus]).prefault({ type: "onnx" }),
});

const effort = z.enum(["low", "medium", "high", "xhigh", "max"]);
const domain = z.string().regex(/^\w[\w.-]*(\/\S*)?$/, 'expected a domain such as "react.dev"');
const web = z.strictObject({ domains: z.array(domain).min(1).optional() });

const modelChoice = {
  /** An outside agent that plays the role, in place of lha's own loop. */
  agent: agentSchema.optional(),
  provider: z.enum(PROVIDERS).optional(),
  model: z.string().min(1).optional(),
  /** The model that takes over after a refusal, or `false` for none. */
  fallback: z.union([z.string().min(1), z.literal(false)]).optional(),
  /** Lets the model use its provider's web search and fetch. */
  web: z.union([z.boolean().transform((on): WebConfig | false => on && {}), web]).optional(),
};

const configSchema = z.strictObject({
  format: z.literal(CONFIG_FORMAT).default(CONFIG_FORMAT),
  /** The project's name in memory and reports. By default, its folder's. */
  name: z.string().min(1).optional(),
  /** For every role that `roles` leaves open. */
  ...modelChoice,
  roles: z
    .record(
      z.string(),
      z.strictObject({
        ...modelChoice,
        effort: effort.optional(),
        /** Runs this specialist after every so many landed features. */
        every: whole.optional(),
        /** Runs this specialist when the plan is first complete, and again until it adds no failing feature. */
        at_end: z.boolean().optional(),
      }),
    )
    .default({}),
  /** MCP servers whose tools some roles get. */
  mcp: mcpSchema.default({}),
  /** Dollars for a million tokens, by model. Cache prices default to the API's usual multiples of `input`. */
  prices: z
    .record(
      z.string(),
      z.strictObject({
        input: price,
        output: price,
        cache_read: price.optional(),
        cache_write: price.optional(),
        cache_write_1h: price.optional(),
        /** For a thousand searches. */
        web_search: price.optional(),
      }),
    )
    .default({}),
  limits: limits.prefault({}),
  network: networkSchema,
  /** The context size, in tokens, that a conversation is kept under by compaction. */
  context_tokens: z.int().min(8_000).default(200_000),
  /** `false` for a project with no server: init.sh only has to exit 0. */
  app: z.union([z.literal(false), app]).prefault({}),
  checks: z
    .strictObject({
      /** How long a step waits for its condition. */
      timeout_ms: whole.default(5000),
      /** Checks that run at once on one instance. */
      concurrency: whole.default(3),
      /** Instances in use at once, with `app.start`. By default, as many as the machine has room for. */
      instances: whole.optional(),
      /** A replay that is expected to take longer runs beside the reviewer and the next session. */
      long_replay_seconds: z.number().nonnegative().default(5),
      /** Whether the gate tries a new check against sabotage. */
      sabotage: z.boolean().default(true),
      /** Sabotage puts back changed files if a build and a start take less. By default 0 with `app.build`, else 5. */
      rebuild_seconds: z.number().nonnegative().optional(),
    })
    .prefault({}),
  /** Commands that must keep passing, such as `npm test`. */
  test: z.union([z.string().transform((command) => [command]), z.array(z.string())]).default([]),
  /** `exceptions` calls the reviewer only for amendments, work that was already built, and specialists. */
  reviewer: z.enum(["always", "exceptions"]).default("always"),
  /** Ignored files to copy into the workspace. One that holds a database address needs `allow_database`. */
  copy: z
    .array(
      z.union([
        z.string().transform((path) => ({ path, allow_database: false })),
        z.strictObject({ path: z.string(), allow_database: z.boolean().default(false) }),
      ]),
    )
    .default([]),
  /** Files and folders that no workspace gets. */
  hide: hideSchema,
  /** The wording of lha's commits. */
  commit_message: z
    .string()
    .refine((text) => text.includes("{subject}") && !/\{(?!(subject|body|type|name|email)\})\w+\}/.test(text), {
      error: "expected a text with {subject}, and perhaps {body}, {type}, {name} and {email}",
    })
    .optional(),
  memory: memoryConfigSchema.prefault({}),
  /** Gets a JSON POST when a run finishes, needs a person or stops. `LHA_NOTIFY_URL` overrides it. */
  notify: z.url({ protocol: /^https?$/, error: 'expected an address such as "https://example.com/hook"' }).optional(),
  /** Old traces and screenshots are deleted beyond this size. */
  traces_mb: amount.default(500),
});

export type Config = z.infer<typeof configSchema>;
export type Effort = z.infer<typeof effort>;
export type WebConfig = z.infer<typeof web>;
export type MemoryConfig = z.infer<typeof memoryConfigSchema>;
export type EmbedderConfig<Type = string> = Extract<MemoryConfig["embedder"], { type: Type }>;

export function readConfig(files: ProjectFiles): Config {
  return parseConfig(configText(files) ?? "{}");
}

/** The limits that the user has set, as against the defaults. */
export function readStatedLimits(files: ProjectFiles): Partial<Config["limits"]> {
  const stated = parseJson({ name: FILES.config, text: configText(files) ?? "{}" }) as Partial<Config>;
  return stated.limits ?? {};
}

/** The text of the config of a new project. Whatever the user has set already wins, and their comments stay. */
export function firstConfig(files: ProjectFiles, name: string, settings: { app?: unknown; test?: unknown }): string {
  let text = configText(files) ?? formatJson({ format: CONFIG_FORMAT, name });
  const wanted: [path: string[], value: unknown][] = [
    [["app"], settings.app],
    [["test"], settings.test],
    // Stricter than the defaults, which leave an older project as it was.
    [["roles", "tester", "at_end"], true],
    [["checks", "rebuild_seconds"], 5],
    ...FIRST_SETTINGS,
  ];
  const own = parseJson({ name: FILES.config, text });
  for (const [path, value] of wanted) {
    const stated = path.reduce((part, key) => Object(part)[key], own);
    if (value === undefined || stated !== undefined) continue;
    text = applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
  }
  return text;
}

/** A bare text is taken for the project's own config. */
export function parseConfig(file: JsonSource | string): Config {
  const source = typeof file === "string" ? { name: FILES.config, text: file } : file;
  return parseVersioned(source, configSchema, CONFIG_FORMAT);
}

function configText(files: ProjectFiles): string | undefined {
  return readProjectText(files, FILES.config, 1e6);
}
