import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { isInside } from "../../platform/paths.ts";
import { findProgram } from "../../platform/programs.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { realPath } from "../folders.ts";
import type { Access, Policy } from "./policy.ts";
import { seatbeltArgs } from "./seatbelt.ts";

/** The operating system's means of confining a command. */
export interface Confiner {
  program: string;
  args(policy: Policy, access: Access): string[];
  /** Arguments that show whether it works on this machine. */
  probe: string[];
  /** Whether it can show a folder at another path, and so give commands a /tmp of their own. It then has namespaces too. */
  mounts: boolean;
}

const APPARMOR_SETTING = "kernel.apparmor_restrict_unprivileged_userns";
const OR_OFF = "Or set LHA_SANDBOX=off, which lets the model's commands read and write all that you can.";
const proven = new Set<string>();

/** `undefined` if the user has turned the sandbox off. */
export function findConfiner(settings: Settings): Confiner | undefined {
  if (settings.sandbox === "off") return undefined;
  if (process.platform === "darwin") {
    const probe = ["-p", "(version 1)(allow default)"];
    return { program: "/usr/bin/sandbox-exec", args: seatbeltArgs, probe, mounts: false };
  }
  const program = findProgram("bwrap", settings.env);
  if (program) return { program, args: bubblewrapArgs, probe: isolationArgs(), mounts: true };
  throw new LhaError(
    "no sandbox: bubblewrap (bwrap) is not on PATH",
    `Install it; on Debian or Ubuntu: sudo apt-get install bubblewrap\n${OR_OFF}`,
  );
}

export async function assertSandbox(settings: Settings): Promise<void> {
  const confiner = findConfiner(settings);
  if (!confiner || proven.has(confiner.program)) return;
  try {
    await promisify(execFile)(confiner.program, [...confiner.probe, "/bin/sh", "-c", ":"], { env: {}, cwd: "/" });
    proven.add(confiner.program);
  } catch (error) {
    const cause = oneLine((error as { stderr?: string }).stderr || messageOf(error));
    throw new LhaError(`no sandbox: ${confiner.program} cannot start one (${cause})`, `${remedy(cause)}\n${OR_OFF}`);
  }
}

function remedy(cause: string): string {
  if (process.platform === "darwin") return "sandbox-exec does not work inside another sandbox.";
  const setting = `/proc/sys/${APPARMOR_SETTING.replace(".", "/")}`;
  const isRestricted = existsSync(setting) && readFileSync(setting, "utf8").trim() === "1";
  const apparmor = `Ubuntu 24.04 and later block bubblewrap through AppArmor. Allow it with: sudo sysctl -w ${APPARMOR_SETTING}=0`;
  if (isRestricted || /uid map/.test(cause))
    return `${apparmor}\nTo make that last, put the setting in /etc/sysctl.d/.`;
  return `bubblewrap needs user namespaces, which most containers forbid: check \`sysctl user.max_user_namespaces\`.\n${apparmor}`;
}

interface Mount {
  kind: "hide" | "blank" | "read" | "write";
  path: string;
}

const MOUNT_ARGS: Record<Mount["kind"], (path: string, origin: string, layer?: string) => string[]> = {
  hide: (path) => ["--tmpfs", path],
  blank: (path) => ["--dev-bind", "/dev/null", path],
  read: (path, origin) => ["--ro-bind-try", origin, path],
  write: (path, origin, layer) =>
    layer ? ["--overlay-src", origin, "--overlay", ...layerFolders(layer), path] : ["--bind", origin, path],
};

/** What the kernel needs of a layer: a folder for the changes, and one for its own use. */
export function layerFolders(layer: string): string[] {
  return [join(layer, "changes"), join(layer, "work")];
}

const NOBODY = "65534";
/** Programs expect to write here. What they write ends with the command. */
const THROWAWAY = ["/run", "/var/tmp"];

/** The namespaces of every sandbox. It stays in the network in which it is started. */
function isolationArgs(): string[] {
  // PostgreSQL and others refuse to run as root, and tar would try to change owners.
  const user = process.getuid?.() === 0 ? ["--uid", NOBODY, "--gid", NOBODY] : [];
  return [
    ...["--unshare-user", ...user, "--cap-drop", "ALL", "--unshare-ipc"],
    ...["--unshare-pid", "--as-pid-1", "--die-with-parent", "--new-session"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
  ];
}

function bubblewrapArgs(policy: Policy, access: Access): string[] {
  const mounts = neededMounts(policy, access);
  const sealed = mounts.filter(({ kind, path }) => kind === "hide" && !THROWAWAY.includes(path));
  const resolvConf = access.resolvConf && realPath("/etc/resolv.conf");
  return [
    ...isolationArgs(),
    ...["--bind", access.tmp, "/tmp"],
    ...mounts.flatMap(({ kind, path }) =>
      MOUNT_ARGS[kind](path, access.origins?.get(path) ?? path, access.layers?.get(path)),
    ),
    ...(access.resolvConf && resolvConf ? ["--ro-bind", access.resolvConf, resolvConf] : []),
    ...sealed.flatMap(({ path }) => ["--remount-ro", path]),
  ];
}

/** Outermost first, and without those that would change nothing: each mount adds to the start of every command. */
function neededMounts(policy: Policy, access: Access): Mount[] {
  const as = (kind: Mount["kind"], paths: string[]): Mount[] => paths.map((path) => ({ kind, path }));
  const shown = [...as("read", [...policy.readable, ...access.readable]), ...as("write", access.writable)];
  // /tmp is writable, so a way through it is made of mounts, which no command can swap for a link.
  const throughTmp = shown.flatMap(({ path }) => /^\/tmp\/[^/]+(?=\/)/.exec(path) ?? []);
  const wanted = [...as("hide", [...policy.hidden, ...throughTmp]), ...as("blank", policy.blanked), ...shown];

  const mounts: Mount[] = [];
  for (const mount of wanted.sort((a, b) => a.path.length - b.path.length)) {
    const around = mounts.findLast(({ path }) => isInside(path, mount.path))?.kind;
    const inTmp = !around && isInside("/tmp", mount.path);
    const outer = around ?? (inTmp ? "hide" : "read");
    const isNeeded = mount.kind === "blank" ? outer !== "hide" : mount.kind !== outer;
    if (isNeeded || (inTmp && throughTmp.includes(mount.path))) mounts.push(mount);
  }
  return mounts;
}
