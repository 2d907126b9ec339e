import { hash, randomBytes } from "node:crypto";
import { existsSync, lutimesSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repo } from "../platform/git.ts";
import { unlessAborted } from "../platform/tasks.ts";
import { App, type AppConfig, isBuiltOnce, removeAbandoned } from "./app.ts";
import type { Checkout } from "./checkout.ts";
import { type Confinement, hashedPart } from "./confinement.ts";
import type { CopiedFile } from "./copied.ts";
import { areaAt, removeTree } from "./folders.ts";
import { SavedInstall } from "./install.ts";
import type { Sandbox } from "./sandbox.ts";
import type { UserCheckout } from "./user-checkout.ts";

/** What to build. Commits with the same `code` share a build. */
export interface BuildRequest {
  /** A fingerprint of all but the state files. */
  code: string;
  commit: string | undefined;
  /** A repository that has the commit. */
  source: Repo;
  app: AppConfig;
  /** It is needed only once, and must not take the place of a build that is needed again. */
  isScratch?: boolean;
}

/** A build's files. Nothing that runs in `sandbox` with a layer, or as a `built` app, reaches another commit's build. */
export interface BuiltFiles {
  sandbox: Sandbox;
  /** Why `app.build` failed, if it did. */
  failure?: string;
  /** How long `app.build` took, if it has just run. */
  buildMs?: number;
}

type Prepared = Omit<BuiltFiles, "sandbox">;

interface BuildsPlace {
  folder: string;
  copied: readonly CopiedFile[];
  user: UserCheckout;
  confinement: Confinement;
  /** Without a sandbox a build lies at another path, and has an open network. */
  isUnconfined: boolean;
  /** How many sessions may work at once. */
  sessions: number;
  checkoutAt(name: string): Checkout;
}

/** A checkout that is being built or used. */
interface Lease {
  /** Unset once nobody else may join. */
  key: string | undefined;
  users: number;
  checkout: Checkout;
  ready: Promise<Prepared>;
  cancel: AbortController;
}

const FORMAT = 1;
const LONG_AGO = new Date("2000-01-01");

/** By folder. Only the holder of a project's lock builds, so no other process needs to know. */
const leases = new Map<string, Lease>();

/**
 * A project's recent builds, which outlast the process. With `app.start`, a build never changes and many use it at once.
 * Without, init.sh builds at every start, so each user has a checkout to itself, with clean files.
 */
export class Builds {
  readonly #place: BuildsPlace;
  readonly #install: SavedInstall;

  constructor(place: BuildsPlace) {
    this.#place = place;
    this.#install = new SavedInstall(join(place.folder, "install"));
  }

  /** A hash of all that goes into a build. */
  keyOf({ code, app }: Pick<BuildRequest, "code" | "app">): string {
    const copied = this.#place.copied.map(({ path, content }) => [path, hash("sha256", content as Buffer)]);
    const { filters, hasSubmodules, gaps } = this.#place.user;
    const filled = filters.length > 0 || hasSubmodules ? [filters, gaps] : [];
    const parts = [FORMAT, process.version, code, app, copied, ...hashedPart(this.#place.confinement), ...filled];
    return hash("sha256", JSON.stringify([...parts, this.#place.isUnconfined])).slice(0, 24);
  }

  async use<T>(request: BuildRequest, signal: AbortSignal, work: (files: BuiltFiles) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const lease = this.#take(request);
    let copy: string | undefined;
    try {
      const prepared = await unlessAborted(lease.ready, signal);
      const { sandbox } = lease.checkout;
      if (prepared.failure || !isBuiltOnce(request.app) || (await sandbox.canLayer()))
        return await work({ sandbox, ...prepared });
      removeAbandoned(sandbox.area.apps);
      copy = join(sandbox.area.apps, `${process.pid}-${randomBytes(3).toString("hex")}`);
      return await work({ sandbox: await sandbox.copyTo(areaAt(copy)), ...prepared });
    } finally {
      if (copy) removeTree(copy);
      await this.#release(lease);
    }
  }

  /** Has later builds start from this one's dependencies. Only for code that is on the user's branch. */
  async saveInstall(request: Pick<BuildRequest, "code" | "app">): Promise<void> {
    const key = this.keyOf(request);
    const isSteady = (name: string): boolean => !leases.has(this.#path(name)) || isBuiltOnce(request.app);
    const name = this.#names().find((name) => this.#holds(name, key) && isSteady(name));
    if (!name) return;
    const lease = this.#lease(name, undefined, async () => ({}));
    await this.#install.save(lease.checkout).finally(() => this.#release(lease));
  }

  #take(request: BuildRequest): Lease {
    const key = this.keyOf(request);
    const kind = request.isScratch ? "scratch" : "build";
    const names = this.#names(kind);
    const isShared = isBuiltOnce(request.app);
    const idle = names.filter((name) => !leases.has(this.#path(name)));
    const isUnderWay = (name: string): boolean => leases.get(this.#path(name))?.key === key;
    const same = isShared
      ? names.find((name) => isUnderWay(name) || this.#holds(name, key))
      : idle.find((name) => this.#holds(name, key));
    const name = same ?? idle.sort((a, b) => this.#lastUse(a) - this.#lastUse(b))[0] ?? `${kind}-${names.length}`;
    return this.#lease(name, isShared ? key : undefined, (checkout, signal) =>
      this.#prepare(name, checkout, { key, request, signal }),
    );
  }

  #lease(
    name: string,
    key: string | undefined,
    prepare: (checkout: Checkout, signal: AbortSignal) => Promise<Prepared>,
  ): Lease {
    let lease = leases.get(this.#path(name));
    if (!lease) {
      const [checkout, cancel] = [this.#place.checkoutAt(name), new AbortController()];
      lease = { key, users: 0, checkout, cancel, ready: prepare(checkout, cancel.signal) };
      leases.set(this.#path(name), lease);
    }
    lease.users++;
    return lease;
  }

  /** A build that nobody waits for any more is stopped. */
  async #release(lease: Lease): Promise<void> {
    if (--lease.users > 0) return;
    lease.key = undefined;
    lease.cancel.abort();
    await lease.ready.catch(() => {});
    if (lease.users === 0) leases.delete(lease.checkout.sandbox.area.base);
  }

  async #prepare(
    name: string,
    checkout: Checkout,
    { key, request, signal }: { key: string; request: BuildRequest; signal: AbortSignal },
  ): Promise<Prepared> {
    const { area } = checkout.sandbox;
    const isOwn = this.#holds(name, key);
    if (isOwn && isBuiltOnce(request.app)) {
      utimesSync(area.holds, new Date(), new Date());
      return {};
    }
    rmSync(area.holds, { force: true });
    // This mark has the reset remove the dependency folders. Only a build or a start that works takes it away.
    if (!isOwn) writeFileSync(area.unsettled, "");
    await checkout.reset(request.commit, request.source);
    if (!isOwn) {
      writeFileSync(area.unsettled, "");
      await this.#install.restore(checkout);
    }
    // Scripts install again if a manifest is newer than what was installed from it.
    for (const path of checkout.manifests) lutimesSync(join(checkout.repo.dir, path), LONG_AGO, LONG_AGO);
    const begun = performance.now();
    const built = isBuiltOnce(request.app) ? await new App(checkout.sandbox, request.app).build(signal) : undefined;
    if (built && !built.ok) return { failure: built.reason };
    writeFileSync(area.holds, key);
    return { buildMs: built && performance.now() - begun };
  }

  /** Each session has a base and a candidate, and a landing needs two more. Beyond those, only what is in use at once. */
  #names(kind: "build" | "scratch" = "build"): string[] {
    const names: string[] = [];
    const least = kind === "build" ? 2 + 2 * this.#place.sessions : 0;
    while (names.length < least || leases.has(this.#path(`${kind}-${names.length}`)))
      names.push(`${kind}-${names.length}`);
    return names;
  }

  #holds(name: string, key: string): boolean {
    const { holds, unsettled } = areaAt(this.#path(name));
    return existsSync(holds) && !existsSync(unsettled) && readFileSync(holds, "utf8") === key;
  }

  /** One that holds no build comes first, and of those one that has a clone already. */
  #lastUse(name: string): number {
    const { holds, tree } = areaAt(this.#path(name));
    return statSync(holds, { throwIfNoEntry: false })?.mtimeMs ?? Number(!existsSync(tree));
  }

  #path(name: string): string {
    return join(this.#place.folder, name);
  }
}
