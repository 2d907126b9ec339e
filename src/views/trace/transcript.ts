import type { SentRequest } from "../../agent/history.ts";
import { clip, oneLine, plural, printable } from "../../platform/text.ts";
import type { EventOf, Part, TraceEvent } from "../../trace/events.ts";
import { imageFile } from "../../trace/read.ts";
import { addSpend, NO_SPEND, spendOf } from "../../trace/spend.ts";
import { speaker, titleOf } from "../activity.ts";
import { inputText, textOf, wordsOf } from "../calls.ts";
import { Nesting } from "../nesting.ts";
import { type Colors, paintOutcome } from "../terminal.ts";
import { duration, elapsed, replyCost, spent, tokens, utcMinute } from "../units.ts";

const SHOWN_LINES = 12;
const LINE_BYTES = 400;

/** Tells a session step by step, one event at a time, so that it can also follow one that is running. */
export class Transcript {
  readonly #tracesDir: string;
  /** Leaves long inputs and results whole. */
  readonly #full: boolean;
  readonly #colors: Colors;
  readonly #nesting = new Nesting();
  #started: number | undefined;
  #spend = NO_SPEND;

  constructor(tracesDir: string, full: boolean, colors: Colors) {
    this.#tracesDir = tracesDir;
    this.#full = full;
    this.#colors = colors;
  }

  /** The event's lines, each with its line feed. */
  tell(event: TraceEvent): string {
    this.#started ??= event.t;
    this.#spend = addSpend(this.#spend, spendOf([event]));
    const margin = this.#colors.dim("  │ ".repeat(this.#nesting.depthOf(event)));
    const lines = "agent" in event ? this.#agentLines(event) : this.#sessionLines(event);
    return lines.map((line) => `${`${margin}${line}`.trimEnd()}\n`).join("");
  }

  #sessionLines(event: TraceEvent): string[] {
    const c = this.#colors;
    switch (event.type) {
      case "session_started": {
        const base = event.base ? [`from commit ${event.base.slice(0, 7)}`] : [];
        const facts = [`session ${event.session}`, event.role ?? event.kind, utcMinute(event.t), ...base];
        return [
          c.bold(oneLine(`${event.feature ?? ""} ${titleOf(event)}`, 400)),
          c.dim(oneLine(facts.join(" · "))),
          "",
        ];
      }
      case "session_paused":
        return ["", `${c.yellow("paused")} ${oneLine(event.reason, 400)}`];
      case "session_resumed":
        return ["", `${c.yellow("resumed")} ${utcMinute(event.t)}`];
      case "session_finished": {
        const { steps, usage } = this.#spend;
        const commit = event.commit ? [`commit ${oneLine(event.commit).slice(0, 7)}`] : [];
        const cost = spent({ ...this.#spend, cost_usd: event.cost_usd });
        const facts = [plural(steps, "step"), this.#clock(event), tokens(usage), cost, ...commit];
        return ["", `${paintOutcome(event.outcome, c)} ${facts.join(" · ")}`, ...this.#quote(event.message, "")];
      }
      case "phase":
        return [c.dim(`· ${oneLine(event.name)}`)];
      case "warning":
        return [`${c.yellow("warning:")} ${oneLine(event.message, 1000)}`];
      case "gate_started":
        return [c.bold("gate")];
      case "gate_rule":
        return [
          `${event.ok ? c.green("✓") : c.red("✗")} rule ${event.rule}: ${oneLine(event.name)}${event.ms > 0 ? ` ${c.dim(duration(event.ms))}` : ""}`,
          ...this.#quote(event.detail, "    "),
          ...(event.screenshots ?? []).flatMap((file) => this.#quote(this.#image(event, file), "    ")),
        ];
      case "gate_finished": {
        const ruling = event.ok ? c.green("the gate passed") : c.red("the gate rejected");
        return [`${event.advice ? c.yellow("the gate gave advice on") : ruling} the work ${c.dim(duration(event.ms))}`];
      }
      default:
        return [];
    }
  }

  #agentLines(event: Extract<TraceEvent, { agent: string }>): string[] {
    const c = this.#colors;
    const who = speaker(event.agent);
    switch (event.type) {
      case "agent_started":
        return [
          "",
          `${who}${c.bold(oneLine(event.role))} ${c.dim(`${oneLine(event.model)}, ${plural(event.tools.length, "tool")}`)}`,
        ];
      case "message":
        return [
          `  ${c.cyan(event.aside ? "lha asks, outside the conversation" : "lha says")}`,
          ...this.#parts(event, event.content),
        ];
      case "compacted":
        return [`  ${c.cyan("the conversation starts again from a summary")}`, ...this.#parts(event, event.content)];
      case "reply":
        return this.#replyLines(event);
      case "tool_started":
        return [`  → ${who}${c.bold(oneLine(event.name))}`, ...this.#quote(inputText(event.input), "      ")];
      case "tool_result": {
        const name = event.is_error ? c.red(`${oneLine(event.name)} failed`) : oneLine(event.name);
        return [`  ← ${who}${name} ${c.dim(duration(event.ms))}`, ...this.#parts(event, event.content)];
      }
      case "retry":
        return [`  ${c.yellow(`trying again in ${duration(event.wait_ms)}:`)} ${oneLine(event.reason, 400)}`];
      case "agent_finished":
        if (event.outcome === "done" && event.agent === "main") return [];
        return [`${who}${paintOutcome(event.outcome, c)} ${oneLine(event.reason ?? "", 400)}`];
    }
  }

  #replyLines(reply: EventOf<"reply">): string[] {
    const c = this.#colors;
    const facts = [
      `at ${this.#clock(reply)}`,
      `took ${duration(reply.ms)}`,
      tokens(reply.usage),
      replyCost(reply.cost_usd),
    ];
    const discarded = reply.discarded
      ? ` ${c.yellow(`discarded (${oneLine(reply.refusal ?? reply.stop_reason)})`)}`
      : "";
    const thinking = wordsOf(reply.content, "thinking");
    return [
      "",
      `${speaker(reply.agent)}${c.bold(`step ${reply.step}`)} ${c.dim(facts.join(" · "))}${discarded}`,
      ...this.#quote(thinking && `thinking: ${thinking}`, "  ").map((line) => c.dim(line)),
      ...this.#quote(wordsOf(reply.content, "text"), "  ", true),
    ];
  }

  #parts(event: TraceEvent, parts: Part[]): string[] {
    const text = textOf(parts, (file) => this.#image(event, file));
    return this.#quote(text, "      ").map((line) => this.#colors.dim(line));
  }

  #image(event: TraceEvent, file: string): string {
    return `[image ${imageFile(this.#tracesDir, event.session, file)}]`;
  }

  #clock(event: TraceEvent): string {
    return elapsed(event.t - (this.#started ?? event.t));
  }

  /** Long text keeps its start and its end, where a command's verdict usually is. */
  #quote(text: string, indent: string, whole = this.#full): string[] {
    if (text.trim() === "") return [];
    const lines = printable(text).trimEnd().split("\n");
    const hidden = lines.length - SHOWN_LINES;
    if (!whole && hidden > 1) lines.splice(SHOWN_LINES - 4, hidden, `… ${hidden} more lines (--full shows them)`);
    return lines.map((line) => `${indent}${whole ? line : clip(line, LINE_BYTES)}`);
  }
}

/** All that a model was sent, uncut, in the order in which it reads it. */
export function requestText(request: SentRequest, imagePath: (file: string) => string, c: Colors): string {
  const section = (title: string, body: string): string => `${c.bold(`── ${title} ──`)}\n${printable(body)}\n`;
  const tools = request.tools.map(
    (tool) => `${tool.name}: ${tool.description}\n  ${JSON.stringify(tool.input_schema)}`,
  );
  return [
    section("model", request.model),
    section("tools", tools.join("\n")),
    section("system", request.system),
    ...request.messages.map(({ role, content }) => section(role, blocksText(content, imagePath))),
  ].join("\n");
}

function blocksText(blocks: unknown, imagePath: (file: string) => string): string {
  if (!Array.isArray(blocks)) return String(blocks ?? "");
  return blocks
    .map((block: Record<string, unknown>) => {
      switch (block.type) {
        case "text":
          return block.text;
        case "thinking":
          return `[thinking]\n${block.thinking}`;
        case "image":
          return `[image ${imagePath(String(block.file))}]`;
        case "tool_use":
          return `[call ${block.id}] ${block.name} ${JSON.stringify(block.input)}`;
        case "tool_result":
          return `[${block.is_error ? "error" : "result"} ${block.tool_use_id}]\n${blocksText(block.content, imagePath)}`;
        default:
          return JSON.stringify(block);
      }
    })
    .join("\n");
}
