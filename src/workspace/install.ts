import { existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { gitList } from "../platform/git.ts";
import type { Checkout } from "./checkout.ts";
import { DEPENDENCY_FOLDERS } from "./dependencies.ts";
import { copyTree, makeFolders, realPath, removeTree } from "./folders.ts";
import type { Sandbox } from "./sandbox.ts";

/** Python's environments and pnpm's folders hold their own path. */
const MARKS_OF_A_PATH = ["pyvenv.cfg", ".modules.yaml"];

const inTurn = pLimit(1);

/**
 * The dependency folders and the package cache of a commit on the user's branch. Every build starts from a copy, so
 * installs are warm, and no candidate can leave anything for the next.
 */
export class SavedInstall {
  readonly #folder: string;
  /** Written last: without it, nothing is saved. */
  readonly #manifests: string;
  readonly #listing: string;

  constructor(folder: string) {
    this.#folder = folder;
    this.#manifests = join(folder, "manifests-1");
    this.#listing = join(folder, "folders");
  }

  /** Takes the place of one from other manifests. A copy that fails costs only time. */
  save({ repo, sandbox }: Checkout): Promise<void> {
    const { area } = sandbox;
    return inTurn(async () => {
      const manifests = stampOf(sandbox);
      if (manifests === undefined || manifests === read(this.#manifests)) return;
      const untracked = await gitList(repo, ["ls-files", "--others", "--directory", "-z"]);
      const folders = untracked.filter((path) => path.endsWith("/") && DEPENDENCY_FOLDERS.includes(basename(path)));
      rmSync(this.#manifests, { force: true });
      removeTree(this.#folder);
      makeFolders(this.#folder, area.cache);
      await copyTree(area.cache, join(this.#folder, "cache"));
      for (const [index, path] of folders.entries())
        await copyTree(join(repo.dir, path), join(this.#folder, String(index)));
      writeFileSync(this.#listing, folders.join("\0"));
      writeFileSync(this.#manifests, manifests);
    }).catch(() => {});
  }

  /** Fills a checkout that has just been reset. If its manifests differ, it gets only the package cache. */
  restore({ repo, sandbox }: Checkout): Promise<void> {
    const { area } = sandbox;
    const copy = (name: string, to: string): Promise<void> =>
      copyTree(join(this.#folder, name), to).catch(() => removeTree(to));
    return inTurn(async () => {
      removeTree(area.cache);
      const saved = read(this.#manifests);
      if (saved === undefined) return;
      await copy("cache", area.cache);
      if (saved !== stampOf(sandbox)) return;
      for (const [index, path] of (read(this.#listing) ?? "").split("\0").filter(Boolean).entries()) {
        const to = join(repo.dir, path.slice(0, -1));
        const isTied = MARKS_OF_A_PATH.some((mark) => existsSync(join(this.#folder, String(index), mark)));
        // The commit may have put a file or a link in that place, or on the way there.
        const isFree = realPath(dirname(to)) === dirname(to) && !lstatSync(to, { throwIfNoEntry: false });
        if (isFree && (sandbox.hasFixedPaths || !isTied)) await copy(String(index), to);
      }
    });
  }
}

/** What was installed without the sandbox holds other paths than what was installed in it. */
function stampOf({ area, hasFixedPaths }: Sandbox): string | undefined {
  const manifests = read(area.manifests);
  return manifests && `${hasFixedPaths}\n${manifests}`;
}

function read(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}
