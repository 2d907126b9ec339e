// What a person does to the repository. An act that git refuses, say because lha holds the index, is simply a failed act.
import { feature } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import type { Dice } from "./dice.ts";
import type { Repository } from "./repository.ts";
import { CONFIG_FILE, type Feature, forbid, formatJson, itemFile, PLAN_FILE, SHARED_FILE } from "./shelf.ts";

export interface Act {
  kind: string;
  /** Files that are saved before the script runs. */
  files?: Record<string, string>;
  script?: string;
  /** Told in place of a script that is hard to read. */
  summary?: string;
  rename?: { from: string; to: string };
  /** It can take records of lha's spend out of the working tree. */
  hidesSpend?: boolean;
}

interface Scene {
  repository: Repository;
  dice: Dice;
  /** A word that no other act uses. */
  mark: string;
  testLog: string;
  /** Whether a command of lha's is under way. */
  during: boolean;
}

export const TIDY_UP: Act = { kind: "commit everything", script: "git add --all && git commit -qm Tidy --allow-empty" };

/** Chooses among the acts that make sense now. Those on lha's branches are likely, since such a branch is short-lived. */
export function chooseAct(scene: Scene): Act {
  const { repository, dice, mark, during } = scene;
  const head = repository.head().replace("refs/heads/", "");
  const refs = [...repository.refs().keys()];
  const branches = refs.flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? []);
  const others = branches.filter((name) => name !== head && !name.startsWith("lha/"));
  const kept = branches.filter((name) => name !== head && name.startsWith("lha/"));
  const [other, ofLha] = [dice.pick(others), dice.pick(kept)];
  const renamed = dice.pick([head, ...others].filter((name) => name !== "HEAD"));

  const note = { [`src/${mark}`]: `${mark}\n` };
  const shared = { [SHARED_FILE]: `shared ${mark}\n` };
  const broken = { [itemFile(dice.pick(["F001", "F002"]))]: `broken ${mark}\n` };
  const any = dice.pick([note, note, shared, broken]);
  const [plan, config] = [editPlan(scene), addTestCommand(scene)];
  const add = (files: object) => `git add ${Object.keys(files).join(" ")}`;
  const commit = (files: Record<string, string>) => ({
    files,
    script: `${add(files)} && git commit -qm ${mark} ${Object.keys(files).join(" ")}`,
  });
  const hiding = (script: string) => ({ script, hidesSpend: true });

  const acts: Record<string, [weight: number, act: Omit<Act, "kind">]> = {
    "commit harmless code": [3, commit(note)],
    "commit conflicting code": [2, commit(shared)],
    "commit code that breaks a feature": [2, commit(broken)],
    amend: [2, { files: any, script: `${add(any)} && git commit -q --amend -m ${mark}` }],
    "reset --hard": [2, hiding(`git reset -q --hard ${dice.pick(["HEAD", "HEAD~", "HEAD~"])}`)],
    "reset --soft": [1, hiding("git reset -q --soft HEAD~")],
    stash: [2, { script: "git stash -q --include-untracked" }],
    "stash pop": [refs.includes("refs/stash") ? 15 : 0, { script: "git stash pop -q || ! git reset -q --merge" }],
    "leave an unstaged edit": [7, { files: dice.pick([shared, shared, shared, any]) }],
    "leave a staged edit": [3, { files: any, script: add(any) }],
    "create a branch": [during ? 6 : 2, hiding(`git checkout -q -b ${mark}`)],
    "switch branch": [other ? 5 : 0, hiding(`git checkout -q ${other}`)],
    "rename a branch": [
      renamed ? 2 : 0,
      {
        script: `git branch -m ${renamed} ${mark}`,
        rename: { from: `refs/heads/${renamed}`, to: `refs/heads/${mark}` },
      },
    ],
    "delete a branch": [other ? 3 : 0, { script: `git branch -qD ${other}` }],
    "leave a branch and delete it": [
      head === "HEAD" ? 0 : 1,
      hiding(`git checkout -qb ${mark} && git branch -qD ${head}`),
    ],
    detach: [1, hiding("git checkout -q --detach")],
    "edit the plan": [1, { files: plan }],
    "commit the plan": [1, commit(plan)],
    "edit the config": [1, { files: config }],
    "commit the config": [during ? 6 : 1, commit(config)],
    "commit on an lha branch": [ofLha ? 25 : 0, commitOn(ofLha, dice.pick([note, any]), mark)],
    "merge an lha branch": [ofLha ? 10 : 0, { script: `git merge -q --no-edit ${ofLha} || ! git merge --abort` }],
    "delete an lha branch": [ofLha ? 4 : 0, { script: `git branch -qD ${ofLha}` }],
    "switch to an lha branch": [ofLha ? 2 : 0, hiding(`git checkout -q ${ofLha}`)],
  };
  const kind = dice.weighted(Object.fromEntries(Object.entries(acts).map(([name, [weight]]) => [name, weight])));
  return { kind, ...acts[kind][1] };
}

/** Whether git went along with it. */
export async function perform(repository: Repository, { files = {}, script }: Act) {
  writeFiles(repository.dir, files);
  if (!script) return true;
  return repository.shell(script).then(
    () => true,
    () => false,
  );
}

function editPlan({ repository, dice, mark }: Scene) {
  const plan: Feature[] = JSON.parse(repository.read(PLAN_FILE) ?? "[]");
  const chosen = plan[dice.below(3)];
  const edit = dice.pick(["reword", "flip", "reorder", "add"]);
  if (edit === "reword") chosen.description += ` ${mark}`;
  if (edit === "flip") chosen.passes = !chosen.passes;
  if (edit === "reorder") plan.push(...plan.splice(1, 1));
  if (edit === "add") plan.push(feature(100 + plan.length, { description: `The shelf shows ${mark}` }));
  return { [PLAN_FILE]: formatJson(plan) };
}

function addTestCommand({ repository, dice, mark, testLog }: Scene) {
  const config = JSON.parse(repository.read(CONFIG_FILE) ?? "{}");
  config.test.push(`${forbid(dice.pick(["TODO", "FIXME"]), testLog)} # ${mark}`);
  return { [CONFIG_FILE]: formatJson(config) };
}

/** As from a second working tree, so that the person's own files stay as they are. */
function commitOn(branch: string, files: Record<string, string>, mark: string) {
  const [[path, text]] = Object.entries(files);
  const script = [
    "export GIT_INDEX_FILE=.git/second-index",
    `git read-tree ${branch}`,
    `git update-index --add --cacheinfo 100644,$(echo ${text.trim()} | git hash-object -w --stdin),${path}`,
    `git update-ref refs/heads/${branch} $(git commit-tree -p ${branch} -m ${mark} $(git write-tree))`,
  ].join(" && ");
  return { script, summary: `${path} on ${branch}` };
}
