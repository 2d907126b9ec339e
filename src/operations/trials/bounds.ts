import { LhaError, messageOf } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import { FILES } from "../../project/layout.ts";
import { type ConfinementConfig, FIRST_CONFINEMENT, type Resource } from "../../workspace/confinement.ts";
import { tryLimits } from "./limits.ts";
import { tryNetwork } from "./network.ts";

/** What `lha doctor` says of a part. */
interface BoundsFinding {
  name: "network" | "limits";
  state: "ok" | "warning" | "failed";
  detail: string;
  fix?: string;
}

type Said = Omit<BoundsFinding, "name">;

const RESOURCES = Object.keys(FIRST_CONFINEMENT.limits) as Resource[];

/** Says what a project's config asks for, and tries that. With no project, it takes what `init` would write. */
export function examineBounds(
  config: ConfinementConfig | undefined,
  settings: Settings,
  withBrowser: boolean,
): Promise<BoundsFinding[]> {
  const { network, limits } = config ?? FIRST_CONFINEMENT;
  const lead = config ? "" : "for a new project, ";
  const named = async (name: BoundsFinding["name"], saying: Promise<Said>): Promise<BoundsFinding> => {
    try {
      const said = await saying;
      return { name, ...said, detail: lead + said.detail };
    } catch (error) {
      return {
        name,
        state: "failed",
        detail: messageOf(error),
        fix: error instanceof LhaError ? error.hint : undefined,
      };
    }
  };
  return Promise.all([
    named("network", examineNetwork(network, settings, withBrowser)),
    named("limits", examineLimits(limits, settings)),
  ]);
}

async function examineNetwork(
  network: ConfinementConfig["network"],
  settings: Settings,
  withBrowser: boolean,
): Promise<Said> {
  const detail = "open: commands and pages reach all that you can, localhost included";
  if (network === false) return { state: "ok", detail };
  if (!network)
    return { state: "warning", detail, fix: `Close it in ${FILES.config}: "network": {"allow": ["registries"]}` };
  if (settings.sandbox === "off")
    return { state: "warning", detail, fix: "Only a sandbox can close it. Unset LHA_SANDBOX." };
  const tried = await tryNetwork(settings, withBrowser);
  return {
    state: "ok",
    detail: `closed${network.allow.length > 0 ? `, except for ${network.allow.join(", ")}` : ""}: ${tried}`,
  };
}

async function examineLimits(limits: ConfinementConfig["limits"], settings: Settings): Promise<Said> {
  const set = RESOURCES.filter((resource) => limits[resource] !== undefined);
  const unset = RESOURCES.filter((resource) => !set.includes(resource)).map((resource) => `limits.${resource}`);
  const fix = unset.length > 0 ? `Not set in ${FILES.config}: ${unset.join(", ")}` : undefined;
  if (set.length === 0) return { state: "warning", detail: "none: a command may use up the machine", fix };
  const values = set.map((resource) => `${resource} ${limits[resource]}`).join(", ");
  return { state: "ok", detail: `${values}: ${await tryLimits(settings, set)}`, fix };
}
