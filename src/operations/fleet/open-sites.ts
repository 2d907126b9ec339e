interface Closable {
  close(): Promise<void>;
}

interface Entry<Site> {
  site: Promise<Site>;
  users: number;
  idle?: NodeJS.Timeout;
}

const IDLE_MS = 10 * 60_000;

/** A worker outlives its projects' runs, so it lets go of a project's browser, memory and clone once that has no work. */
export class OpenSites<Site extends Closable> {
  readonly #entries = new Map<string, Entry<Site>>();
  /** A site that is opened again must find its folder free. */
  #closing: Promise<unknown> = Promise.resolve();

  async use<T>(id: string, open: () => Promise<Site>, work: (site: Site) => Promise<T>): Promise<T> {
    const entry = this.#entries.get(id) ?? this.#open(id, open);
    clearTimeout(entry.idle);
    entry.users++;
    try {
      return await work(await entry.site);
    } finally {
      if (--entry.users === 0) entry.idle = setTimeout(() => this.#close(id, entry), IDLE_MS).unref();
    }
  }

  async close(): Promise<void> {
    for (const [id, entry] of this.#entries) this.#close(id, entry);
    await this.#closing;
  }

  #open(id: string, open: () => Promise<Site>): Entry<Site> {
    const entry = { site: this.#closing.then(open), users: 0 };
    this.#entries.set(id, entry);
    entry.site.catch(() => this.#entries.delete(id));
    return entry;
  }

  #close(id: string, entry: Entry<Site>): void {
    if (this.#entries.get(id) !== entry) return;
    this.#entries.delete(id);
    this.#closing = Promise.allSettled([this.#closing, entry.site.then((site) => site.close())]);
  }
}
