import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import type { CheckResult } from "../checks/result.ts";
import type { Check } from "../checks/schema.ts";
import { expandSteps, partsOf, type Suite } from "../checks/suite.ts";
import { parseStrictJson } from "../platform/json.ts";
import { packageVersion } from "../platform/paths.ts";
import { unlessAborted } from "../platform/tasks.ts";
import { strengthSchema } from "../project/records.ts";
import type { Criteria } from "./verdict.ts";

/** That something held on one tree. */
const proofSchema = z.object({
  detail: z.string().optional(),
  warning: z.string().optional(),
  flaky: z.string().optional(),
  strength: strengthSchema.optional(),
});
export type Proof = z.infer<typeof proofSchema>;

/** What a check is like, on whatever tree. It orders and places checks, and never excuses one. */
const habitsSchema = z.object({
  ms: z.number().optional(),
  touched: z.array(z.string()).optional(),
  /** Its recent failures: one more for each, and less with every pass. */
  failures: z.number().default(0),
  /** The hash of the check as it was when it turned out to need empty data. */
  needsEmptyData: z.string().optional(),
  /** How many candidates in a row broke it. The next must pass it several times, or submitting again could hide a flake. */
  doubted: z.number().optional(),
});
type Habits = z.infer<typeof habitsSchema>;

const FORMAT = 1;
const fileSchema = z.object({
  format: z.literal(FORMAT),
  /** The one that was used last comes last. */
  trees: z.array(z.tuple([z.string(), z.record(z.string(), proofSchema)])),
  habits: z.array(z.tuple([z.string(), habitsSchema])),
  times: z.object({ start_ms: z.number(), build_ms: z.number().default(0), commands_ms: z.number() }),
});
type Stored = z.infer<typeof fileSchema>;

/**
 * Of a check: it `passes`, or does so `twice` as rule 2 asks, is `steady` over several runs, `fails`, for rule 1, or has a `strength`.
 * Of the test commands: they `ran` on an app that started, and were all `green`.
 */
type Claim = "passes" | "twice" | "steady" | "fails" | "strength" | "ran" | "green";

const KEPT_TREES = 24;
const UNTIMED_CHECK_MS = 600;
const FADING = 0.8;
const SAVE_EVERY_MS = 10_000;

/** What the gate has seen of a project, in this process or an earlier one. Losing it costs time and nothing else. */
export class ProofFile {
  readonly trees: Map<string, Record<string, Proof>>;
  readonly habits: Map<string, Habits>;
  readonly times: Stored["times"];
  readonly underWay = new Map<string, Promise<unknown>>();
  readonly #path: string;
  #savedAt = Date.now();

  /** Only the holder of the project's lock may open it. */
  constructor(folder: string) {
    this.#path = join(folder, "proofs.json");
    const text = existsSync(this.#path) ? readFileSync(this.#path, "utf8") : "";
    const { trees, habits, times } = fileSchema.safeParse(parseStrictJson(text)).data ?? {};
    [this.trees, this.habits, this.times] = [
      new Map(trees),
      new Map(habits),
      times ?? { start_ms: 0, build_ms: 0, commands_ms: 0 },
    ];
  }

  save(): void {
    const stored: Stored = { format: FORMAT, trees: [...this.trees], habits: [...this.habits], times: this.times };
    writeFileAtomic.sync(this.#path, JSON.stringify(stored), { fsync: false });
    this.#savedAt = Date.now();
  }

  /** So that a kill does not cost the whole of a long replay. */
  saveIfDue(): void {
    if (Date.now() - this.#savedAt >= SAVE_EVERY_MS) this.save();
  }
}

/** The part of it that is about one build. */
export class Proofs {
  /** A hash of the build and the settings. */
  readonly #tree: string;
  readonly #config: Criteria["config"];
  readonly #all: ProofFile;

  constructor(file: ProofFile, buildKey: string, config: Criteria["config"]) {
    this.#tree = digest([buildKey, packageVersion(), config.checks, config.test]);
    this.#config = config;
    this.#all = file;
  }

  get startMs(): number {
    return this.#all.times.start_ms;
  }

  get buildMs(): number {
    return this.#all.times.build_ms;
  }

  /** `subject` is the `keyOf` a check, for the claims that are about one. */
  find(claim: Claim, subject = ""): Proof | undefined {
    return this.#all.trees.get(this.#tree)?.[claim + subject];
  }

  add(claim: Claim, subject = "", proof: Proof = {}): void {
    const { trees } = this.#all;
    const own = Object.assign(trees.get(this.#tree) ?? {}, { [claim + subject]: proof });
    trees.delete(this.#tree);
    trees.set(this.#tree, own);
    for (const old of [...trees.keys()].slice(0, -KEPT_TREES)) trees.delete(old);
  }

  /** Finds a proof, or seeks it. If that is under way already, it first waits to see whether the other finds one. */
  async once(
    claim: Claim,
    subject: string,
    signal: AbortSignal,
    seek: () => Promise<Proof | undefined>,
  ): Promise<Proof | undefined> {
    const { underWay } = this.#all;
    const key = this.#tree + claim + subject;
    const begun = underWay.get(key);
    if (begun) await unlessAborted(Promise.allSettled([begun]), signal);
    const known = this.find(claim, subject);
    if (known) return known;
    const own = seek()
      .then((proof) => {
        if (!proof) return undefined;
        this.add(claim, subject, proof);
        this.save();
        return proof;
      })
      .finally(() => underWay.delete(key));
    underWay.set(key, own);
    return own;
  }

  habitsOf(id: string): Habits {
    const habits = this.#all.habits.get(id) ?? { failures: 0 };
    this.#all.habits.set(id, habits);
    return habits;
  }

  observe({ id, result, retried, ms, touched }: CheckResult): void {
    const habits = this.habitsOf(id);
    if (result === "pass") Object.assign(habits, { ms, touched });
    habits.failures =
      result === "pass" && !retried ? Math.floor(habits.failures * FADING * 100) / 100 : habits.failures + 1;
    this.#all.saveIfDue();
  }

  timeCommands(ms: number): void {
    this.#all.times.commands_ms = ms;
  }

  /** About how long these checks take, and with `commands` the test commands after them. */
  expectedMs(ids: readonly string[], { commands = false } = {}): number {
    const total = ids.reduce((sum, id) => sum + (this.#all.habits.get(id)?.ms ?? UNTIMED_CHECK_MS), 0);
    const tests = commands && this.#config.test.length > 0 ? this.#all.times.commands_ms : 0;
    return total / this.#config.checks.concurrency + tests;
  }

  save(startMs = this.startMs, buildMs = this.buildMs): void {
    Object.assign(this.#all.times, { start_ms: Math.round(startMs), build_ms: Math.round(buildMs) });
    this.#all.save();
  }
}

/** A hash of all that a check does, its flows included. */
export function keyOf(check: Check, { flows }: Pick<Suite, "flows">): string {
  return digest([check.fresh ?? false, ...partsOf(check).map((part) => expandSteps(part, flows))]);
}

function digest(value: unknown): string {
  return hash("sha256", JSON.stringify(value)).slice(0, 20);
}
