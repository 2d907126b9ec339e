// The app at one size under one version of lha, and a way to run a command on it and watch from outside.
import { execa } from "execa";
import { APPROVE, featureOf, TEXT_SEARCH_ONLY } from "../../test/support/project.ts";
import { scratch, scratchEnv } from "../../test/support/scratch.ts";
import { type StandInReply, startStandIn } from "../../test/support/stand-in.ts";
import { type Counter, startCounter } from "./counter.ts";
import { type Feature, featuresOf } from "./features.ts";
import { makeRepository } from "./history.ts";
import type { Version } from "./versions.ts";

export interface Project {
  dir: string;
  bin: string;
  env: Record<string, string | undefined>;
  counter: Counter;
  /** The features that passed at first, and those that no measure has taken yet. */
  built: Feature[];
  open: Feature[];
  /** Rule 3's time for the last feature that `lha code` landed. */
  replayMs?: number;
}

/** A request to the model. It has no `reply` if the script had run out. */
export interface Exchange {
  role: string;
  last: string;
  reply?: StandInReply;
  opened: number;
  closed: number;
}

export type Run = Awaited<ReturnType<typeof runLha>>;

export async function makeProject(
  { bin, config: own }: Version,
  skeleton: Record<string, string>,
  { size, open, rejections }: { size: number; open: number; rejections: number },
): Promise<Project> {
  const counter = await startCounter();
  const config = { format: 1, name: "back-office", ...own, limits: { rejections }, memory: TEXT_SEARCH_ONLY };
  const files = { ...skeleton, "counter-port": `${counter.port}\n`, ".lha/config.json": JSON.stringify(config) };
  const features = featuresOf(size, open);
  const dir = await makeRepository(files, features, size);
  // A home of its own, so that no version finds a cache that another has filled.
  const { stdout: registry } = await execa("npm", ["config", "get", "registry"]);
  const env = scratchEnv({ HOME: scratch(), XDG_CACHE_HOME: scratch(), npm_config_registry: registry });
  return { dir, bin, env, counter, built: features.slice(0, size), open: features.slice(size) };
}

/** The coder gives each feature's `replies` in turn, and the reviewer approves at once. Any other request stops lha. */
export async function runLha(
  { dir, bin, env, counter }: Project,
  args: string[],
  replies: Map<string, StandInReply[]>,
) {
  const exchanges: Exchange[] = [];
  const model = await startStandIn(
    (request) => {
      const { role, turn, last } = request;
      const reply = { reviewer: APPROVE, coder: replies.get(featureOf(request))?.[turn] }[role as string];
      const opened = performance.now();
      exchanges.push({ role, last, reply, opened, closed: opened + (reply?.delayMs ?? 0) });
      if (!reply) child.kill("SIGINT");
      return reply ?? { text: "The script is over.", delayMs: 60_000 };
    },
    { keep: false },
  );
  counter.take();
  const started = performance.now();
  const options = { cwd: dir, env: { ...env, ...model.env }, extendEnv: false, input: "", reject: false };
  const child = execa(process.execPath, [bin, ...args, "--json"], options);
  const { exitCode, stdout, stderr } = await child;
  const ms = performance.now() - started;
  await model.close();
  const events = stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));

  function assert(holds: unknown, expected: string): asserts holds {
    if (holds) return;
    const evidence = [exchanges.at(-1)?.last.slice(0, 3000), ...model.rejected, stderr.slice(-2000)].join("\n\n");
    throw new Error(`Expected ${expected}. lha ${args.join(" ")} exited with ${exitCode}:\n${evidence}`);
  }
  return { ms, exchanges, events, counts: counter.take(), assert };
}
