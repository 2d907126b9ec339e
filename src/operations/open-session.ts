import { Meter } from "../agent/meter.ts";
import { assertMetered, assertStartable } from "../agent/outside/choice.ts";
import type { Suite } from "../checks/suite.ts";
import { type Build, buildOf, type Runner } from "../gate/builds.ts";
import { judge, type Submission } from "../gate/gate.ts";
import { failsBefore, passesAlone } from "../gate/own-check.ts";
import type { Review } from "../gate/review.ts";
import { asJudged, type Criteria, criteriaOf, imageOf, RULES, type RuleResult, type Verdict } from "../gate/verdict.ts";
import type { SessionReport } from "../landing/records.ts";
import type { UnfinishedCode } from "../landing/unfinished.ts";
import { defaultFallback } from "../model/names.ts";
import { clip } from "../platform/text.ts";
import { type Config, readConfig, readStatedLimits } from "../project/config.ts";
import type { ProjectFiles } from "../project/layout.ts";
import { readRecords } from "../project/records.ts";
import { followNeighbours } from "../project/spending.ts";
import type { Repository } from "../repo/repository.ts";
import { FLAKY, jobCheckpoint, REJECTED } from "../session/checkpoints.ts";
import { featureOf, isStackable, type Job } from "../session/job.ts";
import { reviewer } from "../session/reviewer.ts";
import { Roles } from "../session/roles.ts";
import type { Session } from "../session/session.ts";
import { unfinishedCode } from "../session/workspace.ts";
import { lockReviewerChecks, reviewerChecksOf } from "../tools/session/draft.ts";
import { spendOf } from "../trace/spend.ts";
import { Trace } from "../trace/trace.ts";
import { copyCommit } from "../workspace/clone.ts";
import { confinementOf } from "../workspace/confinement.ts";
import { runsAlone } from "../workspace/pool.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Runtime } from "./runtime.ts";
import type { Seat } from "./seats.ts";

/** One job's session, wired to the gate, and what its landing needs of it. */
export class OpenSession {
  readonly trace: Trace;
  readonly meter: Meter;
  readonly #secrets: string[];
  readonly #config: Config;
  readonly #runtime: Runtime;

  /** Starts the trace, or goes on with it. `files` is the state of the job's branch now. */
  constructor(
    runtime: Runtime,
    readonly repository: Repository,
    readonly workspace: Workspace,
    readonly job: Job,
    id: string,
    public files: ProjectFiles,
    readonly seat?: Seat,
  ) {
    const { settings, spending, tracesDir, options } = runtime;
    this.#runtime = runtime;
    this.#config = readConfig(files);
    this.#secrets = [...settings.secrets, ...workspace.secrets];
    spending.countRecords(readRecords(files));
    this.trace = new Trace(tracesDir, id, {
      secrets: this.#secrets,
      listener: (event) => {
        if (event.type === "reply") spending.countTrace(id, this.trace.events);
        options.onEvent?.(event);
      },
    });
    this.trace.reserveRoom();
    announce(this.trace, job);
    const countNeighbours = followNeighbours(spending, tracesDir, job.kind);
    this.meter = new Meter(this.trace, runtime.limits(this.#config), () => {
      countNeighbours();
      return spending.total(id);
    });
  }

  /** What the model's conversations work with. */
  get session(): Session {
    const { repository, workspace, job, files, trace, meter } = this;
    const { settings, stop, memory, browser } = this.#runtime;
    const config = readConfig(files);
    const { fleet } = this.#runtime;
    const beforeRequest = fleet && ((agent: string) => fleet.beforeRequest(this, agent));
    const dollarLimit = dollarLimitOf(this.#runtime, files);
    const host = { sandbox: workspace.work.sandbox, config, dollarLimit };
    const context = {
      trace,
      meter,
      stop,
      beforeRequest,
      host,
      models: this.#runtime.models(config),
      contextTokens: config.context_tokens,
    };
    const build = async (commit: string, suite: Suite, signal: AbortSignal): Promise<Build> =>
      buildOf(repository, commit, { runner: { ...(await this.runner(config)), signal }, config, suite });
    const gate: Session["gate"] = {
      judge: async (candidate, call, advise) => {
        const source = workspace.work.repo;
        const criteria = criteriaOf(files, candidate, job.demoted);
        const seat = isStackable(job) && !runsAlone(config, this.#runtime.settings) ? this.seat : undefined;
        const defer = seat && (seat.hasCompany() ? "always" : "if_long");
        const verdict = await this.judge({ candidate, source, criteria, defer, advise }, call);
        // Now, so that work which has passed outlives its workspace.
        if (verdict.passed || verdict.advice) await copyCommit(source, repository, asJudged(candidate, verdict).commit);
        return verdict;
      },
      failsOn: async (commit, check, suite, signal) => failsBefore("new", check, await build(commit, suite, signal)),
      passesOn: async (commit, check, suite, signal) => passesAlone(check, await build(commit, suite, signal)),
    };
    const roles = new Roles(files, config, settings);
    return { repository, files, config, roles, checkout: workspace.work, context, memory, browser, gate };
  }

  /** Runs the gate off the session's clock. Unless it is `quiet`, each rule's result goes into the trace. */
  async judge(submission: Submission, call = "landing", { quiet = false } = {}): Promise<Verdict> {
    // Made on first need: work that a person has approved lands with no key.
    const review: Review = (evidence) => reviewer(this.job, call, this.session)(evidence);
    const runner = await this.runner(submission.criteria.config);
    const candidate = { ...submission.candidate, protectedPaths: this.#runtime.settings.protectedPaths };
    const run = (onRule?: (result: RuleResult) => void): Promise<Verdict> =>
      this.meter.offTheClock(() => judge({ ...submission, candidate }, runner, review, onRule));
    const verdict = await (quiet ? run() : this.traced(run));
    if (verdict.complete) this.#runtime.verified.add(verdict.candidate);
    const { feature } = submission.candidate;
    if (verdict.extended && feature !== undefined) {
      lockReviewerChecks(this.trace, feature, [verdict.extended.steps]);
      await copyCommit(runner.workspace.gate.repo, submission.source, verdict.extended.commit);
    }
    return verdict;
  }

  /** Writes a run of the gate into the trace, and warns of what it has found unguarded. */
  async traced<T extends Pick<Verdict, "passed" | "strength" | "advice">>(
    run: (onRule: (result: RuleResult) => void) => Promise<T>,
  ): Promise<T> {
    const { trace, job } = this;
    const start = performance.now();
    trace.emit({ type: "gate_started" });
    const result = await run(({ rule, ok, detail, ms, screenshots, excused = [], flaky = [] }) => {
      // A check that is submitted again has not been tried again.
      const last = trace.events.findLast((event) => event.type === "gate_rule" && event.rule === 1);
      if (rule === 1 && ok && last?.type === "gate_rule" && last.ok && last.detail === detail) return;
      const images = screenshots?.map((screenshot) => trace.saveImage(imageOf(screenshot)));
      trace.emit({
        type: "gate_rule",
        rule,
        name: RULES[rule],
        ok,
        detail: clip(detail, 4000),
        ms,
        screenshots: images,
      });
      const isKnown = "failingTests" in job && job.failingTests?.length;
      for (const { evidence } of isKnown ? [] : excused.filter(({ kind }) => kind === "command"))
        trace.emit({ type: "warning", message: `This test command guards nothing until it passes. ${evidence}` });
      const seen = trace.saved(FLAKY) ?? [];
      const news = flaky.filter(({ feature }) => !seen.some((flake) => flake.feature === feature));
      if (news.length > 0) trace.save(FLAKY, [...seen, ...news]);
      for (const { feature } of news) trace.emit({ type: "warning", message: `The check of ${feature} is flaky.` });
    });
    const { passed: ok, strength, advice } = result;
    trace.emit({ type: "gate_finished", ok, ms: Math.round(performance.now() - start), strength, advice });
    return result;
  }

  readonly report = (): SessionReport => {
    const { job, trace } = this;
    const started = new Date(trace.events[0]?.t ?? Date.now()).toISOString();
    const flaky = [...(("flaky" in job && job.flaky) || []), ...(trace.saved(FLAKY) ?? [])];
    const rejections = trace.saved(REJECTED)?.length;
    const found = { rejections, flaky, reviewerChecks: reviewerChecksOf(trace) };
    return { id: trace.session, job, started, spend: spendOf(trace.events), ...found, secrets: this.#secrets };
  };

  readonly code: UnfinishedCode = async () => {
    const { work } = this.workspace;
    const code = await unfinishedCode(this.job, this.trace, work, this.#secrets);
    return code && { ...code, source: work.repo };
  };

  async runner(config: Criteria["config"]): Promise<Runner> {
    const own = JSON.stringify([this.#config.copy, this.workspace.confinement]);
    const isSame = own === JSON.stringify([config.copy, confinementOf(config)]);
    const workspace = isSame
      ? this.workspace
      : await this.#runtime.workspace(this.job.slot, { ...this.#config, ...config });
    const secrets = [...this.#secrets, ...workspace.secrets];
    return this.#runtime.runner({ ...workspace, secrets });
  }
}

/** Every model of the role's sessions must be within reach. A limit in dollars cannot bind one that has no price. */
export function assertPriced(runtime: Runtime, files: ProjectFiles, role: string): void {
  const limit = dollarLimitOf(runtime, files);
  const config = readConfig(files);
  for (const choice of new Roles(files, config, runtime.settings).modelsOf(role)) {
    if (choice.outside) {
      assertStartable(choice.outside, runtime.settings);
      assertMetered(choice.outside, limit, readStatedLimits(files));
      continue;
    }
    const model = runtime.models(config).get(choice);
    if (!limit) continue;
    model.assertPriced(limit);
    // lha's own fallbacks all have a price, which is looked up only if one is used.
    if (choice.fallback && choice.fallback !== defaultFallback(choice.model))
      runtime
        .models(config)
        .get({ ...choice, model: choice.fallback })
        .assertPriced(limit);
  }
}

function dollarLimitOf(runtime: Runtime, files: ProjectFiles): string | undefined {
  const stated = readStatedLimits(files);
  return [
    runtime.options.budget !== undefined && "--budget",
    stated.project_usd !== undefined && stated.project_tokens === undefined && "limits.project_usd",
    stated.session_usd !== undefined && stated.session_tokens === undefined && "limits.session_usd",
  ].find((name) => name !== false);
}

function announce(trace: Trace, job: Job): void {
  const { kind, title, role, base } = job;
  const feature = featureOf(job)?.id;
  const checkpoint = jobCheckpoint(job.branch);
  if (trace.saved(checkpoint))
    trace.emit({ type: "session_resumed", title, feature, role, spend: spendOf(trace.events) });
  else trace.emit({ type: "session_started", kind, title, feature, role, base });
  // On a resume too, so that a flag given now holds for every later one.
  trace.save(checkpoint, job);
}
