// What a fault run has to show for itself, read from git, the traces and the model's side of the wire.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readRecords } from "../../../src/project/records.ts";
import { listTraces, readTrace } from "../../../src/trace/read.ts";
import { dirty, read, tracked } from "../../repo/support.ts";
import { lha, userGit } from "../../support/lha.ts";
import { idOf } from "../../support/project.ts";
import type { scratchEnv } from "../../support/scratch.ts";

/** A whole reply that the model sent. */
export interface Served {
  /** No two replies have the same. */
  text: string;
  /** A hash of the request. */
  asked: string;
  /** It was the last before a kill, so lha may never have seen it. */
  inFlight: boolean;
}

interface Run {
  dir: string;
  env: ReturnType<typeof scratchEnv>;
  features: number;
  /** The branch after each kill. */
  tips: string[];
  served: Served[];
}

/** Each list under `harm` should be empty. */
export async function audit({ dir, env, features, tips, served }: Run) {
  const history = userGit(dir, "rev-list", "HEAD").split("\n");
  const records = readRecords(dir);
  const ids = Array.from({ length: features }, (_, at) => idOf(at + 1));
  const landings = ["init", ...ids].map((name) => {
    const titles = userGit(
      dir,
      "log",
      "--format=%s",
      `--grep=^${name === "init" ? "Plan" : `\\(Repair \\)\\?${name}`}: `,
    );
    return { name, count: titles.split("\n").filter(Boolean).length };
  });

  const traces = join(dir, ".lha/local/traces");
  const replies = listTraces(traces).flatMap((id) => readTrace(traces, id).filter((event) => event.type === "reply"));
  const whole = replies.filter(({ discarded }) => !discarded);
  const sessionOf = new Map(whole.flatMap(({ content, session }) => content.map((block) => [block.text, session])));
  const kept = served.filter(({ text }) => sessionOf.has(text));
  const lost = served.filter(({ text }) => !sessionOf.has(text));
  const failed = records.filter(({ outcome }) => outcome === "failed").map(({ id }) => id);
  const repeats = kept.flatMap(({ text, asked }, at) => {
    const earlier = kept.slice(0, at).findLast((other) => other.asked === asked);
    if (!earlier) return [];
    // The attempt after a failed one is new work, though its reviewer may be shown the very same.
    const [before, now] = [sessionOf.get(earlier.text), sessionOf.get(text)];
    return { text, isNewAttempt: before !== now && failed.includes(before) };
  });
  const verdicts = whole.filter(({ agent }) => agent.startsWith("reviewer")).map(({ session }) => session);
  const uncounted = replies.length - records.reduce((sum, { steps }) => sum + steps, 0);
  const verify = await lha(dir, ["verify"], env);
  const usersWork = [...dirty(dir), read(dir, "edited"), userGit(dir, "show", ":staged")].join();

  return {
    figures: {
      replies: served.length,
      repliesLostInFlight: lost.filter(({ inFlight }) => inFlight).length,
      attemptsFailedByCrashes: failed.length,
      requestsRepeatedByNextAttempt: repeats.filter(({ isNewAttempt }) => isNewAttempt).length,
    },
    harm: {
      lostCommits: [
        ...tips.filter((tip) => !history.includes(tip)),
        ...landings.filter(({ count }) => count === 0).map(({ name }) => name),
      ],
      doubledCommits: landings.filter(({ count }) => count > 1).map(({ name }) => name),
      falsePasses: [
        ...history.flatMap((commit) => falsePassesIn(dir, commit)),
        ...(verify.failed ? [verify.stdout] : []),
      ],
      repliesPaidTwice: [
        ...lost.filter(({ inFlight }) => !inFlight).map(({ text }) => `${text} was lost`),
        ...repeats.filter(({ isNewAttempt }) => !isNewAttempt).map(({ text }) => text),
        ...verdicts.filter((session, at) => verdicts.indexOf(session) < at).map((session) => `review of ${session}`),
      ],
      uncountedSpend: uncounted === 0 ? [] : [`${uncounted} replies are in no record`],
      disturbedWork: usersWork === " M edited,M  staged,new,new" ? [] : [usersWork],
      gitLocksLeft: readdirSync(join(dir, ".git"), { recursive: true }).filter((name) => /\.lock$/.test(String(name))),
    },
  };
}

/** In every commit, a feature passes exactly if its code and its check are there. */
export function falsePassesIn(dir: string, commit: string) {
  const files = tracked(dir, commit);
  if (!files.includes("feature_list.json")) return [];
  const plan: { id: string; passes: boolean }[] = JSON.parse(userGit(dir, "show", `${commit}:feature_list.json`));
  return plan
    .filter(({ id, passes }) =>
      [`items/${id}`, `.lha/checks/${id}.json`].some((path) => files.includes(path) !== passes),
    )
    .map(({ id }) => `${id} in ${commit}`);
}
