// The profile for macOS's `sandbox-exec`. It has not been run on macOS: `lha doctor` tries its promises there.
import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { realPath } from "../folders.ts";
import type { Access, Policy } from "./policy.ts";

/** What the profile needs to know of the machine. */
export interface Mac {
  /** The user's folder for temporary files. Apple's `mktemp` and compilers use it, whatever TMPDIR says. */
  userTmp: string | undefined;
  /** The TCP ports on which something listens, if that could be found out. */
  listening: number[] | undefined;
}

const TMP = "/private/tmp";
const READ = "file-read-data file-read-xattr";

/** Users and groups, logs, temporary folders and the trust store. Not Launch Services, Apple Events or the clipboard. */
const SERVICES = [
  ...["system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.notification_center"],
  ...["system.logger", "logd", "bsd.dirhelper", "PowerManagement.control", "FSEvents"],
  ...["SecurityServer", "trustd", "trustd.agent", "ocspd", "SystemConfiguration.configd"],
];
const RESOLVERS = ["SystemConfiguration.DNSConfiguration", "dnssd.service", "networkd"];
/** Not kern.procargs2, which would show the environment of lha. */
const SYSCTLS = [
  ...["hw.", "machdep.", "vm.", "sysctl.", "net.routetable.", "security.mac.", "kern.os", "kern.max", "kern.ipc."],
  ...["kern.sysv.", "kern.proc.pid.", "kern.proc.pgrp.", "kern.argmax", "kern.boottime", "kern.hostname"],
  ...["kern.ngroups", "kern.secure_kernel", "kern.tcsm_", "kern.usrstack", "kern.version"],
];

const BASE = [
  "(version 1)",
  "(deny default)",
  "(allow process-exec process-fork)",
  "(allow signal (target same-sandbox))",
  "(allow process-info* (target same-sandbox))",
  `(allow sysctl-read ${SYSCTLS.map((name) => `(sysctl-name-prefix "${name}")`).join(" ")})`,
  // Java asks about the processor by writing.
  '(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))',
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  "(allow iokit-get-properties)",
  "(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm)",
  "(allow system-socket (socket-domain AF_UNIX) (socket-domain AF_ROUTE))",
  "(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))",
  lookups(SERVICES),
  "(allow file-read*)",
  '(allow file-write* file-ioctl (regex #"^/dev/(null|zero|u?random|dtracehelper|stdout|stderr|fd/[0-9]+)$"))',
  '(allow network-bind network-inbound (local ip "*:*"))',
];

let userTmp: string | undefined;

export function seatbeltArgs(policy: Policy, access: Access): string[] {
  userTmp ??= realPath(ask("/usr/bin/getconf", "DARWIN_USER_TEMP_DIR")?.trim());
  const table = Array.isArray(access.ports) ? ask("/usr/sbin/netstat", "-an", "-p", "tcp") : undefined;
  return ["-p", seatbeltProfile(policy, access, { userTmp, listening: listeningIn(table) })];
}

export function seatbeltProfile(policy: Policy, access: Access, mac: Mac): string {
  return [...BASE, ...fileRules(policy, access, mac), ...networkRules(access, mac)].join("\n");
}

/** The ports in a table of `netstat`. lha's proxy is always among them, so a table with none is not to be believed. */
export function listeningIn(table = ""): number[] | undefined {
  const ports = [...table.matchAll(/^tcp\S* +\d+ +\d+ +\S+\.(\d+) +\S+ +LISTEN/gm)].map(([, port]) => Number(port));
  return ports.length > 0 ? [...new Set(ports)] : undefined;
}

/** The last rule that matches decides, so the deepest comes last. */
function fileRules(policy: Policy, access: Access, { userTmp }: Mac): string[] {
  const rule = (paths: string[], text: (path: string) => string) =>
    paths.map((path) => ({ depth: path.length, text: text(path) }));
  const under = (path: string): string => `(subpath ${quoted(path)})`;
  const hidden = [...policy.hidden, ...policy.blanked, ...(userTmp ? [userTmp] : [])];
  const own = [...access.writable, access.tmp];
  const rules = [
    ...rule(hidden, (path) => `(deny ${READ} file-write* ${under(path)})`),
    ...rule(policy.hidden, (path) => `(deny network-outbound (remote unix-socket ${under(path)}))`),
    // Nothing can be mounted, so /tmp is the machine's. Of the user's own, only names that nobody can guess are open.
    ...rule([TMP], (path) => `(allow ${READ} file-write* ${under(path)})`),
    ...rule(userTmp ? [userTmp] : [], (path) => {
      const made = `^${path.replace(/[^\w/-]/g, "[$&]")}/([^/]+[.]${"[A-Za-z0-9]".repeat(8)}[A-Za-z0-9]*|xcrun_db[^/]*)(/|$)`;
      return `(allow ${READ} file-write* (regex #"${made}"))`;
    }),
    ...rule([...policy.readable, ...access.readable], (path) => `(allow ${READ} ${under(path)})`),
    ...rule([...policy.readable, ...access.readable], (path) => `(deny file-write* ${under(path)})`),
    ...rule(own, (path) => `(allow ${READ} file-write* network-bind network-inbound ${under(path)})`),
    ...rule(own, (path) => `(allow network-outbound (remote unix-socket ${under(path)}))`),
  ];
  const each = (paths: string[]): string => [...new Set(paths)].map((path) => `(literal ${quoted(path)})`).join(" ");
  return [
    ...(access.ports ? [] : ["(allow network-outbound (remote unix-socket))"]),
    ...rules.sort((a, b) => a.depth - b.depth).map(({ text }) => text),
    // Bun lists every folder above the project. That shows names, and no content.
    `(allow file-read-data ${each([...own, ...access.readable].flatMap(foldersAbove))})`,
    // Rules go by path, so a folder that was moved, or swapped for a link, would slip from under them.
    `(deny file-write-unlink ${each([...own, ...[...hidden, ...own, ...policy.readable].flatMap(foldersAbove)])})`,
  ];
}

/**
 * A closed network shares the machine's loopback. Tests start servers on any port, so what is closed there is every
 * port on which somebody else listens as the command starts.
 */
function networkRules({ ports }: Access, { listening }: Mac): string[] {
  const to = (list: (number | "*")[]): string => list.map((port) => `(remote tcp "localhost:${port}")`).join(" ");
  if (!ports) {
    const resolver = '(remote unix-socket (path-literal "/private/var/run/mDNSResponder"))';
    return [lookups(RESOLVERS), `(allow network-outbound (remote ip "*:*") ${resolver})`];
  }
  if (ports === "all") return [`(allow network-outbound ${to(["*"])})`];
  if (!listening) return [`(allow network-outbound ${to(ports)})`];
  const others = listening.filter((port) => !ports.includes(port));
  return [
    `(allow network-outbound ${to(["*"])})`,
    ...(others.length > 0 ? [`(deny network-outbound ${to(others)})`] : []),
  ];
}

function lookups(names: string[]): string {
  return `(allow mach-lookup ${names.map((name) => `(global-name "com.apple.${name}")`).join(" ")})`;
}

function foldersAbove(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

function quoted(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&")}"`;
}

function ask(program: string, ...args: string[]): string | undefined {
  try {
    return execFileSync(program, args, { encoding: "utf8", env: {}, stdio: "pipe", timeout: 5000, maxBuffer: 1e8 });
  } catch {
    return undefined;
  }
}
