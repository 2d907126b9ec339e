import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { LhaError, run } from "../../index.ts";
import { serveRecording } from "../../model-server/recording.ts";
import { git } from "../../platform/git.ts";
import { formatJson } from "../../platform/json.ts";
import { packagePath, readTemplate } from "../../platform/paths.ts";
import { shellWord } from "../../platform/text.ts";
import { CONFIG_FORMAT } from "../../project/config.ts";
import { FILES } from "../../project/layout.ts";
import { addExamples, type Define } from "../command.ts";
import { inTerminal } from "../sessions.ts";

const NOTICE = `The model's replies in this demo are recorded: no key is used, and the costs shown are not spent.
The tools, the browser, the gate, git and Milvus all really run.\n\n`;

export const define: Define = (command, action) => {
  command.argument("[folder]", "a new or empty folder to build in (default: lha-demo)");
  addExamples(command, "lha demo", "lha demo ~/chat-demo");
  command.action(
    action(async ({ cwd, env }, folder: string | undefined) => {
      const dir = folder === undefined ? unusedFolder(join(cwd, "lha-demo")) : resolve(cwd, folder);
      prepareFolder(dir);
      process.stderr.write(NOTICE);
      const endpoint = await serveRecording(packagePath("templates/demo/replies.jsonl"));
      const others = Object.entries(env).filter(([name]) => !/^(ANTHROPIC_|LHA_(MODEL|AGENT)$)/.test(name));
      const demoEnv = {
        ...Object.fromEntries(others),
        LHA_PROVIDER: "anthropic",
        ANTHROPIC_BASE_URL: endpoint.url,
        ANTHROPIC_API_KEY: "recorded",
      };
      return inTerminal({ cwd: dir, env: demoEnv }, {}, async (options) => {
        // A repository of its own, or a demo started inside another would commit to that one.
        await git({ dir, env: Object.fromEntries(others) }, ["init", "--quiet", "--initial-branch=main"]);
        const result = await run({ ...options, prompt: readTemplate("demo/prompt.md").trim(), features: 5 });
        return { ...result, message: result.message && `${result.message}\n${describeNextSteps(dir)}` };
      }).finally(endpoint.close);
    }),
  );
};

function unusedFolder(wanted: string): string {
  let dir = wanted;
  for (let number = 2; !isUnused(dir); number++) dir = `${wanted}-${number}`;
  return dir;
}

function isUnused(dir: string): boolean {
  const stats = statSync(dir, { throwIfNoEntry: false });
  return !stats || (stats.isDirectory() && readdirSync(dir).length === 0);
}

function prepareFolder(dir: string): void {
  if (!isUnused(dir)) throw new LhaError(`${dir} is not empty`, "Nothing was changed. Name a new folder.");
  const config = join(dir, FILES.config);
  mkdirSync(dirname(config), { recursive: true });
  // The demo's lessons are of no use to the user's own projects, and its recording answers no advice and has no tester.
  const settings = { memory: { share: false }, checks: { sabotage: false }, roles: { tester: { at_end: false } } };
  writeFileSync(config, formatJson({ format: CONFIG_FORMAT, ...settings }));
}

function describeNextSteps(dir: string): string {
  return `
That was a replay of recorded replies. To open the app:
  cd ${shellWord(dir)} && PORT=3000 bash init.sh
and visit http://localhost:3000 in two windows. To see how it was built: lha ui`;
}
