import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchSettings, writeFiles } from "../support/scratch.ts";
import { sh, workspaceOf } from "./fixture.ts";

/** A folder that no rule hides, unless the checkout itself lies in a home folder. */
function exposedFolder() {
  const folder = mkdtempSync(join(import.meta.dirname, "../../node_modules/.lha-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

test("the home folder, the repository, lha's data and other checkouts are hidden wherever they lie", async () => {
  const top = exposedFolder();
  const secrets = [
    "home/.ssh/id",
    "repo/.env",
    "repo/.git/token",
    "data/lha/db",
    "cache/lha/x",
    "gitconfig",
    "more/x",
    "google.json",
  ];
  writeFiles(top, Object.fromEntries(secrets.map((path) => [path, "# dummy-secret\n"])));
  const settings = scratchSettings({
    HOME: join(top, "home"),
    XDG_DATA_HOME: join(top, "data"),
    XDG_CACHE_HOME: join(top, "cache"),
    LHA_WORK_DIR: join(top, "work"),
    GIT_CONFIG_GLOBAL: join(top, "gitconfig"),
    LHA_HIDE: join(top, "more"),
    GOOGLE_APPLICATION_CREDENTIALS: join(top, "google.json"),
  });
  const origin = { settings, root: join(top, "repo"), dir: join(top, "repo"), copy: [], notify() {} };
  const [{ work, gate }, other] = [
    await openWorkspace({ ...origin, slot: 0 }),
    await openWorkspace({ ...origin, slot: 1 }),
  ];
  for (const { dir } of [gate, other.work]) writeFiles(dir, { file: "dummy-secret" });

  const { output } = await sh(work, `echo own-secret > mine; grep -rs -- -secret ${top} /proc/*/root${top}`);
  expect(output).toContain("own-secret");
  expect(output).not.toContain("dummy-secret");
});

test("a linked worktree's main repository is hidden too", async () => {
  const top = exposedFolder();
  writeFiles(top, { "main/file": "dummy-secret" });
  commitAll(join(top, "main"));
  userGit(join(top, "main"), "worktree", "add", "--quiet", "../linked");
  const root = join(top, "linked");
  const { work } = await openWorkspace({
    settings: scratchSettings(),
    root,
    dir: root,
    slot: 0,
    copy: [],
    notify() {},
  });
  expect((await sh(work, `cat ${top}/main/file ${top}/main/.git/config`)).output.match(/No such file/g)).toHaveLength(
    2,
  );
});

test("nothing outside the checkout can be written, and neither can its git folder", async () => {
  const outside = exposedFolder();
  const { work, root, base } = await workspaceOf({ "a.txt": "a" });
  const attempts = [
    `touch ${outside}/x`,
    `mkdir -p ${root} && touch ${root}/x`,
    "touch ../x",
    "echo x >> .git/config",
    "mv .git away",
    "git commit --allow-empty -m x",
  ];
  const { output } = await sh(
    work,
    attempts.map((one) => `(${one}) 2>/dev/null && echo did ${one.split(" ")[0]}`).join("\n"),
  );
  expect(output.replace("did mkdir\n", "")).toBe("");
  expect([existsSync(join(root, "x")), await work.head()]).toEqual([false, base]);
  expect((await sh(work, "echo b > a.txt; git status --short; git log --format=%s")).output).toBe(" M a.txt\nSave\n");
});

test("a read-only command cannot change the checkout or its home", async () => {
  const { work } = await workspaceOf();
  const { home, cache } = work.sandbox.area;
  const { output } = await work.sandbox.run(`touch x ${home}/x ${cache}/x ~/x /tmp/y`, {
    timeoutMs: 60_000,
    readOnly: true,
  });
  expect(output.match(/Read-only file system/g)).toHaveLength(3);
});

test("the host's sockets and processes are out of sight", async () => {
  const path = join(scratch(), "agent.sock");
  const socket = createServer().listen(path);
  onTestFinished(() => void socket.close());
  await once(socket, "listening");
  const { work } = await workspaceOf();
  const { output } = await sh(
    work,
    `test -S ${path} && echo socket; find /run -type s; test -d /proc/${process.pid} && echo lha`,
  );
  expect(output).toBe("");
});

test("toolchains under the home folder work, without the files beside them", async () => {
  const programs = [
    ".pyenv/shims/tool-a",
    ".pyenv/libexec/real",
    ".cargo/bin/tool-b",
    "opt/uv/bin/uv",
    "code/bin/tool-c",
  ];
  const home = scratch({
    ".pyenv/shims/tool-a": '#!/bin/sh\nexec "$PYENV_ROOT/libexec/real"\n',
    ".pyenv/libexec/real": "#!/bin/sh\necho python\n",
    ".cargo/bin/tool-b": '#!/bin/sh\ncat "$RUSTUP_HOME/version"\n',
    ".rustup/version": "rust\n",
    "opt/uv/bin/uv": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/name"\n',
    "opt/uv/lib/name": "uv\n",
    "code/bin/tool-c": "#!/bin/sh\necho script\n",
    ".cargo/credentials.toml": "dummy-secret",
    ".local/share/keyring": "dummy-secret",
    "code/.env": "dummy-secret",
  });
  for (const program of programs) chmodSync(join(home, program), 0o755);
  mkdirSync(join(home, ".local/bin"));
  symlinkSync(join(home, "opt/uv/bin/uv"), join(home, ".local/bin/uv"));
  const folders = [".pyenv/shims", ".cargo/bin", ".local/bin", "code/bin", ""].map((folder) => join(home, folder));
  const env = { HOME: home, PATH: `${folders.join(":")}:/usr/bin:/bin`, PYENV_ROOT: undefined, RUSTUP_HOME: undefined };
  const { work } = await workspaceOf({}, { env });
  expect((await sh(work, `tool-a; tool-b; uv; tool-c; grep -rs dummy ${home}`)).output).toBe(
    "python\nrust\nuv\nscript\n",
  );
});

test("the user's registry settings and certificates get in, and their credentials do not", async () => {
  const home = scratch({
    "certs/ca.pem": "certificate\n",
    ".pip/pip.conf":
      "[global]\nindex-url = https://me:dummy-pip@pip.example/simple\nextra-index-url =\n  https://dummy@more.example\n",
    ".cargo/config.toml": '[source.m]\nregistry = "sparse+https://cargo.example/"\n[registry]\ntoken = "dummy-cargo"\n',
  });
  const npmrc = [
    "registry=https://npm.example/",
    "@corp:registry=https://me:dummy@corp.example/",
    `cafile=${home}/certs/ca.pem`,
  ];
  writeFiles(home, { ".npmrc": [...npmrc, "//npm.example/:_authToken=dummy-npm", "_auth=dummy"].join("\r\n") });
  const inherited = Object.keys(process.env).filter((name) => /^(npm_config|pip)_|^CARGO_HOME$/i.test(name));
  const { work } = await workspaceOf(
    {},
    { env: { ...Object.fromEntries(inherited.map((name) => [name, undefined])), HOME: home } },
  );

  const show = `npm config get registry @corp:registry; cat $npm_config_userconfig $PIP_CONFIG_FILE ../.cargo/config.toml ${home}/certs/*`;
  const { output } = await sh(work, show);
  expect(output).not.toContain("dummy");
  for (const kept of [
    "registry=https://npm.example/\n@corp:registry=https://corp.example/",
    "index-url = https://pip.example/simple\nextra-index-url = https://more.example",
    "cargo.example",
    "certificate\n",
  ]) {
    expect(output).toContain(kept);
  }
});

test("the gate shares no writable folder with the model, and forgets what an earlier candidate left", async () => {
  const { work, gate, base, user } = await workspaceOf({ "a.txt": "a" });
  await gate.reset(base, user);
  await sh(work, "touch ~/planted /tmp/planted $XDG_CACHE_HOME/planted /var/tmp/planted /dev/shm/planted");
  const look = "find ~ /tmp /var/tmp /dev/shm $XDG_CACHE_HOME -name planted";
  expect((await sh(gate, look)).output).toBe("");
  await sh(gate, "touch ~/planted /tmp/planted");
  await gate.reset(base, user);
  expect((await sh(gate, look)).output).toBe("");
});

test("workspaces lie in a private folder, and the clone knows nothing of the user's remotes", async () => {
  const { work, root, settings, origin, user } = await workspaceOf();
  userGit(root, "remote", "add", "origin", "https://me:dummy-token@git.example/x.git");
  await work.reset(commitAll(root, "More"), user);
  expect((await sh(work, `grep -rlE 'dummy-token|${root}' .git; git remote`)).output).toBe("");
  const [, project = ""] = work.dir.match(/\/work\/([0-9a-f]{12})\/slot-0\/work\/project$/) ?? [];
  expect(statSync(join(settings.dirs.work, project)).mode & 0o777).toBe(0o700);

  writeFiles(work.dir, { unfinished: "kept" });
  const again = await openWorkspace({ ...origin, slot: 0 });
  expect(readFileSync(join(again.work.dir, "unfinished"), "utf8")).toBe("kept");

  rmSync(join(settings.dirs.work, project), { recursive: true });
  symlinkSync(scratch(), join(settings.dirs.work, project));
  await expect(openWorkspace({ ...origin, slot: 0 })).rejects.toThrow("a link or another user's");
  chmodSync(settings.dirs.work, 0o777);
  await expect(openWorkspace({ ...origin, slot: 0 })).rejects.toThrow("anyone may write");
});
