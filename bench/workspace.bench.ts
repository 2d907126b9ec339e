// What the sandbox and the private clone cost, beside the bare commands that do the same without their guarantees.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { openWorkspace } from "../src/workspace/workspace.ts";
import { commitAll, userGit } from "../test/support/lha.ts";
import { scratch, scratchSettings, writeFiles } from "../test/support/scratch.ts";
import { compare } from "./compare.ts";

const ROUNDS = 60;
const FILES = 2000;
const exec = promisify(execFile);

export default async function run() {
  const root = scratch(
    Object.fromEntries(Array.from({ length: FILES }, (_, n) => [`src/${n % 40}/${n}.js`, `${n}\n`])),
  );
  const base = commitAll(root);
  const [confined, unconfined] = [await checkoutOf(root, base, "auto"), await checkoutOf(root, base, "off")];
  const plain = scratch();
  userGit(plain, "clone", "--quiet", root, ".");
  const git = (...args: string[]) =>
    exec("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args], { cwd: plain });
  const edit = (dir: string) => writeFiles(dir, { "src/0/0.js": `${Math.random()}`, "new.js": "" });
  const bwrap = "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-user --unshare-pid bash -c".split(" ");

  await compare("One `echo`", ROUNDS, {
    "bash alone": () => exec("bash", ["-c", "echo"]),
    "minimal bubblewrap": () => exec("bwrap", [...bwrap, "echo"]),
    lha: () => confined.sandbox.run("echo", { timeoutMs: 60_000 }),
    "lha, sandbox off": () => unconfined.sandbox.run("echo", { timeoutMs: 60_000 }),
  });
  await compare(`Edit, commit and go back, with ${FILES} files`, ROUNDS, {
    "git add, commit, reset, clean": async () => {
      edit(plain);
      for (const args of ["add -A", "commit -qm x", `reset -q --hard ${base}`, "clean -fdq"])
        await git(...args.split(" "));
    },
    "lha snapshot, reset": async () => {
      edit(confined.dir);
      await confined.snapshot(base, []);
      await confined.reset(base, confined.repo);
    },
  });
}

async function checkoutOf(root: string, base: string, mode: string) {
  const settings = scratchSettings({ LHA_SANDBOX: mode });
  const { work } = await openWorkspace({ settings, root, dir: root, slot: 0, copy: [], notify() {} });
  await work.reset(base, { dir: root, env: settings.env });
  return work;
}
