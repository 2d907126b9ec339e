import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Exit, messageOf } from "../platform/errors.ts";
import { isFile } from "../platform/files.ts";
import { formatJson, parseStrictJson } from "../platform/json.ts";
import { networkFault, proxiedFetch } from "../platform/network.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import { clip, oneLine, printable } from "../platform/text.ts";
import type { Halt } from "../project/last-run.ts";
import { FILES } from "../project/layout.ts";
import type { Need } from "../project/state.ts";

const TOLD = `${FILES.local}/alerts.json`;
const FORMAT = 1;
const TIMEOUT_MS = 3000;
const MOST_LINES = 10;
const SLACK_ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
/** The keys of stops, which are news again once a model has replied. */
const STOP = "stop ";

type AlertEvent = "finished" | "needs_person" | "budget_spent" | "service_unavailable";

/** Something to tell. It is told once for each `key`. */
type News = Pick<Need, "key" | "text">;

interface Endpoint {
  url: string;
  dir: string;
  project: string;
  settings: Settings;
  warn(message: string): void;
}

/** Tells an endpoint what people should know, in the background. What does not arrive is told by the next command. */
export class Alerts {
  readonly #endpoint: Endpoint;
  readonly #told: Set<string>;
  /** Under way, or failed in this command. */
  readonly #tried = new Set<string>();
  readonly #sending: Promise<void>[] = [];

  constructor(endpoint: Endpoint) {
    const file = join(endpoint.dir, TOLD);
    const { told } = Object(isFile(file) && parseStrictJson(readFileSync(file, "utf8")));
    this.#endpoint = endpoint;
    this.#told = new Set(Array.isArray(told) ? told.map(String) : []);
  }

  /** One alert for all that are new. A need that has been met is forgotten, and is news if it comes back. */
  needs(needs: readonly Need[]): void {
    const news = needs.map(({ key, text }) => ({ key: `need ${key}`, text }));
    this.#forget((old) => old.startsWith("need ") && !news.some(({ key }) => key === old));
    this.#tell("needs_person", news);
  }

  /** `state` stands for how far the project is. */
  finished(state: string, text: string): void {
    const key = `finished ${state}`;
    this.#forget((old) => old.startsWith("finished ") && old !== key);
    this.#tell("finished", [{ key, text }]);
  }

  stopped({ cause, hint, exitCode }: Required<Halt>): void {
    const events: Partial<Record<number, AlertEvent>> = {
      [Exit.budgetSpent]: "budget_spent",
      [Exit.serviceUnavailable]: "service_unavailable",
    };
    // What a service says of one outage differs from try to try.
    const key = `${STOP}${exitCode} ${cause.replace(/ \(.*|: .*/s, "")}`;
    this.#tell(events[exitCode] ?? "needs_person", [{ key, text: `The run stopped: ${cause}. ${hint}` }]);
  }

  /** The work goes on, so whatever stops it next is news. */
  resumed(): void {
    this.#forget((key) => key.startsWith(STOP));
  }

  /** Settles within the time limit of one request, since all run at once. */
  async close(): Promise<void> {
    await Promise.all(this.#sending);
  }

  #tell(event: AlertEvent, all: readonly News[]): void {
    const news = all.filter(({ key }) => !this.#told.has(key) && !this.#tried.has(key));
    if (news.length === 0) return;
    for (const { key } of news) this.#tried.add(key);
    const lines = news.slice(0, MOST_LINES).map(({ text }) => clip(text, 1500));
    if (news.length > MOST_LINES) lines.push(`… and ${news.length - MOST_LINES} more: see lha status`);
    const deliver = async (): Promise<void> => {
      await post(this.#endpoint, event, lines.join("\n"));
      for (const { key } of news) this.#told.add(key);
      this.#save();
    };
    const { warn, url } = this.#endpoint;
    const complain = (error: unknown): void =>
      warn(`An alert was not delivered: ${oneLine(networkFault(error).replaceAll(url, "its address"))}`);
    this.#sending.push(deliver().catch(complain));
  }

  #forget(isOver: (key: string) => boolean): void {
    const over = [...this.#told].filter(isOver);
    for (const key of over) this.#told.delete(key);
    if (over.length > 0) this.#save();
  }

  #save(): void {
    try {
      writeFileSync(join(this.#endpoint.dir, TOLD), formatJson({ format: FORMAT, told: [...this.#told] }));
    } catch (error) {
      this.#endpoint.warn(`An alert may come twice: ${messageOf(error)}`);
    }
  }
}

async function post({ url, project, settings }: Endpoint, event: AlertEvent, words: string): Promise<void> {
  const plain = printable(maskSecrets(`${oneLine(project, 80)}: ${words}`, settings.secrets));
  // Slack reads <…> as a link or a mention, whatever `mrkdwn` says.
  const text = plain.replace(/[&<>]/g, (mark) => SLACK_ENTITIES[mark] ?? mark);
  const response = await proxiedFetch(settings.env)(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ event, project, text, mrkdwn: false }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
}
