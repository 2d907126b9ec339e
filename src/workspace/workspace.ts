import { chmodSync, existsSync, lstatSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { LhaError, messageOf } from "../platform/errors.ts";
import { type Lock, tryLock } from "../platform/lock.ts";
import { isInside } from "../platform/paths.ts";
import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";
import { Builds } from "./builds.ts";
import { Checkout } from "./checkout.ts";
import { assertSandbox, findConfiner } from "./confine/confiner.ts";
import type { Confinement } from "./confinement.ts";
import { type CopiedFile, type CopyRule, passwordsIn, readCopiedFiles } from "./copied.ts";
import { areaAt, makeFolders, placeName, realPath } from "./folders.ts";
import { Egress } from "./network/egress.ts";
import { Namespace } from "./network/namespace.ts";
import type { NetworkOptions } from "./network/network.ts";
import { saveRefusal } from "./network/refusals.ts";
import { Sandbox } from "./sandbox.ts";
import { readUserCheckout, type UserCheckout } from "./user-checkout.ts";

export interface WorkspaceOptions {
  settings: Settings;
  /** The user's repository. */
  root: string;
  /** The project's folder in it. */
  dir: string;
  /** Sessions that run at once each have their own. */
  slot: number;
  /** How many sessions may run at once. */
  sessions?: number;
  copy: CopyRule[];
  confinement?: Confinement;
  notify: Notify;
}

export interface Workspace {
  /** The model's. */
  work: Checkout;
  /** Where the gate reads commits, and the landing rebases them. */
  gate: Checkout;
  /** Where commits run. All slots share them. */
  builds: Builds;
  /** The project's folder among the workspaces, which no command can see. */
  folder: string;
  /** Secrets that sandboxed code can read: those in copied files, and a proxy's password. */
  secrets: string[];
  confinement: Confinement;
}

type PlaceOptions = Omit<WorkspaceOptions, "slot">;

/** A project's place in the work folder. */
interface Place {
  folder: string;
  secrets: string[];
  copied: CopiedFile[];
  user: UserCheckout;
  checkout(kind: "work" | "gate", path: string, seenAs?: string): Checkout;
}

const OTHER_FOLDER = "Set LHA_WORK_DIR to a folder of your own.";

const warned = new WeakSet<Settings>();

/** Neither resets nor deletes files, so an interrupted session finds its own. */
export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const { sessions = 1, confinement = {}, settings } = options;
  if (confinement.hide && settings.sandbox === "off") {
    throw new LhaError(
      "the config hides files from the model, and with LHA_SANDBOX=off its commands can read them",
      'Turn the sandbox on, or remove "hide" from .lha/config.json.',
    );
  }
  const { folder, checkout, copied, secrets, user } = await openPlace(options);
  const at = (name: string): string => join(`slot-${options.slot}`, name);
  return {
    work: checkout("work", at("work")),
    gate: checkout("gate", at("gate")),
    builds: new Builds({
      folder,
      copied,
      user,
      confinement,
      isUnconfined: settings.sandbox === "off",
      sessions,
      checkoutAt: (name) => checkout("gate", name, "build"),
    }),
    folder,
    secrets,
    confinement,
  };
}

/** A checkout that no session uses, for one caller until `release`. Later callers get it back with its dependencies. */
export async function borrowCheckout(options: PlaceOptions): Promise<Lock & { checkout: Checkout; secrets: string[] }> {
  const { folder, checkout, secrets } = await openPlace(options);
  for (let number = 0; ; number++) {
    const name = `verify-${number}`;
    const lock = await tryLock(join(folder, name, "lock"));
    if ("release" in lock) return { checkout: checkout("gate", name), secrets, release: lock.release };
  }
}

async function openPlace({ settings, copy, confinement = {}, notify, ...paths }: PlaceOptions): Promise<Place> {
  await assertSandbox(settings);
  const [root, dir] = [realpathSync(paths.root), realpathSync(paths.dir)];
  const copied: CopiedFile[] = readCopiedFiles(copy, { settings, root, dir, notify });
  const folder = privateFolder(settings.dirs.work, placeName(dir));
  if (isInside(root, folder)) writeFileSync(join(folder, ".gitignore"), "*\n");
  if (folder.includes("/.")) {
    const message = `${settings.dirs.work} lies in a folder whose name starts with a dot, where some web servers refuse to serve files. ${OTHER_FOLDER}`;
    notify({ type: "warning", message });
  }
  const { allow, limits } = confinement;
  if (allow && settings.sandbox === "off" && !warned.has(settings)) {
    warned.add(settings);
    notify({ type: "warning", message: "With LHA_SANDBOX=off the network is open, whatever network.allow lists." });
  }
  const hidden = hiddenPaths(confinement.hide ?? [], { root, dir, notify });
  const user = await readUserCheckout(root, settings, hidden);
  const network = allow && (await closeNetwork(allow, settings, folder));
  const bounds = { limits, network, keys: user.keys, hidesHistory: hidden.length > 0 };
  const proxies = Object.entries(settings.env).flatMap(([name, value]) => (/_proxy$/i.test(name) && value) || []);
  return {
    folder,
    secrets: [...new Set([...copied.flatMap((file) => file.secrets), ...proxies.flatMap(passwordsIn)])],
    copied,
    user,
    checkout: (kind, path, seenAs) => {
      const area = areaAt(join(folder, path));
      makeFolders(area.tree, area.scratch);
      const seen = seenAs === undefined ? area : areaAt(join(folder, seenAs));
      const sandbox = new Sandbox(settings, area, root, relative(root, dir), seen, bounds);
      return new Checkout(kind, sandbox, { user, copied, hidden });
    },
  };
}

/** The config's `hide`, as paths from the root. */
function hiddenPaths(hide: string[], { root, dir, notify }: Pick<PlaceOptions, "root" | "dir" | "notify">): string[] {
  return hide.map((name) => {
    const path = join(dir, name);
    if (!isInside(root, path) || isInside(path, dir))
      throw new LhaError(`hide: ${name} is not among the project's files`, "Correct the path in .lha/config.json.");
    if (!existsSync(path)) notify({ type: "warning", message: `hide: ${name} does not exist, so it hides nothing` });
    // Git knows a file only by its real path, whichever link leads to it.
    const real = realPath(path);
    return relative(root, real && isInside(root, real) && !isInside(real, dir) ? real : path);
  });
}

/** Throws if the machine cannot, before anything is spent. */
async function closeNetwork(allow: string[], settings: Settings, folder: string): Promise<NetworkOptions | undefined> {
  const confiner = findConfiner(settings);
  if (!confiner) return undefined;
  const takeNamespace = confiner.mounts ? () => Namespace.take(confiner.program, settings.env) : undefined;
  (await takeNamespace?.())?.release();
  return { egress: new Egress(allow, settings), takeNamespace, onRefusal: (refusal) => saveRefusal(folder, refusal) };
}

/** The default work folder has a name that anyone can guess, in a place where anyone can write. */
export function privateFolder(work: string, name: string): string {
  const me = process.getuid?.();
  try {
    makeFolders(work);
    const { uid, mode } = statSync(work);
    const othersMayRename = (mode & 0o002) !== 0 && (mode & 0o1000) === 0;
    if (othersMayRename) throw new Error("anyone may write to it");
    if ([uid, lstatSync(work).uid].some((owner) => owner !== me && owner !== 0))
      throw new Error("it is another user's");
    const folder = join(realpathSync(work), name);
    makeFolders(folder);
    const stats = lstatSync(folder);
    if (!stats.isDirectory() || stats.uid !== me) throw new Error(`${name} in it is a link or another user's`);
    chmodSync(folder, 0o700);
    return folder;
  } catch (error) {
    throw new LhaError(`cannot keep workspaces in ${work}: ${messageOf(error)}`, OTHER_FOLDER);
  }
}
