import pLimit from "p-limit";
import { LhaError, messageOf } from "../platform/errors.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import { clip, oneLine } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { tellsSomething } from "../project/records.ts";
import type { Notify } from "../trace/events.ts";
import { type Backend, Backends } from "./backend.ts";
import { catchUp, withdraw } from "./catch-up.ts";
import { type Hit, MAX_ENTRY_BYTES } from "./entries.ts";
import { gistOf } from "./failure.ts";
import { readHealth, updateHealth } from "./health.ts";
import type { BackendContext } from "./install.ts";
import { embedQuery, hybridSearch, latestLessons, lookUp, type Narrowing, type Query, textSearch } from "./search.ts";
import { readSources, type Sources, sourcesVersion } from "./sources.ts";

export interface Recalled {
  engine: "milvus" | "text";
  hits: Hit[];
}

/** How long a recall waits for a backlog, which goes on being indexed afterwards. */
const PATIENCE_MS = 20_000;
/** In cosine. A lesson that nobody asked for is noise unless it fits. */
const UNASKED_MARGIN = 0.45;

/** A project's long-term memory. It starts what it needs on first use. A fault is a warning, never a failed session. */
export class Memory {
  readonly #dir: string;
  readonly #context: BackendContext;
  readonly #closing = new AbortController();
  readonly #backends: Backends;
  readonly #inTurn = pLimit(1);
  readonly #warned = new Set<string>();
  /** The latest sync. `searchable` settles when it ends, or when a recall has waited long enough for its backlog. */
  #round: { version: string; searchable: Promise<void> } | undefined;
  #sources: Sources | undefined;
  #backlog: ReadonlySet<string> = new Set();
  /** The last query, which a brief asks twice. */
  #embedded: { text: string; backend: Backend; embedding: Promise<Query["embedding"]> } | undefined;
  #degraded = false;
  /** A backlog has outlasted our patience, and is still being indexed. */
  #farBehind = false;

  constructor(projectDir: string, settings: Settings, notify: Notify) {
    this.#dir = projectDir;
    this.#context = { settings, notify, signal: this.#closing.signal, insist: false };
    this.#backends = new Backends(projectDir);
  }

  /** Indexes whatever the records and the git log hold that the index lacks. */
  sync(): Promise<void> {
    return new Promise((done) => {
      const searchable = new Promise<void>((ready) => {
        let timer: NodeJS.Timeout | undefined;
        const stopWaiting = (): void => {
          this.#farBehind = true;
          ready();
        };
        const onBacklog = (): void => {
          timer ??= setTimeout(stopWaiting, PATIENCE_MS).unref();
        };
        // This round has to wait its turn behind that backlog, but its caller need not.
        if (this.#farBehind) ready();
        void this.#inTurn(async () => {
          await this.#index(false, onBacklog).catch((error) => this.#degrade(error));
          clearTimeout(timer);
          this.#farBehind = false;
          ready();
          done();
        });
      });
      this.#round = { version: sourcesVersion(this.#dir), searchable };
    });
  }

  /** Like `sync`, but waits only briefly for a backlog: the index of an old project's fresh clone takes minutes. */
  async syncBriefly(): Promise<void> {
    void this.sync();
    await this.#round?.searchable;
  }

  /** The entries that bear on the query, best first. There may be none. */
  async recall(words: string, limit: number, narrowing: Narrowing = {}): Promise<Recalled> {
    const text = clip(maskSecrets(words, this.#context.settings.secrets).toWellFormed().trim(), MAX_ENTRY_BYTES);
    const query = { ...narrowing, text, limit };
    if (this.#round?.version !== sourcesVersion(this.#dir)) void this.sync();
    await this.#round?.searchable;
    const hits = await this.#searchIndex(query).catch(async () => {
      // The server may have been killed, or its folder deleted, since the last sync.
      this.#backends.close();
      void this.sync();
      await this.#round?.searchable;
      return this.#searchIndex(query).catch((error) => this.#degrade(error));
    });
    if (hits) return { engine: "milvus", hits };
    return { engine: "text", hits: this.#sources ? textSearch(this.#sources, query) : [] };
  }

  /** The lesson or note that is close enough to a failure's output to be offered unasked. Mostly there is none. */
  async lessonFor(output: string): Promise<Hit | undefined> {
    const [best] = (await this.recall(gistOf(output), 1, { only: "advice", margin: UNASKED_MARGIN })).hits;
    return best?.outdated ? undefined : best;
  }

  /** As of the last recall. */
  latestLessons(isAbout: (text: string) => boolean, limit: number): Hit[] {
    return this.#sources ? latestLessons(this.#sources, isAbout, limit) : [];
  }

  /** The entries with these ids, and the lessons that were merged with them. */
  async lookUp(ids: readonly string[]): Promise<Hit[]> {
    await this.sync();
    return this.#sources ? lookUp(this.#backends.current?.store, this.#sources, ids) : [];
  }

  /** Builds this project's part of the index anew. Unlike `sync`, it throws. */
  async reindex(): Promise<{ entries: number; server: string; embedder: string }> {
    try {
      const { server, embedder } = await this.#inTurn(() => this.#index(true, () => {}));
      return { entries: this.#sources?.entries.size ?? 0, server, embedder: embedder.name };
    } catch (error) {
      const fault = this.#explain(error);
      this.#recordProblem(fault);
      throw fault;
    }
  }

  /** Waits for nothing: what was not indexed yet is indexed the next time. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#backends.close();
  }

  async #index(rebuild: boolean, onBacklog: () => void): Promise<Backend> {
    const context = { ...this.#context, insist: rebuild };
    context.signal.throwIfAborted();
    const config = readConfig(this.#dir);
    const reading = readSources(this.#dir, config, context.settings).then((sources) => (this.#sources = sources));
    const indexing = this.#backends.use(config.memory.embedder, context, async (backend) => {
      const sources = await reading;
      const noteBacklog = (ids: ReadonlySet<string>): void => {
        this.#backlog = ids;
        this.#degraded = false;
        onBacklog();
      };
      await catchUp(backend, { sources, rebuild, onBacklog: noteBacklog }, context);
      const lastMark = rebuild ? undefined : readHealth(this.#dir, context.settings, config.memory).withdrawn;
      const withdrawn = await withdraw(backend, sources, lastMark);
      const indexed = sources.records.filter(tellsSomething).map(({ id }) => id);
      updateHealth(this.#dir, context.settings, config.memory, { indexed, withdrawn, problem: undefined });
      return backend;
    });
    // Text search needs the sources even if Milvus fails first.
    await Promise.allSettled([reading, indexing]);
    await reading;
    return indexing;
  }

  /** Undefined while memory is degraded; the next sync tries Milvus again. */
  async #searchIndex(query: Query): Promise<Hit[] | undefined> {
    const backend = this.#backends.current;
    if (this.#degraded || !backend || !this.#sources) return undefined;
    const { text } = query;
    if (this.#embedded?.text !== text || this.#embedded.backend !== backend)
      this.#embedded = { text, backend, embedding: embedQuery(backend.embedder, text) };
    return hybridSearch(backend, this.#sources, this.#backlog, { ...query, embedding: await this.#embedded.embedding });
  }

  #degrade(error: unknown): undefined {
    this.#degraded = true;
    if (this.#closing.signal.aborted) return;
    const fault = this.#explain(error);
    const message = this.#recordProblem(fault);
    if (!this.#warned.has(fault.hint)) this.#context.notify({ type: "warning", message });
    this.#warned.add(fault.hint);
  }

  #recordProblem({ message, hint }: LhaError): string {
    const problem = `Memory is degraded to text search: ${message.replace(/\.$/, "")}. ${hint}`;
    if (this.#sources) updateHealth(this.#dir, this.#context.settings, this.#sources.config.memory, { problem });
    return problem;
  }

  #explain(error: unknown): LhaError {
    const cause = oneLine(maskSecrets(messageOf(error), this.#context.settings.secrets), 600);
    return new LhaError(cause, error instanceof LhaError ? error.hint : "Run `lha doctor` to find the cause.");
  }
}
