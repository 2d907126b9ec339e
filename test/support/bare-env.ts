import { homedir } from "node:os";
import { join } from "node:path";
import { scratch } from "./scratch.ts";

/** Takes the place of the machine's proxies, mirrors, certificates and home folder. */
export function bareEnv(home: Record<string, string> = {}) {
  const theMachines = Object.keys(process.env).filter((name) =>
    /proxy|cert|_ca|^(npm|pip|uv|yarn|corepack|go(?!root)|cargo|hf|netrc)/i.test(name),
  );
  return {
    ...Object.fromEntries(theMachines.map((name) => [name, undefined])),
    HOME: scratch(home),
    // The set-up has put lha's downloads there.
    XDG_CACHE_HOME:
      process.env.XDG_CACHE_HOME ?? join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    PYENV_ROOT: process.env.PYENV_ROOT ?? join(homedir(), ".pyenv"),
  };
}
