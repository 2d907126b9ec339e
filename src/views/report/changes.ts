import { randomUUID } from "node:crypto";
import type { Content } from "./content.ts";
import { renderRow } from "./page.ts";

/** What an open page needs to catch up. */
interface PageUpdate {
  version: string;
  title: string;
  /** The markup that changed, by element id. */
  regions: Record<string, string>;
  rows: Record<string, string>;
  /** Of each list that gained, lost or moved a row: the ids in order, with spaces between. */
  lists: Record<string, string>;
}

type PagePart = [id: string, source: string];
type Parts = Map<string, { source: string; changed: number }>;

/** Remembers when each part of the page last changed, so that a reader is sent a few rows and not megabytes. */
export class PageChanges {
  /** A page from an earlier `lha ui` gets every part. */
  readonly #run = randomUUID();
  #count = 0;
  #content: Content | undefined;
  #regions: Parts = new Map();
  #rows: Parts = new Map();
  #lists: Parts = new Map();

  get version(): string {
    return `${this.#run}.${this.#count}`;
  }

  note(content: Content): void {
    if (content === this.#content) return;
    this.#content = content;
    this.#count += 1;
    const lists = Object.entries(content.lists);
    const regions = Object.entries(content.regions).map(([id, part]): PagePart => [id, part.source]);
    const rows = lists.flatMap(([, list]) => list.map((row): PagePart => [row.id, renderRow(row).source]));
    const orders = lists.map(([name, list]): PagePart => [`${name}-rows`, list.map((row) => row.id).join(" ")]);
    this.#regions = this.#compare(this.#regions, regions);
    this.#rows = this.#compare(this.#rows, rows);
    this.#lists = this.#compare(this.#lists, orders);
  }

  since(version: string): PageUpdate | undefined {
    if (!this.#content || version === this.version) return undefined;
    const [run, count] = version.split(".");
    const seen = run === this.#run ? Number(count) || 0 : 0;
    const newer = (parts: Parts): Record<string, string> =>
      Object.fromEntries([...parts].flatMap(([id, part]) => (part.changed > seen ? [[id, part.source]] : [])));
    const { title } = this.#content;
    return {
      version: this.version,
      title,
      regions: newer(this.#regions),
      rows: newer(this.#rows),
      lists: newer(this.#lists),
    };
  }

  #compare(before: Parts, now: PagePart[]): Parts {
    return new Map(
      now.map(([id, source]) => {
        const old = before.get(id);
        return [id, old?.source === source ? old : { source, changed: this.#count }];
      }),
    );
  }
}
