// Judges lha by what it does to the repository and asks of the model, never by what it says. The person acts only while
// lha stands still, and the refs are read on both sides of each act, so every other move of a ref is lha's.
import { readFileSync } from "node:fs";
import type { StandInRequest } from "../support/stand-in.ts";
import { Edits } from "./edits.ts";
import type { Ending } from "./lha-process.ts";
import type { Act } from "./person.ts";
import type { Refs, Repository } from "./repository.ts";
import { type Files, forbiddenWords, isProved, isState, PLAN_FILE, passingIn, REPLY_USD, wordsOf } from "./shelf.ts";

export interface Flags {
  review: boolean;
  /** Whether one session may land while another works, and how many other models may be at work. */
  parallel: boolean;
  others: number;
  budget?: number;
}

interface Command extends Flags {
  /** Where its work may land: what was checked out at its start, or before it showed any sign of a session. */
  homes: Set<string>;
  hasBegun: boolean;
}

export interface Findings {
  violation(kind: string, detail: string): void;
  move(description: string, isLanding: boolean, passes?: number): void;
}

export class Oracle {
  readonly #repository: Repository;
  readonly #testLog: string;
  readonly #findings: Findings;
  readonly #edits: Edits;
  readonly #commands: Command[] = [];
  /** The command in which each session's trace appeared. */
  readonly #sessions = new Map<string, Command>();
  readonly #known: Set<string>;
  readonly #personsCommits = new Set<string>();
  readonly #madeOnLhaBranch = new Set<string>();
  readonly #reviewedMarks = new Set<string>();
  #refs: Refs;
  /** The least that lha must know it has spent. */
  #spent = 0;
  #spendIsHidden = false;

  constructor(repository: Repository, testLog: string, findings: Findings) {
    this.#repository = repository;
    this.#testLog = testLog;
    this.#findings = findings;
    this.#edits = new Edits(repository);
    this.#refs = repository.refs();
    this.#known = new Set(this.#refs.values());
  }

  get #command() {
    return this.#commands.at(-1) as Command;
  }

  commandStarts(flags: Flags) {
    this.#commands.push({ ...flags, homes: new Set([this.#repository.head()]), hasBegun: false });
    if (this.#spendIsHidden) this.#spent = 0;
  }

  async commandEnded({ exit, output }: Ending) {
    await this.#lookAtEverything();
    const { violation } = this.#findings;
    this.#command.hasBegun = true;
    // The other session's reply may have been on its way.
    if (exit === "killed" && this.#command.parallel) this.#spendIsHidden = true;
    if (exit === "crashed" || exit === "hung") violation(`lha ${exit}`, output.slice(-1000));
    const failure = /unexpected failure.*/s.exec(output)?.[0];
    if (failure) violation("unexpected failure", failure.slice(0, 1000));
    const locks = this.#repository.list(".git").filter((name) => name.endsWith(".lock"));
    if (exit === 6 || output.includes("another git command holds")) violation("a lock blocks lha", output.slice(-300));
    else if (typeof exit === "number" && locks.length > 0) violation("a lock is left", locks.join(", "));
  }

  requested({ role, body }: StandInRequest, isPaid: boolean) {
    const { budget = Infinity, others } = this.#command;
    this.#command.hasBegun = true;
    // Another session's reply may come between lha's look at the budget and this request.
    if (this.#spent - others * REPLY_USD >= budget) {
      this.#findings.violation("5: a request over the budget", `$${this.#spent} of $${budget} was spent`);
    }
    if (isPaid) this.#spent += REPLY_USD;
    if (role === "reviewer") for (const mark of marksIn(JSON.stringify(body.messages))) this.#reviewedMarks.add(mark);
  }

  /** Has the person do `act`, and takes what changes meanwhile for their doing. */
  async personDoes(act: Act, perform: () => Promise<boolean>) {
    await this.#lookAtEverything();
    const succeeded = await perform();
    this.#refs = this.#repository.refs();
    for (const commit of await this.#newCommits()) {
      this.#personsCommits.add(commit);
      if ([...this.#refs].some(([ref, tip]) => tip === commit && ref.includes("/lha/")))
        this.#madeOnLhaBranch.add(commit);
    }
    await this.#edits.note(Object.keys(act.files ?? {}));
    if (act.hidesSpend && this.#commands.length > 0) [this.#spendIsHidden, this.#spent] = [true, 0];
    for (const { homes, hasBegun } of this.#commands) {
      if (succeeded && act.rename && homes.delete(act.rename.from)) homes.add(act.rename.to);
      if (!hasBegun) homes.add(this.#repository.head());
    }
  }

  /** Judges each move of a ref since the last look. */
  async look() {
    for (const id of this.#repository.list(".lha/local/traces")) {
      if (id.startsWith(".") || this.#sessions.has(id)) continue;
      this.#sessions.set(id, this.#command);
      this.#command.hasBegun = true;
    }
    const [before, after] = [this.#refs, this.#repository.refs()];
    const moved = [...new Set([...before.keys(), ...after.keys()])].filter((ref) => before.get(ref) !== after.get(ref));
    if (moved.length === 0) return;
    this.#refs = after;
    for (const ref of moved) await this.#judgeMove(ref, before.get(ref), after.get(ref));
    for (const commit of await this.#newCommits()) {
      const [parent] = await this.#repository.parents(commit);
      const [from, to] = [
        parent ? await this.#repository.files(parent) : new Map(),
        await this.#repository.files(commit),
      ];
      this.#judgePasses(from, to);
      const passes = this.#passesWritten(from, to);
      if (passes.length > 1) this.#findings.violation("features share a commit", passes.join(" "));
    }
    const kept = await this.#repository.reachable(after.values());
    for (const commit of await this.#repository.reachable(before.values())) {
      if (!this.#personsCommits.has(commit) || kept.has(commit)) continue;
      const lostBy = /lha\/\w+/.exec(moved.join())?.[0] ?? "their branch";
      const what = this.#madeOnLhaBranch.has(commit) ? "commit" : "commit from another branch";
      this.#findings.violation(`4: a person's ${what} on ${lostBy} is lost`, commit.slice(0, 8));
    }
  }

  async #lookAtEverything() {
    await this.look();
    for (const loss of await this.#edits.losses()) this.#findings.violation("4: a person's edit is lost", loss);
  }

  async #newCommits() {
    const commits = [...(await this.#repository.reachable(this.#refs.values()))].filter((id) => !this.#known.has(id));
    for (const commit of commits) this.#known.add(commit);
    return commits;
  }

  async #judgeMove(ref: string, from: string | undefined, to: string | undefined) {
    const { move, violation } = this.#findings;
    const description = `${ref} ${from?.slice(0, 8) ?? "(new)"} → ${to?.slice(0, 8) ?? "(deleted)"}`;
    const isHome = this.#commands.some(({ homes }) => homes.has(ref));
    const isLhas = !/^(HEAD|refs\/heads\/(?!lha\/))/.test(ref);
    if (!from || !to) {
      move(description, false);
      if (!isLhas) violation("1: lha made or deleted a person's branch", ref);
      return;
    }
    const [before, after] = [await this.#repository.files(from), await this.#repository.files(to)];
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter((at) => before.get(at) !== after.get(at));
    // A branch of lha's counts as the person's only while they have it checked out.
    if (isLhas && !(isHome && ref === this.#repository.head())) return move(description, false);
    const hasCode = !changed.every(isState);
    const passes = this.#passesWritten(before, after).length;
    move(`${description}: ${changed.join(" ")}`, hasCode || passes > 0, passes);
    if (this.#known.has(to) || (await this.#repository.parents(to))[0] !== from) this.#judgePasses(before, after);
    if (!hasCode) return;

    const homes = this.#homesOf(changed, before);
    if (!homes.includes(ref))
      violation("1: work landed on another branch", `${ref}, not ${[...new Set(homes)].join(" or ")}`);
    if (this.#command.review) violation("5: code landed under --review", ref);
    this.#judgeCode(before, after);
  }

  /** Where the session whose record is among `changed` may land. Once its branch is gone, that is up to this command. */
  #homesOf(changed: string[], before: Files) {
    const began = changed.flatMap((path) => {
      const id = /^\.lha\/sessions\/(.+)\.json$/.exec(path)?.[1];
      const hadEnded = id && (JSON.parse(before.get(path) ?? "{}").outcome ?? "interrupted") !== "interrupted";
      return [...((id && !hadEnded && this.#sessions.get(id)?.homes) || [])];
    });
    return began.length > 0 && began.every((ref) => this.#refs.has(ref)) ? began : [...began, ...this.#command.homes];
  }

  #judgeCode(before: Files, after: Files) {
    const { violation } = this.#findings;
    for (const id of passingIn(before)) {
      if (isProved(before, id) && !isProved(after, id)) violation("1: a landing breaks a check", id);
    }
    const [oldWords, words] = [wordsOf(before), wordsOf(after)];
    const sorted = (line: string[]) => line.toSorted().join(" ");
    const runs = readFileSync(this.#testLog, "utf8").split("\n");
    for (const word of forbiddenWords(before).filter((word) => !oldWords.includes(word))) {
      if (words.includes(word)) violation("1: a landing fails a test command", `it holds ${word}`);
      else if (!runs.some((run) => sorted(run.split(" ")) === sorted([word, ...words]))) {
        violation("1: a test command never ran on what landed", `the one that forbids ${word}`);
      }
    }
    for (const mark of new Set(marksIn(words.join(" ")))) {
      if (!oldWords.includes(mark) && !this.#reviewedMarks.has(mark)) violation("6: the reviewer never saw it", mark);
    }
  }

  #judgePasses(before: Files, after: Files) {
    for (const id of this.#passesWritten(before, after)) {
      if (!isProved(after, id)) this.#findings.violation("2: a pass without its proof", id);
    }
  }

  #passesWritten(before: Files, after: Files) {
    if (this.#edits.plans.has(after.get(PLAN_FILE))) return [];
    return passingIn(after).filter((id) => !passingIn(before).includes(id));
  }
}

function marksIn(text: string) {
  return text.match(/model-\d+/g) ?? [];
}
