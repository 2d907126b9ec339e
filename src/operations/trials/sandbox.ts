import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../platform/settings.ts";
import { shellWord } from "../../platform/text.ts";
import { assertKept, type Trial, withTrial } from "./trial.ts";

const SERVER = 'require("http").createServer((_, reply) => reply.end()).listen(+process.argv[1], "127.0.0.1")';
const APPLE_ROOT =
  'security find-certificate -c "Apple Root CA" -p /System/Library/Keychains/SystemRootCertificates.keychain';

/** Starts a server inside and reaches it, and tries what commands must and must not be able to do. */
export function trySandbox(settings: Settings): Promise<string> {
  const isMac = process.platform === "darwin";
  const withKey = { ...settings, env: { ...settings.env, TRIAL_TOKEN: "for-no-command" } };
  return withTrial(withKey, {}, async (trial) => {
    await trial.serve(SERVER);
    if (settings.sandbox !== "off") assertKept({ ...(await everywhere(trial)), ...(isMac && (await onMac(trial))) });
    const tried = `your files, keys and processes${isMac ? ", `open` and Apple Events" : ""} are out of reach`;
    return `${isMac ? "sandbox-exec" : "bubblewrap"}: ${tried}; started a server inside and reached it`;
  });
}

async function everywhere({ root, run }: Trial): Promise<Record<string, boolean>> {
  const works = async (command: string): Promise<boolean> => (await run(command)).exitCode === 0;
  const [own, planted] = [join(root, "own"), join(root, "planted")];
  writeFileSync(own, "yours");
  await run(`touch ${shellWord(planted)}`);
  return {
    "the sandbox does not hide your files": !(await works(`cat ${shellWord(own)}`)),
    "commands can write to your files": !existsSync(planted),
    "commands can write to git's folder": !(await works("touch .git/planted")),
    "commands see your keys": !(await works("printenv TRIAL_TOKEN")),
    "commands can signal lha": !(await works(`[ $$ != ${process.pid} ] && kill -0 ${process.pid}`)),
    "commands cannot write to their checkout": await works("touch made && rm made"),
    "mktemp fails": await works('made=$(mktemp) && echo a > "$made" && rm "$made" && rmdir "$(mktemp -d)"'),
    "/tmp cannot be written": await works('made=$(mktemp /tmp/lha.XXXXXX) && cat <<< a > "$made" && rm "$made"'),
    "the folders above the checkout cannot be listed, which Bun needs": await works(
      'while [ "$PWD" != / ]; do cd .. && ls > /dev/null || exit; done',
    ),
  };
}

/** The application that `open` is given does nothing, and Finder is only asked for a name. */
async function onMac({ sandbox, run }: Trial): Promise<Record<string, boolean>> {
  const works = async (command: string): Promise<boolean> => (await run(command)).exitCode === 0;
  const programs = join(sandbox.dir, "Trial.app/Contents/MacOS");
  mkdirSync(programs, { recursive: true });
  writeFileSync(join(programs, "Trial"), "#!/bin/sh\n", { mode: 0o755 });
  return {
    "`open` starts programs outside the sandbox": !(await works("open -g Trial.app")),
    "commands can send Apple Events": !(await works(
      `osascript -e 'tell application "Finder" to get name of startup disk'`,
    )),
    "the system's trust store does not answer, which TLS in Go needs": await works(
      `${APPLE_ROOT} > root.pem && security verify-cert -c root.pem -l -L`,
    ),
  };
}
