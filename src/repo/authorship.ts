// Commits as the user's repository wants them: signed if git is set to sign, and worded by the config's template.
import { LhaError } from "../platform/errors.ts";
import { commitTree, git, type ProjectRepo, type Repo, tryGit } from "../platform/git.ts";
import { SESSION_TRAILER } from "../platform/git-log.ts";
import { oneLine } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { readBlobs } from "./state.ts";

export interface Wording {
  /** A subject, and perhaps a body. */
  message: string;
  /** By default `chore`. */
  type?: "feat" | "fix";
  session?: string;
  /** The message has been through the template already. */
  verbatim?: boolean;
}

/** A window that asks for a passphrase would wait for ever. */
const SIGNING_MS = 20_000;
const NO_PROMPT = { SSH_ASKPASS_REQUIRE: "never", GPG_TTY: undefined, DISPLAY: undefined, WAYLAND_DISPLAY: undefined };
const ENDS_IN_TRAILERS = /\n(\n[\w-]+: .*)+$/;

/** Makes a commit of `tree` in the user's repository. No branch moves. */
export async function writeCommit(
  repo: ProjectRepo,
  tree: string,
  parents: string[],
  wording: Wording,
): Promise<string> {
  const [message, isSigned] = await Promise.all([messageFor(repo, tree, wording), signsCommits(repo)]);
  return isSigned ? signTree(repo, tree, parents, message) : commitTree(repo, tree, parents, message);
}

export async function signsCommits(repo: Repo): Promise<boolean> {
  return (await tryGit(repo, ["config", "--type=bool", "commit.gpgSign"])).stdout === "true";
}

/** Signs a commit that nothing refers to, so that a key that cannot be used is found before anything is spent. */
export async function assertCanSign(repo: Repo): Promise<void> {
  if (await signsCommits(repo)) await signTree(repo, await git(repo, ["mktree"]), [], "A trial of the key\n");
}

async function signTree(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  const args = ["commit-tree", "--gpg-sign", tree, ...parents.flatMap((parent) => ["-p", parent])];
  const options = { input: message.replaceAll("\0", ""), env: NO_PROMPT, timeoutMs: SIGNING_MS };
  const { exitCode, stdout, stderr } = await tryGit(repo, args, options);
  if (exitCode === 0) return stdout;
  throw new LhaError(
    `commit.gpgsign is on, and git cannot sign without a prompt: ${oneLine(stderr, 400)}`,
    "Nothing is lost. Unlock the key in ssh-agent or gpg-agent for as long as lha runs, or set user.signingkey to one with no passphrase.",
  );
}

async function messageFor(repo: ProjectRepo, tree: string, wording: Wording): Promise<string> {
  const [config] = wording.verbatim ? [] : await readBlobs(repo, [`${tree}:${repo.prefix}${FILES.config}`]);
  const template = config?.includes("commit_message") && readConfig(new Map([[FILES.config, config]])).commit_message;
  const text = template ? await fillIn(template, repo, wording) : wording.message.trim();
  if (!wording.session) return `${text}\n`;
  // Git sees trailers only in the last paragraph.
  const gap = template && ENDS_IN_TRAILERS.test(text) ? "\n" : "\n\n";
  return `${text}${gap}${SESSION_TRAILER}: ${wording.session}\n`;
}

async function fillIn(template: string, repo: Repo, { message, type }: Wording): Promise<string> {
  const [subject = "", ...body] = message.trim().split("\n");
  const { stdout } = await tryGit(repo, ["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]);
  const [, name = "lha", email = "lha@localhost"] = /^(.*) <(.*)>/.exec(stdout) ?? [];
  const values: Record<string, string> = { subject, body: body.join("\n").trim(), type: type ?? "chore", name, email };
  const filled = template.replace(/\{(\w+)\}/g, (_, key: string) => values[key] ?? "");
  return filled.replace(/\n{3,}/g, "\n\n").trim();
}
