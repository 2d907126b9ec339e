// The text of macOS's profile, and the parts around it that run anywhere. Only trials.test.ts on a Mac shows that it holds.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pythonsOn } from "../../src/memory/install.ts";
import { packagePath } from "../../src/platform/paths.ts";
import type { Access } from "../../src/workspace/confine/policy.ts";
import { listeningIn, type Mac, seatbeltProfile } from "../../src/workspace/confine/seatbelt.ts";
import { Egress } from "../../src/workspace/network/egress.ts";
import { Network } from "../../src/workspace/network/network.ts";
import { SandboxProcess } from "../../src/workspace/process.ts";
import { bareEnv } from "../support/bare-env.ts";
import { scratchSettings } from "../support/scratch.ts";
import { site } from "./closed.ts";
import { PATIENCE } from "./fixture.ts";

const WORK = "/private/var/tmp/lha-501/a";
const USER_TMP = "/private/var/folders/x+/y/T";
const policy = {
  hidden: ["/Users", "/private/tmp", "/private/tmp/my/repo", "/private/var/tmp"],
  blanked: [],
  readable: ["/Users/me/.nvm"],
};
const access = { writable: [`${WORK}/project`], readable: [`${WORK}/project/.git`], tmp: `${WORK}/tmp` };
const profile = (more: Partial<Access> = {}, mac: Partial<Mac> = {}) =>
  seatbeltProfile(policy, { ...access, ...more }, { userTmp: USER_TMP, listening: undefined, ...mac });

test("it denies by default, opens the trust store, and leaves out what starts programs elsewhere", () => {
  const text = profile();
  expect(text).toMatch(/^\(version 1\)\n\(deny default\)\n/);
  expect(text).toMatch(/allow mach-lookup.*SecurityServer.*trustd\.agent/);
  expect(text).not.toMatch(/allow default|appleevent|lsopen|launchservices|job-creation|pasteboard|procargs/);
});

test("the last rule on a path lets /tmp and the checkout be written, and nothing that is hidden within them", () => {
  const mayWrite = (path: string) =>
    [...profile().matchAll(/^\((allow|deny) .*file-write\* .*\((subpath|regex) #?"(.*)"\)\)$/gm)].findLast(
      ([, , kind, text]) => (kind === "regex" ? new RegExp(text).test(path) : `${path}/`.startsWith(`${text}/`)),
    )?.[1] === "allow";
  const open = [
    "/private/tmp/a",
    `${USER_TMP}/tmp.a1B2c3D4/x`,
    `${USER_TMP}/xcrun_db-1`,
    `${WORK}/project/a`,
    "/dev/null",
  ];
  const closed = [
    "/private/tmp/my/repo/a",
    `${USER_TMP}/notes.txt`,
    `${WORK}/project/.git/config`,
    "/Users/me/.nvm/a",
    "/usr/local/a",
    "/dev/ttys001",
  ];
  expect([...open, ...closed].filter(mayWrite)).toEqual(open);
  expect(profile()).toMatch(new RegExp(`allow file-read-data \\(literal "${WORK}"\\).*\\(literal "/"\\)`));
  expect(profile()).toMatch(/deny file-write-unlink .*\(literal "\/private\/tmp\/my"\)/);
  expect(profile({ tmp: '/a") (allow default) ("\\' })).toContain('"/a\\") (allow default) (\\"\\\\"');
});

test("a closed network has no resolver, and on loopback none of the servers that were there before", () => {
  const table = `Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
tcp6       0      0  ::1.6000               *.*                    LISTEN
tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED`;
  const outbound = (text: string) =>
    text.split("\n").filter((line) => /remote (tcp|ip)|mDNS|remote unix-socket\)/.test(line));
  expect(outbound(profile({ ports: [6000] }, { listening: listeningIn(table) }))).toEqual([
    '(allow network-outbound (remote tcp "localhost:*"))',
    '(deny network-outbound (remote tcp "localhost:5432") (remote tcp "localhost:3000"))',
  ]);
  expect(outbound(profile({ ports: [6000] }, { listening: listeningIn("") }))).toEqual([
    '(allow network-outbound (remote tcp "localhost:6000"))',
  ]);
  expect(outbound(profile()).join()).toMatch(/remote ip "\*:\*".*mDNSResponder/);
});

test("on a shared loopback the proxy leads to the app and to what is listed, and to no other server there", async () => {
  const [own, listed, unlisted] = [await site(), await site(), await site()];
  const network = new Network({ egress: new Egress([listed.host], scratchSettings(bareEnv())), onRefusal() {} });
  const stay = await network.enter({ served: [{ host: "localhost", port: own.port }], services: [] });
  const reaches = ({ port }: { port: number }) =>
    network.dial({ host: "localhost", port }).then(
      (socket) => Boolean(socket.destroy()),
      () => false,
    );
  expect(await Promise.all([own, listed, unlisted].map(reaches))).toEqual([true, true, false]);
  expect(stay.ports).toEqual([expect.any(Number), listed.port, own.port]);
  stay.leave();
});

test("the supervisor tells when an app has gone, though the command's own sandbox has no `ps`", async () => {
  const inner = ["/usr/bin/env", "PATH=/nonexistent", "/bin/sh", "-c", 'shift; exec /bin/bash "$@"', "sh"];
  const command = "command -v ps; /bin/sleep 0.3 & echo started";
  const child = new SandboxProcess({
    wrapper: [],
    inner,
    command,
    dir: "/",
    env: { PATH: process.env.PATH },
    linger: true,
  });
  await expect.poll(() => child.alive, PATIENCE).toBe(false);
  expect([child.exitCode, child.output]).toEqual([0, "started\n"]);
});

test("the PostgreSQL recipe expands no array, which bash 3.2 refuses if it is empty, and a Mac is not told of apt", () => {
  const recipe = packagePath("templates", "recipes", "postgresql.sh");
  execFileSync("/bin/bash", ["-n", recipe]);
  expect(readFileSync(recipe, "utf8")).not.toContain("[@]");
  expect(pythonsOn("darwin")).toEqual({
    programs: expect.arrayContaining(["/opt/homebrew/bin/python3"]),
    advice: expect.stringMatching(/brew install uv$/),
  });
});
