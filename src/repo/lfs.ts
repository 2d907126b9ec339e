import { type GitOptions, type Repo, tryGit } from "../platform/git.ts";

/**
 * Uploads the Git LFS objects that these commits need, which the hook would do if lha ran hooks. Gives git's reason if that
 * fails, and then the commits must not be pushed. `config` and `env` are those of the push.
 */
export async function pushLargeFiles(
  repo: Repo,
  remote: string,
  moves: readonly { ref: string; from?: string; to?: string }[],
  { config = [], env }: Pick<GitOptions, "env"> & { config?: string[] } = {},
): Promise<string | undefined> {
  const input = moves
    .flatMap(({ ref, from, to }) => (to ? `${to} ${to} ${ref} ${from ?? "0".repeat(to.length)}\n` : []))
    .join("");
  if (!input || !(await usesLfs(repo))) return undefined;
  const { exitCode, stdout, stderr } = await tryGit(repo, [...config, "lfs", "pre-push", remote], { input, env });
  return exitCode === 0 ? undefined : `Git LFS cannot upload: ${stderr || stdout}`;
}

async function usesLfs(repo: Repo): Promise<boolean> {
  const holds = async (...args: string[]): Promise<boolean> => (await tryGit(repo, args)).exitCode === 0;
  const isNamed = await holds("grep", "--cached", "-qF", "filter=lfs", "--", ":/*.gitattributes");
  return isNamed && holds("config", "--get-regexp", "^filter\\.lfs\\.(clean|process)$");
}
