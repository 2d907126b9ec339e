import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { fail, inRoot, run, say } from "./shell.js";

/** npm writes its list of what is installed last, so an install that was cut short has none. */
export function packagesAreCurrent(folder = ".") {
  const installedList = inRoot(folder, "node_modules/.package-lock.json");
  if (!existsSync(installedList)) return false;
  const [wanted, installed] = [inRoot(folder, "package-lock.json"), installedList].map(
    (file) => JSON.parse(readFileSync(file, "utf8")).packages,
  );
  return Object.entries(wanted).every(
    ([path, { version, optional, devOptional }]) =>
      !path || optional || devOptional || installed[path]?.version === version,
  );
}

export function installPackages(folder = ".") {
  say("installing npm packages");
  // The flags undo those of an outer npm, which reach this one through the environment.
  const local = ["--global=false", "--location=project", "--dry-run=false", "--include=dev", "--include=optional"];
  if (
    run("npm", [
      "ci",
      "--prefix",
      inRoot(folder),
      ...local,
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
      "--loglevel=error",
    ])
  )
    return;
  fail("npm could not install lha's packages", "Mend what npm reports above, then run the command again.");
}

/** Folders count among the sources, since deleting a file changes its folder's time. */
export function buildIsCurrent() {
  const built = statSync(inRoot("dist/main.cjs"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = readdirSync(inRoot("src"), { recursive: true }).map((file) => `src/${file}`);
  const inputs = [...sources, "src", "package.json", "package-lock.json", "scripts/build.js"];
  return inputs.every((file) => statSync(inRoot(file)).mtimeMs <= built);
}

export function build() {
  say("building");
  if (!run(process.execPath, ["scripts/build.js"])) fail("the build failed", "Mend what is reported above.");
}
