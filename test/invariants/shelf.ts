// The project of every history. Its checks and test commands are so simple that a tree's files tell their results.
import { feature, TEXT_SEARCH_ONLY } from "../support/project.ts";

/** A tree's texts, by path. */
export type Files = ReadonlyMap<string, string>;
export type Feature = ReturnType<typeof feature>;

export const PLAN_FILE = "feature_list.json";
export const CONFIG_FILE = ".lha/config.json";
/** Both the model and the person rewrite this file, so they conflict in it. */
export const SHARED_FILE = "src/shared";
const MODEL = "claude-opus-5-6";
export const REPLY_USD = 0.25;
export const REPLY_TOKENS = 250;

export const itemFile = (id: string) => `src/${id}`;
export const isState = (path: string) => /^(spec\.md|feature_list\.json|progress\.md|\.lha\/.*)$/.test(path);
export const formatJson = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

/** Twelve features, of which the first is built. Test commands write to `testLog`. */
export function firstFiles(testLog: string, checks = {}): Record<string, string> {
  return {
    "init.sh": "true\n",
    "spec.md": "A shelf of items.\n",
    [SHARED_FILE]: "shared\n",
    [itemFile("F001")]: "item F001\n",
    ".lha/checks/F001.json": formatJson({ steps: checkSteps("F001") }),
    [PLAN_FILE]: formatJson(Array.from({ length: 12 }, (_, i) => feature(i + 1, { passes: i === 0 }))),
    [CONFIG_FILE]: formatJson({
      app: false,
      model: MODEL,
      prices: { [MODEL]: { input: 0, output: (REPLY_USD / REPLY_TOKENS) * 1e6 } },
      limits: { attempts: 99, rejections: 3 },
      checks: { timeout_ms: 20_000, ...checks },
      memory: TEXT_SEARCH_ONLY,
      test: [forbid("BUG", testLog)],
    }),
  };
}

export function checkSteps(id: string) {
  return [
    { do: "run", command: `cat ${itemFile(id)}` },
    { expect: "output", exit: 0, contains: `item ${id}` },
  ];
}

/** A test command that fails if the code holds `word`. It logs the word and the code that it ran on. */
export function forbid(word: string, testLog: string) {
  return `code=$(cat src/*); echo ${word} $code >> '${testLog}'; case $code in *${word}*) exit 1;; esac`;
}

/** The words that the tree's own test commands forbid. */
export function forbiddenWords(files: Files) {
  return [...(files.get(CONFIG_FILE) ?? "").matchAll(/; echo (\w+) /g)].map(([, word]) => word);
}

/** The words of the tree's code. */
export function wordsOf(files: Files) {
  return [...files].flatMap(([path, text]) => (path.startsWith("src/") ? (text.match(/\S+/g) ?? []) : []));
}

export function passingIn(files: Files) {
  const plan: Feature[] = JSON.parse(files.get(PLAN_FILE) ?? "[]");
  return plan.filter(({ passes }) => passes).map(({ id }) => id);
}

/** Whether the tree has a check for the feature, and code that passes it. */
export function isProved(files: Files, id: string) {
  return files.has(`.lha/checks/${id}.json`) && Boolean(files.get(itemFile(id))?.includes(`item ${id}`));
}
