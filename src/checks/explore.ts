import { clip, plural, printable } from "../platform/text.ts";
import { outlineOf, screenshotOf, section, takePageErrors } from "./play/evidence.ts";
import { Player } from "./play/player.ts";
import type { CheckEnvironment } from "./play/scope.ts";
import type { Step } from "./schema.ts";
import { placeSteps } from "./suite.ts";

export interface Exploration {
  ok: boolean;
  /** The outcome, the page's accessibility tree, console errors and failed requests. */
  text: string;
  images: Uint8Array[];
}

const OUTLINE_BYTES = 8000;
const SHOWN_BYTES = 2000;
const MAX_IMAGES = 4;
const CLOCK_NOTE =
  "The app was first restarted, with its data, on a clock that can be moved. `app` restart brings back the real time.";

/** Lets a model use the app. Pages, users and saved values last between calls. */
export class Explorer {
  readonly #environment: () => CheckEnvironment;
  #player = new Player({ openEnded: true });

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

    const { state } = player;
    const earlier = { ...state, variables: new Map(state.variables), faults: takeFaults(player) };
    const { app } = environment;
    const begun = performance.now();
    const wasMovable = app.clock.isMovable;
    const failed = await player.play(placed.steps, { ...environment, signal: options.signal ?? environment.signal });
    takeFaults(player);
    const { answer, output, variables } = state;
    const saved = [...variables].filter(([name, value]) => earlier.variables.get(name) !== value);
    const text = [
      failed ? `Failed at ${failed.message}` : `${plural(steps.length, "step")} done.`,
      !wasMovable && app.clock.isMovable && app.url && CLOCK_NOTE,
      section("Since the last call", earlier.faults.join("\n")),
      section("Saved", saved.map(([name, value]) => `{{${name}}} = ${clip(value, 200)}`).join("\n")),
      answer && answer !== earlier.answer && section("Response", `${answer.status} ${clip(answer.body, SHOWN_BYTES)}`),
      output &&
        output !== earlier.output &&
        section("Output", `exit ${output.exitCode}\n${clip(output.output, SHOWN_BYTES)}`),
      ...takePageErrors(player),
      app.network?.refusedSince(begun),
      !failed?.hung && (await outlineOf(player, OUTLINE_BYTES)),
    ];
    const images = state.looks.splice(0).map(({ image }) => image);
    const screenshot = options.screenshot && !failed?.hung && (await screenshotOf(player));
    if (screenshot) images.push(screenshot);
    // A page that hung or crashed is of no more use, so the next call starts anew.
    if (failed?.hung || failed?.result === "error") await this.close();
    return { ok: !failed, text: printable(text.filter(Boolean).join("\n")), images: images.slice(-MAX_IMAGES) };
  }

  async close(): Promise<void> {
    const player = this.#player;
    this.#player = new Player({ openEnded: true });
    await player.close();
  }
}

/** In a check a fault is the end. Here it is told once, and the model goes on. */
function takeFaults({ state }: Player): string[] {
  return [...state.users.values()].flatMap(({ context }) => {
    const fault = context?.log.fault;
    if (context) context.log.fault = undefined;
    return fault ?? [];
  });
}
