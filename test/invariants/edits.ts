// The uncommitted half of invariant 4: the person's working files, staged files and stashes.
import { blobId, type Repository } from "./repository.ts";
import { CONFIG_FILE, isState, PLAN_FILE } from "./shelf.ts";

interface Edit {
  text: string | undefined;
  /** Set if the index differs from HEAD. */
  staged?: { blob: string | undefined };
}

export class Edits {
  /** Each uncommitted text that the plan has had. A pass in one of these is the person's claim, even if lha commits it. */
  readonly plans = new Set<string | undefined>();
  readonly #repository: Repository;
  #edits = new Map<string, Edit>();
  #stashes: string | undefined;

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  /** Call it after each act, with the files that the act saved. */
  async note(saved: string[]) {
    const repository = this.#repository;
    this.#stashes = repository.read(".git/logs/refs/stash");
    // During a landing the files may lag behind HEAD through no edit of the person's, and their git cannot change them.
    if (repository.read(".git/index.lock") === undefined) this.#edits = await this.#find();
    else for (const path of saved) this.#edits.set(path, { ...this.#edits.get(path), text: repository.read(path) });
    this.plans.add(repository.read(PLAN_FILE));
  }

  /** What has happened to the edits since they were noted. Each loss is told once. */
  async losses() {
    const repository = this.#repository;
    const index = [...this.#edits.values()].some(({ staged }) => staged) ? await repository.index() : undefined;
    const losses = repository.read(".git/logs/refs/stash") === this.#stashes ? [] : ["the stashes changed"];
    for (const [path, { text, staged }] of this.#edits) {
      const now = repository.read(path);
      // lha commits these files and goes on writing to them, so only the person's words have to stay.
      const kept = isState(path)
        ? (text?.match(/person-\d+/g) ?? []).every((mark) => now?.includes(mark))
        : now === text && (!staged || index?.get(path) === staged.blob);
      if (kept) continue;
      losses.push(`the ${staged ? "staged" : "unstaged"} edit of ${path} changed`);
      this.#edits.delete(path);
    }
    return losses;
  }

  async #find() {
    const repository = this.#repository;
    const committed = await repository.files(repository.refs().get(repository.head()) as string);
    const index = await repository.index();
    const working = repository.list("src").map((name) => `src/${name}`);
    const code = [...committed.keys(), ...index.keys(), ...working].filter((path) => !isState(path));
    const edits = new Map<string, Edit>();
    for (const path of new Set([...code, PLAN_FILE, CONFIG_FILE])) {
      const [text, blob] = [repository.read(path), index.get(path)];
      if (blob !== blobId(committed.get(path))) edits.set(path, { text, staged: { blob } });
      else if (blob !== blobId(text)) edits.set(path, { text });
    }
    return edits;
  }
}
