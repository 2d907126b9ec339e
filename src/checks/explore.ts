import { clip, plural, printable } from "../platform/text.ts";
import { placeSteps } from "./expand.ts";
import { outlineOf, screenshotOf, section, takeComplaints } from "./play/evidence.ts";
import { Player } from "./play/player.ts";
import type { CheckEnvironment } from "./play/turn.ts";
import type { Step } from "./schema.ts";

export interface Exploration {
  ok: boolean;
  /** The outcome, the page's accessibility tree, console errors and failed requests. */
  text: string;
  images: Uint8Array[];
}

const OUTLINE_BYTES = 8000;
const SHOWN_BYTES = 2000;
const MAX_IMAGES = 4;

/** Lets a model use the app. Pages, users and saved values last between calls. */
export class Explorer {
  readonly #environment: () => CheckEnvironment;
  #player = new Player();

  constructor(environment: () => CheckEnvironment) {
    this.#environment = environment;
  }

  /** Needs no `expect`, and runs no setup flow. With no steps, it looks at the page as it is. */
  async run(steps: Step[], options: { screenshot?: boolean; signal?: AbortSignal }): Promise<Exploration> {
    const environment = this.#environment();
    const player = this.#player;
    const opens = steps.length === 0 && !player.current && environment.app.url !== undefined;
    const placed = placeSteps({ steps: opens ? [{ do: "goto", path: "/" }] : steps, setup: false }, environment.flows);
    if ("problem" in placed) return { ok: false, text: placed.problem, images: [] };

    const { memory } = player;
    const earlier = { ...memory, variables: new Map(memory.variables), faults: takeFaults(player) };
    const stop = await player.play(placed.steps, { ...environment, signal: options.signal ?? environment.signal });
    takeFaults(player);
    const { answer, output, variables } = memory;
    const saved = [...variables].filter(([name, value]) => earlier.variables.get(name) !== value);
    const text = [
      stop ? `Failed at ${stop.message}` : `${plural(steps.length, "step")} done.`,
      section("Since the last call", earlier.faults.join("\n")),
      section("Saved", saved.map(([name, value]) => `{{${name}}} = ${clip(value, 200)}`).join("\n")),
      answer && answer !== earlier.answer && section("Response", `${answer.status} ${clip(answer.body, SHOWN_BYTES)}`),
      output &&
        output !== earlier.output &&
        section("Output", `exit ${output.exitCode}\n${clip(output.output, SHOWN_BYTES)}`),
      ...takeComplaints(player),
      !stop?.hung && (await outlineOf(player, OUTLINE_BYTES)),
    ];
    const images = memory.looks.splice(0).map(({ image }) => image);
    const screenshot = options.screenshot && !stop?.hung && (await screenshotOf(player));
    if (screenshot) images.push(screenshot);
    // A page that hung or crashed is of no more use, so the next call starts anew.
    if (stop?.hung || stop?.result === "error") await this.close();
    return { ok: !stop, text: printable(text.filter(Boolean).join("\n")), images: images.slice(-MAX_IMAGES) };
  }

  async close(): Promise<void> {
    const player = this.#player;
    this.#player = new Player();
    await player.close();
  }
}

/** In a check a fault is the end. Here it is told once, and the model goes on. */
function takeFaults({ memory }: Player): string[] {
  return [...memory.users.values()].flatMap(({ context }) => {
    const fault = context?.journal.fault;
    if (context) context.journal.fault = undefined;
    return fault ?? [];
  });
}
