import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { findProgram } from "../../platform/programs.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { bubblewrapArgs, isolationArgs } from "./bubblewrap.ts";
import type { Access, Policy } from "./policy.ts";
import { seatbeltArgs } from "./seatbelt.ts";

/** The operating system's means of confining a command. */
export interface Confiner {
  program: string;
  args(policy: Policy, access: Access): string[];
  /** Arguments that show whether it works on this machine. */
  probe: string[];
  /** Whether commands get a /tmp of their own. */
  mountsTmp: boolean;
}

const APPARMOR_SETTING = "kernel.apparmor_restrict_unprivileged_userns";
const OR_OFF = "Or set LHA_SANDBOX=off, which lets the model's commands read and write all that you can.";
const proven = new Set<string>();

/** `undefined` if the user has turned the sandbox off. */
export function findConfiner(settings: Settings): Confiner | undefined {
  if (settings.sandbox === "off") return undefined;
  if (process.platform === "darwin") {
    const probe = ["-p", "(version 1)(allow default)"];
    return { program: "/usr/bin/sandbox-exec", args: seatbeltArgs, probe, mountsTmp: false };
  }
  const program = findProgram("bwrap", settings.env);
  if (program) return { program, args: bubblewrapArgs, probe: isolationArgs(), mountsTmp: true };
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
