import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Billed } from "../../model/prices.ts";
import { awakeMs } from "../../platform/time.ts";
import { advise } from "../advice.ts";
import { answerCall } from "../calls.ts";
import type { Conversation } from "../conversation.ts";
import type { Host } from "../host.ts";
import { type Answer, type Content, contentOf, serveTools } from "../mcp/server.ts";
import { Socket } from "../mcp/socket.ts";
import { throwIfStopped } from "../stop.ts";
import type { OutsideAgent } from "./choice.ts";
import { ClaudeCode } from "./claude-code.ts";
import { Codex } from "./codex.ts";
import { Command } from "./command.ts";
import { type AgentFault, type Launch, type Program, type Report, SERVER } from "./program.ts";
import { Steps } from "./steps.ts";

type News =
  | Report
  | { kind: "ready"; billed: Billed | undefined }
  | { kind: "call"; name: string; input: unknown; answer(answer: Answer): void }
  | { kind: "tick" };

const TICK_MS = 250;
const START_MS = 120_000;
/** After a first Ctrl-C, a reply that is under way gets this long to make its call, so that it is not paid for twice. */
const PATIENCE_MS = 60_000;
/** How long an agent that is told to leave off gets to say what it has used. */
const LEAVE_OFF_MS = 5000;

const TOOLS_NOTE = `The tools named here are those of the MCP server "${SERVER}". Paths in their input are relative to the project.`;

/** Runs an agent's program once: until the work is over, a limit is met, or the program fails, which is given back. */
export async function runProgram<Value>(
  conversation: Conversation<Value>,
  outside: OutsideAgent,
  host: Host,
): Promise<AgentFault | undefined> {
  const { role, system, effort, tools } = conversation.agent;
  // All that happens waits in one line, so that calls run one at a time and the trace has one order.
  const inbox = new PassThrough({ objectMode: true });
  const post = (news: News): void => void inbox.write(news);
  const steps = new Steps(conversation, host, outside);
  const ticker = setInterval(() => inbox.readableLength === 0 && post({ kind: "tick" }), TICK_MS);
  let program: Program | undefined;
  const socket = new Socket(host.sandbox.settings, (transport) =>
    serveTools(transport, tools, async (name, input) => {
      await program?.replied?.();
      return new Promise((answer) => post({ kind: "call", name, input, answer }));
    }),
  );
  try {
    await socket.listen();
    const writes = tools.some(({ name }) => name === "bash");
    program = start(outside, {
      host,
      role,
      system: `${system}\n\n${TOOLS_NOTE}`,
      effort,
      writes,
      socket,
      report: post,
    });
    void program.ready.then((billed) => post({ kind: "ready", billed }));
    return await follow(conversation, program, steps, inbox.iterator({ destroyOnReturn: false }));
  } finally {
    clearInterval(ticker);
    // Its last call is left unanswered, so it makes no further request.
    await Promise.race([program?.interrupt?.().catch(() => {}), sleep(LEAVE_OFF_MS, undefined, { ref: false })]);
    await program?.kill();
    socket.close();
    for (let news: News | null = inbox.read(); news; news = inbox.read()) if (news.kind === "used") steps.add(news);
    steps.close();
  }
}

function start(agent: OutsideAgent, launch: Launch): Program {
  if (agent.name === "command") return new Command(agent, launch);
  return agent.name === "codex" ? new Codex(agent.model, launch) : new ClaudeCode(agent.model, launch);
}

/** Whatever lets the agent make another request comes only after the limits have been checked. */
async function follow<Value>(
  conversation: Conversation<Value>,
  program: Program,
  steps: Steps<Value>,
  inbox: AsyncIterable<News>,
): Promise<AgentFault | undefined> {
  const { meter, stop, trace } = conversation.context;
  let [hasBegun, waitingSince] = [false, awakeMs()];
  let stoppedAt: number | undefined;
  const goOn = (send: (content: Content[]) => void): boolean => {
    if (isOver(conversation)) return false;
    trace.reserveRoom();
    advise(conversation);
    send(unread(conversation));
    steps.resume();
    [hasBegun, waitingSince] = [true, awakeMs()];
    return true;
  };
  const tell = (content: Content[]): void => program.tell(content);

  for await (const news of inbox) {
    if (news.kind === "ready") {
      if (news.billed) steps.useModel(news.billed);
      if (!goOn(tell)) break;
    } else if (news.kind === "call") {
      const { is_error } = await answerCall(conversation, steps.call(news.name, news.input));
      if (!goOn((content) => news.answer({ content, isError: is_error }))) break;
    } else if (news.kind === "ended") {
      if (news.fault) return news.fault;
      steps.endTurn();
      if (!program.remembers || !goOn(tell)) break;
    } else if (news.kind === "tick") {
      stop.now.throwIfAborted();
      if (stop.soon.aborted) stoppedAt ??= awakeMs();
      if (stoppedAt && (!hasBegun || !program.remembers || awakeMs() - stoppedAt > PATIENCE_MS)) throwIfStopped(stop);
      if (!hasBegun && awakeMs() - waitingSince > START_MS) return { kind: "crash", reason: "it did not get ready" };
      const late = meter.overtime(awakeMs() - waitingSince);
      if (late) return void conversation.finish({ kind: "failed", reason: late });
    } else if (steps.note(news) && isOver(conversation)) break;
  }
  return undefined;
}

/** What pauses the session is thrown. */
function isOver<Value>({ agent, progress, context }: Conversation<Value>): boolean {
  if (progress.ending(agent.finishWith)) return true;
  throwIfStopped(context.stop);
  return context.meter.limitReached() !== undefined;
}

/** What lha's own loop would send with its next request: the brief, a result, a word of advice. */
function unread<Value>({ history, context }: Conversation<Value>): Content[] {
  const turn = history.prompt().messages.at(-1);
  return (turn?.role === "user" ? turn.content : [])
    .flatMap((block) => (block.type === "tool_result" ? block.content : block))
    .map((part) => (part.type === "text" ? part : contentOf(context.trace.readImage(part.file))));
}
