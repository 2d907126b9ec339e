type Variables = Record<string, string | undefined>;

export const PROVIDERS = ["anthropic", "bedrock", "vertex", "foundry", "openai", "openai-compatible"] as const;
export type Provider = (typeof PROVIDERS)[number];

interface Names {
  /** Where requests go. */
  addresses: string[];
  /** What lets a request in. The first is the one that messages name. */
  keys: string[];
  /** What is sent along with a key, and so goes only where that may. */
  companions: string[];
  others: string[];
}

const OPENAI: Names = {
  addresses: ["OPENAI_BASE_URL"],
  keys: ["OPENAI_API_KEY"],
  companions: ["OPENAI_CUSTOM_HEADERS", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"],
  others: [],
};

/** The variables of each provider, under the names that its own SDK or Claude Code reads. */
export const VARIABLES: Record<Provider, Names> = {
  anthropic: {
    addresses: ["ANTHROPIC_BASE_URL"],
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    companions: ["ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_WORKSPACE_ID"],
    others: [],
  },
  bedrock: {
    addresses: ["ANTHROPIC_BEDROCK_BASE_URL"],
    keys: ["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"],
    companions: ["ANTHROPIC_CUSTOM_HEADERS", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"],
    others: ["AWS_REGION", "AWS_DEFAULT_REGION", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"],
  },
  vertex: {
    addresses: ["ANTHROPIC_VERTEX_BASE_URL"],
    keys: ["GOOGLE_OAUTH_ACCESS_TOKEN"],
    companions: ["ANTHROPIC_CUSTOM_HEADERS"],
    others: ["CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "CLAUDE_CODE_SKIP_VERTEX_AUTH"],
  },
  foundry: {
    addresses: ["ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"],
    keys: ["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"],
    companions: ["ANTHROPIC_CUSTOM_HEADERS"],
    others: [],
  },
  openai: OPENAI,
  "openai-compatible": OPENAI,
};

const HEADER = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*(.*)$/;

/** The variables that name where a cloud's SDK finds its login. Their usual places are in the home folder. */
export const LOGIN_PATHS = [
  "AWS_CONFIG_FILE",
  "AWS_SHARED_CREDENTIALS_FILE",
  "AWS_WEB_IDENTITY_TOKEN_FILE",
  "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
  "GOOGLE_APPLICATION_CREDENTIALS",
  "CLOUDSDK_CONFIG",
];

/** How to reach one provider. */
export interface Access {
  variables: Variables;
  /** The variable by which the project's `.env` has named the address. No credential from elsewhere goes there. */
  addressFromFile?: string;
  /** The environment has a key that is left out for that reason. */
  keyWithheld: boolean;
}

/** `file` is the project's `.env`, which anyone who can commit may have written. */
export function accessTo(provider: Provider, env: Variables, file: Variables): Access {
  const { addresses, keys, companions, others } = VARIABLES[provider];
  const sets = (source: Variables, names: string[]): string | undefined => names.find((name) => source[name]);
  const addressFromFile = sets(env, addresses) ? undefined : sets(file, addresses);
  const take = (names: string[], ...sources: Variables[]): [string, string | undefined][] =>
    names.map((name) => [name, sources.find((source) => source[name])?.[name]?.trim()]);
  // Half of an AWS login from each place is no login.
  const ownKeys = provider === "bedrock" && sets(env, keys) ? [env] : [env, file];
  const variables = Object.fromEntries([
    ...take(addresses, addressFromFile ? file : env),
    ...take([...keys, ...companions], ...(addressFromFile ? [file] : ownKeys)),
    ...take(others, env, file),
  ]);
  return { variables, addressFromFile, keyWithheld: Boolean(addressFromFile && sets(env, keys)) };
}

/** The values in `variables` that would let somebody in to the provider. */
export function credentialsIn(provider: Provider, variables: Variables): string[] {
  const { keys, companions } = VARIABLES[provider];
  const headers = companions
    .filter((name) => name.endsWith("_HEADERS"))
    .flatMap((name) => Object.entries(parseHeaders(variables[name])))
    .flatMap(([name, value]) => (/auth|key|token|secret|cookie/i.test(name) ? value.replace(/^\w+ /, "") : []));
  const named = [...keys, ...companions.filter((name) => name.endsWith("_TOKEN"))];
  return [...named.flatMap((name) => variables[name]?.trim() || []), ...headers];
}

/** Lines of `Name: value`, as the vendors' SDKs read them. */
export function parseHeaders(text?: string): Record<string, string> {
  const headers = headerLines(text).map((line) => HEADER.exec(line)?.slice(1));
  return Object.fromEntries(headers.filter((header) => header !== undefined));
}

export function areHeaders(text?: string): boolean {
  return headerLines(text).every((line) => HEADER.test(line));
}

/** A `.env` file or a shell's quotes may leave a line feed as its two characters. */
function headerLines(text = ""): string[] {
  return text.split(/[\r\n]|\\n(?=[\w-]+:)/).flatMap((line) => line.trim() || []);
}
