import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type * as ActivityPackage from "@temporalio/activity";
import type * as ClientPackage from "@temporalio/client";
import type * as EnvPackage from "@temporalio/envconfig";
import type * as TestingPackage from "@temporalio/testing";
import type * as WorkerPackage from "@temporalio/worker";
import { execa } from "execa";
import { installOnce } from "../memory/install.ts";
import { LhaError } from "../platform/errors.ts";
import { packagePath } from "../platform/paths.ts";
import type { Settings } from "../platform/settings.ts";
import { oneLine } from "../platform/text.ts";
import type { Notify } from "../trace/events.ts";

interface Packages {
  activity: typeof ActivityPackage;
  client: typeof ClientPackage;
  envconfig: typeof EnvPackage;
  testing: typeof TestingPackage;
  worker: typeof WorkerPackage;
}

export interface FleetContext {
  settings: Settings;
  notify: Notify;
  signal: AbortSignal;
}

/** Temporal's SDK. It takes 290 MB, so only lha's own checkout has it beforehand. */
export class Sdk {
  readonly #modules: string;
  readonly #context: FleetContext;

  private constructor(folder: string, context: FleetContext) {
    this.#modules = join(folder, "node_modules");
    this.#context = context;
  }

  /** Installs it into lha's cache on first use, at the versions that lha is tested with. */
  static async open(context: FleetContext): Promise<Sdk> {
    const needs = ["node_modules/@temporalio/worker/package.json"];
    if (needs.every((file) => existsSync(packagePath(file)))) return new Sdk(packagePath(), context);
    const { devDependencies } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
    const wanted = Object.entries(devDependencies).filter(([name]) => name.startsWith("@temporalio/"));
    const packages = wanted.map((pair) => pair.join("@"));
    const dir = cacheFolder("sdk", packages.join(), context);
    await installOnce(
      { dir, needs, build: (draft) => install(packages, draft, context) },
      { ...context, insist: true },
    );
    return new Sdk(dir, context);
  }

  load<Name extends keyof Packages>(name: Name): Packages[Name] {
    return createRequire(this.#modules)(`@temporalio/${name}`);
  }

  /** The file of lha's workflows, as a worker runs them. Making it takes seconds, so it is kept. */
  async workflows(): Promise<string> {
    const workflowsPath = packagePath("dist/workflows.js");
    const dir = cacheFolder("workflows", this.#modules + readFileSync(workflowsPath, "utf8"), this.#context);
    const { bundleWorkflowCode, DefaultLogger } = this.load("worker");
    const build = async (draft: string): Promise<void> => {
      const { code } = await bundleWorkflowCode({
        workflowsPath,
        logger: new DefaultLogger("ERROR"),
        webpackConfigHook: (config) => ({
          ...config,
          resolve: { ...config.resolve, modules: ["node_modules", this.#modules] },
        }),
      });
      writeFileSync(join(draft, "bundle.js"), code);
    };
    await installOnce({ dir, needs: ["bundle.js"], build }, { ...this.#context, insist: true });
    return join(dir, "bundle.js");
  }
}

function cacheFolder(name: string, content: string, { settings }: FleetContext): string {
  return join(settings.dirs.cache, "temporal", `${name}-${hash("sha256", content).slice(0, 12)}`);
}

async function install(packages: string[], dir: string, { settings, notify, signal }: FleetContext): Promise<void> {
  notify({ type: "phase", name: "Installing Temporal's SDK, once (290 MB)" });
  const flags = ["--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  const options = { cwd: dirname(dir), env: settings.env, extendEnv: false, cancelSignal: signal, reject: false };
  const { failed, stderr, message } = await execa("npm", ["install", ...flags, ...packages], options);
  signal.throwIfAborted();
  if (!failed) return;
  throw new LhaError(
    `Temporal's SDK could not be installed: ${oneLine(stderr || (message ?? ""), 600)}`,
    "It needs npm, and a way to its registry. Mend that, and run the command again.",
  );
}
