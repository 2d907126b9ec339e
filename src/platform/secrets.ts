/** Credentials that their shape gives away. */
const SHAPES: Record<string, RegExp> = {
  "an Anthropic key": /\bsk-ant-[a-z]+\d\d-[\w-]{20,}/g,
  "an OpenAI key": /\bsk-(?:proj|svcacct)-[\w-]{32,}|\bsk-[A-Za-z0-9]{48}\b/g,
  "an AWS access key": /\b(?:AKIA|ASIA)[0-9A-Z]{16}\b/g,
  "a GitHub token": /\bgh[pousr]_[A-Za-z0-9]{36,}|\bgithub_pat_\w{40,}/g,
  "a Slack token": /\bxox[abprs]-\d[\w-]{20,}/g,
  "a Stripe key": /\b[rs]k_live_[A-Za-z0-9]{20,}/g,
  "a Google API key": /\bAIza[\w-]{35}\b/g,
  "an npm token": /\bnpm_[A-Za-z0-9]{36}\b/g,
  "a private key": /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\sA-Za-z0-9+/=]|\\n){20,}/g,
};

const MASK = "[masked]";

/** Says what kind of secret `text` holds, if it holds one of `known` or anything shaped like a credential. */
export function findSecret(text: string, known: readonly string[]): string | undefined {
  if (known.some((secret) => text.includes(secret))) return "a secret from the user's environment";
  return Object.entries(SHAPES).find(([, shape]) => text.search(shape) >= 0)?.[0];
}

/** `value` with every secret masked, in strings at any depth. */
export function maskSecrets<T>(value: T, known: readonly string[]): T {
  if (typeof value === "string") return maskText(value, known) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => maskSecrets(item, known)) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, maskSecrets(item, known)])) as T;
}

function maskText(text: string, known: readonly string[]): string {
  // Longest first: masking a secret inside a longer one would leave the rest of that one in the clear.
  const masked = known
    .filter((secret) => text.includes(secret))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  return Object.values(SHAPES).reduce((rest, shape) => rest.replace(shape, MASK), masked);
}

/** `text` without the user and password of any address in it. */
export function withoutLogin(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@/g, "");
}
