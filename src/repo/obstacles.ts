import type { Change } from "../platform/git.ts";
import { gitList } from "../platform/git.ts";
import type { Repository } from "./repository.ts";
import { atRoot, splitListing } from "./trees.ts";
import { filesUnder, findEdited, foldersOf, isFile, statWorking } from "./working-files.ts";

/** For each changed path that cannot be brought up to date, the user's paths that stand in its way. */
export type Obstacles = Map<string, string[]>;

interface Staged {
  /** None for a path with a conflict. */
  id: string | undefined;
  /** Left out of a sparse checkout, so its absence is no deletion. */
  sparse: boolean;
}

/** Finds the work of the user's that `changes` would destroy, in the index and in the files. */
export async function findObstacles(
  repository: Repository,
  changes: Change[],
): Promise<{ index: Obstacles; files: Obstacles }> {
  const { root } = repository;
  const [staged, edited] = await Promise.all([listStaged(repository), findEdited(repository, changes)]);
  const stagedFolders = new Set([...staged.keys()].flatMap(foldersOf));
  const removed = new Set(changes.filter(({ before, after }) => before && !after).map(({ path }) => path));

  const inIndex = ({ path, before, after }: Change): string[] => {
    const entry = staged.get(path);
    if (entry ? !entry.id || (entry.id !== before?.id && entry.id !== after?.id) : before && after) return [path];
    if (!after) return [];
    const beneath = stagedFolders.has(path) ? [...staged.keys()].filter((other) => other.startsWith(`${path}/`)) : [];
    return [...foldersOf(path).filter((folder) => staged.has(folder)), ...beneath].filter((at) => !removed.has(at));
  };
  const inFiles = ({ path, after }: Change): string[] => {
    const stats = statWorking(root, path);
    if (edited.has(path) && (stats || !staged.get(path)?.sparse)) return [path];
    if (!isFile(after)) return [];
    const above = foldersOf(path).filter((folder) => statWorking(root, folder)?.isDirectory() === false);
    const beneath = stats?.isDirectory() ? filesUnder(root, path) : [];
    return [...above, ...beneath].filter((other) => !removed.has(other) || edited.has(other));
  };
  return { index: collect(changes, inIndex), files: collect(changes, inFiles) };
}

function collect(changes: Change[], find: (change: Change) => string[]): Obstacles {
  return new Map(changes.map((change) => [change.path, find(change)] as const).filter(([, found]) => found.length > 0));
}

async function listStaged(repository: Repository): Promise<Map<string, Staged>> {
  const lines = await gitList(atRoot(repository), ["ls-files", "-z", "-t", "--stage"]);
  return new Map(
    lines.map((line) => {
      const [[tag, , id, stage], path] = splitListing(line);
      return [path, { id: stage === "0" ? id : undefined, sparse: tag === "S" }];
    }),
  );
}
