import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tool.ts";
import type { Check } from "../../checks/schema.ts";
import { nextIds } from "../../project/plan/edit.ts";
import type { Plan } from "../../project/plan/plan.ts";
import type { Addition, Draft } from "./draft.ts";
import { stepsField, toCheck } from "./proposals.ts";

export interface AdditionRules {
  /** The plan that is being extended. */
  plan: Plan | undefined;
  /** The most features that the session may add. */
  most?: number;
  /** The pictures that came with the request. */
  images?: readonly { name: string }[];
  /** Makes a check compulsory. Throws unless the check fails on the app as it is. */
  assertFails?(check: Check): Promise<void>;
  onAdded?(count: number): void;
}

const featureSchema = z.object({
  category: z.string().trim().min(1),
  description: z.string().trim().min(1),
  steps: z.array(z.string()).min(1),
  depends_on: z.array(z.string()).optional(),
});

type FeatureInput = z.infer<typeof featureSchema> & { check?: unknown; images?: string[] };

export function addFeaturesTool(draft: Draft, rules: AdditionRules): Tool {
  return defineTool({
    name: "add_features",
    description: "Append a batch of features to the plan. They get consecutive ids; depends_on names earlier ones.",
    schema: z.object({ features: z.array(schemaFor(rules)).min(1) }),
    repeatable: true,
    async run({ features }, call) {
      const { added, addedBy } = draft.proposals;
      const earlier = addedBy === call.id ? added.slice(0, -features.length) : added;
      const room = (rules.most ?? Number.POSITIVE_INFINITY) - earlier.length;
      if (features.length > room) throw new Error(`Nothing was added: there is room for only ${room} more.`);
      const ids = nextIds(rules.plan, earlier.length + features.length).slice(earlier.length);
      const batch: Addition[] = [];
      for (const [index, input] of features.entries()) {
        const { check, ...fields } = input;
        const addition: Addition = { id: ids[index] as string, ...fields };
        assertFits(addition, [...(rules.plan?.features ?? []), ...earlier, ...batch]);
        if (rules.assertFails) {
          addition.check = toCheck({ steps: check }, draft.stored.flows);
          await rules.assertFails(addition.check);
        }
        batch.push(addition);
      }
      draft.propose({ added: [...earlier, ...batch], addedBy: call.id });
      rules.onAdded?.(earlier.length + batch.length);
      const range = ids.length === 1 ? ids[0] : `${ids[0]} to ${ids.at(-1)}`;
      return { text: `Added ${range}. That makes ${earlier.length + batch.length} from this session.` };
    },
  });
}

function schemaFor({ assertFails, images = [] }: AdditionRules): z.ZodType<FeatureInput> {
  if (assertFails) return featureSchema.extend({ check: stepsField });
  if (images.length === 0) return featureSchema;
  return featureSchema.extend({ images: z.array(z.enum(images.map(({ name }) => name))).optional() });
}

/** Runs a check on the app as the session found it, for rule 1 or rule 2. */
type TryCheck = (rule: "failsOn" | "passesOn", check: Check) => Promise<{ ok: boolean; detail: string }>;

/** A journey joins the plan either way: as a passing feature that guards every later landing, or as one to build. */
export function addJourneyTool(draft: Draft, plan: Plan, tryCheck: TryCheck): Tool {
  return defineTool({
    name: "add_journey",
    description:
      "Run a journey on empty data. If it passes, it is stored. If it fails, it becomes a feature. The same description again replaces it.",
    schema: featureSchema.pick({ description: true, steps: true }).extend({ check: stepsField }),
    repeatable: true,
    async run({ check: steps, ...wording }) {
      const { added } = draft.proposals;
      const old = added.find(({ description }) => description === wording.description);
      const others = added.filter((addition) => addition !== old);
      const id = old?.id ?? (nextIds(plan, added.length + 1).at(-1) as string);
      const check = toCheck({ steps, fresh: true }, draft.stored.flows, wording.steps);
      const journey: Addition = { id, category: "journey", ...wording, check };
      assertFits(journey, [...plan.features, ...others]);

      const { ok, detail } = await tryCheck("passesOn", check);
      if (!ok && !(await tryCheck("failsOn", check)).ok)
        throw new Error(`Nothing was added: it neither passes nor fails every time.\n${detail}`);
      const addition = { ...journey, passes: ok };
      draft.propose({ added: old ? added.map((one) => (one === old ? addition : one)) : [...added, addition] });
      const failed = `It fails, so it becomes the feature ${id}. If the mistake is in your steps, send it again, mended.`;
      return { text: ok ? `It passes, and is stored as ${id}.` : `${failed}\n${detail}` };
    },
  });
}

/** A dependency must come earlier, which also rules out circles. */
function assertFits(addition: Addition, earlier: readonly { id: string; description: string }[]): void {
  const twin = earlier.find(({ description }) => description.toLowerCase() === addition.description.toLowerCase());
  if (twin) throw new Error(`Nothing was added: "${addition.description}" is there already, as ${twin.id}.`);
  const unknown = addition.depends_on?.find((id) => !earlier.some((feature) => feature.id === id));
  if (unknown) throw new Error(`Nothing was added: ${addition.id} depends on ${unknown}, which is no earlier feature.`);
}
