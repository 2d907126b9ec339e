import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isOnPath, run, say } from "./shell.js";

const BROWSERS = ["chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome"];
// Without the last two, emoji and Chinese are empty boxes in screenshots.
const FONTS = ["fonts-liberation", "fonts-noto-color-emoji", "fonts-wqy-microhei"];
/** What the tests of real repositories run, and the package of each. */
const GIT_TOOLS = {
  "git-crypt": "git-crypt",
  "git-lfs": "git-lfs",
  gpg: "gpg",
  "gpg-agent": "gpg-agent",
  "ssh-keygen": "openssh-client",
  openssl: "openssl",
};
const NO_CLUSTER = "/etc/postgresql-common/createcluster.d/lha-setup.conf";

/** The Debian or Ubuntu packages that are missing. On other systems `lha doctor` says what to install. */
export function missingSystemPackages({ forTests }) {
  const system = readSystem();
  if (!system) return [];
  const hasBrowser = process.env.LHA_BROWSER || BROWSERS.some(isOnPath);
  return [
    ...(isOnPath("git") ? [] : ["git"]),
    ...(isOnPath("bwrap") || (process.env.LHA_SANDBOX === "off" && !forTests) ? [] : ["bubblewrap"]),
    ...(hasBrowser ? [] : browserPackages(system)),
    ...FONTS,
    "libfaketime",
    ...(isOnPath("uv") ? [] : ["python3-venv"]),
    ...(forTests && !isOnPath("go") ? ["golang-go"] : []),
    // Debian 12's own Cargo is too old for an index over HTTPS.
    ...(forTests && !isOnPath("cargo") ? [system.version === 12 ? "cargo-web" : "cargo"] : []),
    ...(forTests && !isOnPath("pip3") ? ["python3-pip"] : []),
    ...(forTests && !isOnPath("curl") ? ["curl"] : []),
    ...Object.entries(forTests ? GIT_TOOLS : {}).flatMap(([program, name]) => (isOnPath(program) ? [] : name)),
    ...(forTests && !hasPostgres() ? ["postgresql"] : []),
  ].filter((name) => !isInstalled(name));
}

/** Installs them if that needs no password, and else prints the line. lha itself says so if it cannot do without. */
export function installSystemPackages(packages) {
  const install = `apt-get install -y --no-install-recommends ${packages.join(" ")}`;
  const isRoot = process.getuid() === 0;
  if (isRoot || run("sudo", ["-n", "true"], { stdio: "ignore" })) {
    say(`installing ${packages.join(", ")}`);
    const script = [
      "export DEBIAN_FRONTEND=noninteractive PATH=$PATH:/usr/sbin:/sbin",
      ...(packages.includes("postgresql") ? withoutCluster() : []),
      "apt-get update -qq",
      `${install} -qq -o DPkg::Lock::Timeout=300`,
    ].join("\n");
    if (isRoot ? run("sh", ["-c", script]) : run("sudo", ["-n", "sh", "-c", script])) return;
  }
  const sudo = isRoot ? "" : "sudo ";
  say(`some system packages are missing. Install them with:\n  ${sudo}apt-get update && ${sudo}${install}`);
}

/** The tests start their own PostgreSQL. With no cluster, the package has no service to start. */
function withoutCluster() {
  return [
    `mkdir -p "$(dirname ${NO_CLUSTER})"`,
    `echo 'create_main_cluster = false' > ${NO_CLUSTER}`,
    `trap 'rm -f ${NO_CLUSTER}' EXIT`,
  ];
}

/** Ubuntu has Chromium only as a snap, so there lha downloads a browser, which needs these libraries. */
function browserPackages({ isUbuntu, version }) {
  if (!isUbuntu) return [version < 12 ? "chromium" : "chromium-headless-shell"];
  const renamed = ["libasound2", "libatk-bridge2.0-0"].map((name) => (version < 24 ? name : `${name}t64`));
  return [
    ...renamed,
    ..."libnss3 libgbm1 libxcomposite1 libxdamage1 libxfixes3 libxkbcommon0 libxrandr2 unzip".split(" "),
  ];
}

function readSystem() {
  if (!existsSync("/etc/debian_version") || !existsSync("/etc/os-release")) return undefined;
  const release = readFileSync("/etc/os-release", "utf8");
  return {
    isUbuntu: /^ID(_LIKE)?=.*ubuntu/m.test(release),
    version: Number(/^VERSION_ID="?(\d+)/m.exec(release)?.[1] ?? Number.POSITIVE_INFINITY),
  };
}

function hasPostgres() {
  const versions = existsSync("/usr/lib/postgresql") ? readdirSync("/usr/lib/postgresql") : [];
  return isOnPath("initdb") || versions.some((version) => existsSync(`/usr/lib/postgresql/${version}/bin/initdb`));
}

/** Asking dpkg would cost every `npm start` a process. */
function isInstalled(name) {
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  return [name, `${name}:${architecture}`].some((file) => existsSync(`/var/lib/dpkg/info/${file}.md5sums`));
}
