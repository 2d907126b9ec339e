// One history: a few commands of lha's, with a person's acts and kills between and inside them, all chosen by a seed.
import pLimit from "p-limit";
import { featureOf } from "../support/project.ts";
import type { StandInReply, StandInRequest } from "../support/stand-in.ts";
import { Dice } from "./dice.ts";
import type { LhaProcess } from "./lha-process.ts";
import { chooseConduct, replyTo } from "./model.ts";
import { type Flags, Oracle } from "./oracle.ts";
import { type Act, chooseAct, perform, TIDY_UP } from "./person.ts";
import type { Repository } from "./repository.ts";
import { REPLY_TOKENS, REPLY_USD } from "./shelf.ts";

export interface Result {
  seed: number;
  /** What happened, a line a step. */
  steps: string[];
  /** One kind for each. The details are among the steps. */
  violations: string[];
  /** One for each act that git did not refuse. */
  acts: string[];
  counts: Record<"commands" | "kills" | "landings" | "landings of a stack" | "refused acts", number>;
}

/** An act or a kill inside a command. It is due once lha has started `spawns` processes after the first `after`. */
interface Interruption {
  what: "act" | "kill";
  after: "start" | "coder" | "reviewer";
  spawns: number;
}

/** About as many processes as lha starts between one of these points and the next. */
const SPAWNS_AFTER = { start: 40, coder: 40, reviewer: 40 };
/** From this seed on, histories are about the merge queue. In the even ones every replay counts as long. */
export const FIRST_QUEUE_SEED = 10_000;
const COMMANDS = { code: 16, "run --max-sessions 2": 2, "run --max-sessions 2 --parallel 2": 2 };
const QUEUE_COMMANDS = { "run --max-sessions 3": 1, "run --max-sessions 4 --parallel 3": 2 };
/** Sessions that were left open, and work that no longer fits, may each take a command. */
const CLOSING_COMMANDS = 5;

export class History {
  readonly #result: Result;
  readonly #lha: LhaProcess;
  readonly #repository: Repository;
  readonly #testLog: string;
  readonly #oracle: Oracle;
  /** Each has its own, so that a change in how often lha asks the model does not change the commands. */
  readonly #dice: Record<"commands" | "person" | "model", Dice>;
  readonly #inTurn = pLimit(1);
  #interruptions: Interruption[] = [];
  #reached = new Set<string>();
  #isParallel = false;
  #isClosing = false;
  #marks = 0;
  #spawns = 0;
  #spent = 0;

  constructor(seed: number, lha: LhaProcess, repository: Repository, testLog: string) {
    const counts = { commands: 0, kills: 0, landings: 0, "landings of a stack": 0, "refused acts": 0 };
    this.#result = { seed, steps: [], violations: [], acts: [], counts };
    this.#lha = lha;
    this.#repository = repository;
    this.#testLog = testLog;
    this.#dice = { commands: new Dice(`${seed} c`), person: new Dice(`${seed} p`), model: new Dice(`${seed} m`) };
    this.#oracle = new Oracle(repository, testLog, {
      violation: (kind, detail) => this.#violation(kind, detail),
      move: (description, isLanding, passes = 0) => {
        this.#tell(`  lha moves ${description}`);
        if (isLanding) counts.landings++;
        if (passes > 1) counts["landings of a stack"]++;
      },
    });
  }

  async play(): Promise<Result> {
    await this.#playSteps().catch((error) => this.#cannotJudge(error));
    return this.#result;
  }

  async #playSteps() {
    const dice = this.#dice.commands;
    for (let left = 2 + dice.below(2); left > 0; left--) {
      for (let acts = dice.below(3); acts > 0; acts--) await this.#act(false);
      await this.#randomCommand(dice);
    }
    for (let acts = 1 + dice.below(2); acts > 0; acts--) await this.#act(false);
    await this.#close();
  }

  /** The script of the stand-in. */
  answer(request: StandInRequest): Promise<StandInReply> {
    return this.#inTurn(async () => {
      const conduct = this.#isClosing ? "is honest" : chooseConduct(request, this.#dice.model);
      const mark = `model-${++this.#marks}`;
      this.#tell(`  the ${request.role} of ${featureOf(request)} ${conduct} (turn ${request.turn}, ${mark})`);
      this.#reached.add(request.role);
      // A parallel session might move a ref at the same time, so then it has to wait for a quiet moment.
      const killed = !this.#isParallel && (await this.#interrupt());
      const reply = replyTo(request, conduct, mark, this.#dice.model);
      const isPaid = !killed && !reply.fault;
      this.#oracle.requested(request, isPaid);
      if (isPaid) this.#spent += REPLY_USD;
      return { ...reply, usage: { input_tokens: 1, output_tokens: REPLY_TOKENS } };
    });
  }

  async #randomCommand(dice: Dice) {
    const isQueue = this.#result.seed >= FIRST_QUEUE_SEED;
    const command = dice.weighted<string>(isQueue ? QUEUE_COMMANDS : COMMANDS);
    const review = dice.percent(isQueue ? 8 : 22);
    const budget = dice.percent(15) ? this.#spent + REPLY_USD * dice.pick([1, 1, 2, 3]) : undefined;
    const kinds = [
      ...Array<"act">(dice.pick([0, 1, 1, 2])).fill("act"),
      ...(dice.percent(25) ? ["kill" as const] : []),
    ];
    this.#interruptions = kinds.map((what) => {
      const after = dice.weighted({ start: 1, coder: 3, reviewer: 3 });
      return {
        what,
        after,
        spawns: after !== "start" && dice.percent(35) ? 0 : 1 + dice.below(SPAWNS_AFTER[after] * (isQueue ? 6 : 1)),
      };
    });
    const args = [...command.split(" "), ...(review ? ["--review"] : []), ...(budget ? ["--budget", `${budget}`] : [])];
    const others = Number(/--parallel (\d+)/.exec(command)?.[1] ?? 1) - 1;
    await this.#run(args, { review, budget, others, parallel: isQueue || others > 0 });
  }

  /** With nothing uncommitted, an idle person and an honest model, something has to land. */
  async #close() {
    const { counts } = this.#result;
    const before = counts.landings;
    this.#isClosing = true;
    this.#interruptions = [];
    for (let tries = 0; tries < CLOSING_COMMANDS && counts.landings === before; tries++) {
      await this.#do(TIDY_UP, "");
      await this.#run(["code"], { review: false, others: 0, parallel: false });
    }
    if (counts.landings === before) this.#violation("no progress", `${CLOSING_COMMANDS} commands landed nothing`);
  }

  async #run(args: string[], flags: Flags) {
    this.#tell(`lha ${args.join(" ")} (on ${this.#repository.head()})`);
    this.#result.counts.commands++;
    this.#reached = new Set(["start"]);
    this.#isParallel = flags.parallel;
    this.#spawns = 0;
    this.#oracle.commandStarts(flags);
    const ending = await this.#lha.run(["-C", this.#repository.dir, ...args], (quiet) =>
      this.#inTurn(async () => {
        this.#spawns++;
        await this.#oracle.look();
        for (const one of this.#interruptions) if (this.#reached.has(one.after)) one.spawns--;
        if (quiet) await this.#interrupt();
      }).catch((error) => this.#cannotJudge(error)),
    );
    await this.#inTurn(() => this.#oracle.commandEnded(ending));
    const lastWords =
      ending.output
        .match(/^(?!warning: Memory).+/gm)
        ?.slice(-2)
        .join(" | ")
        .slice(-400) ?? "";
    this.#tell(`  exit ${ending.exit} after ${this.#spawns} processes: ${lastWords}`);
  }

  /** Does what is due, and says whether that killed lha. */
  async #interrupt() {
    const due = this.#interruptions.filter(({ after, spawns }) => this.#reached.has(after) && spawns <= 0);
    this.#interruptions = this.#interruptions.filter((one) => !due.includes(one));
    for (const { what } of due) if (what === "act") await this.#act(true);
    if (!due.some(({ what }) => what === "kill")) return false;
    this.#tell(`  SIGKILL at process ${this.#spawns}`);
    this.#result.counts.kills++;
    this.#interruptions = [];
    await this.#lha.kill();
    return true;
  }

  #act(during: boolean) {
    const mark = `person-${++this.#marks}`;
    const act = chooseAct({
      repository: this.#repository,
      dice: this.#dice.person,
      mark,
      testLog: this.#testLog,
      during,
    });
    return this.#do(act, during ? `  at process ${this.#spawns}, ` : "");
  }

  #do(act: Act, lead: string) {
    return this.#oracle.personDoes(act, async () => {
      const succeeded = await perform(this.#repository, act);
      const saves = Object.keys(act.files ?? {}).map((path) => `save ${path}`);
      const how = act.summary ?? [...saves, ...(act.script ? [act.script] : [])].join("; ");
      this.#tell(`${lead}person: ${act.kind}${succeeded ? "" : ", which git refuses"} [${how}]`);
      if (!succeeded) this.#result.counts["refused acts"]++;
      else if (act !== TIDY_UP) this.#result.acts.push(act.kind);
      return succeeded;
    });
  }

  /** Say, a plan that is no longer JSON. It fails this history, and the others go on. */
  #cannotJudge(error: Error) {
    this.#violation("the repository makes no sense to the test", error.stack ?? error.message);
  }

  #violation(kind: string, detail: string) {
    this.#result.violations.push(kind);
    this.#tell(`  VIOLATION ${kind}: ${detail}`);
  }

  #tell(step: string) {
    this.#result.steps.push(step);
  }
}

export function describeHistory({ seed, steps }: Result) {
  return [`Seed ${seed}. To repeat it: SEED=${seed} HISTORIES=1 npm run bench -- invariants`, ...steps].join("\n");
}
