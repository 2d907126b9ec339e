// Checks and flows as the files of a Playwright suite.
import { timeZoneOf } from "../../platform/time.ts";
import { describeStep } from "../describe.ts";
import { needsPage } from "../play/player.ts";
import type { Check, Do, Step } from "../schema.ts";
import { checkProblem, expandSteps, type Flows, nameOfPart, type PlainStep, partsOf } from "../suite.ts";
import { type Translation, translateAction } from "./actions.ts";
import { translateExpectation } from "./expectations.ts";
import { Source } from "./source.ts";

/** A step that fails in the export. */
export interface Gap {
  /** Such as `F003, step 4`. */
  where: string;
  step: string;
  reason: string;
}

export interface Written {
  text: string;
  gaps: Gap[];
}

const FIRST_USER = "main";
const WORLD = ["app", "user", "saved", "last", "rest"];
const HELPERS = {
  "fixtures.ts": ["noEqual", "test"],
  "expectations.ts": ["bothWays", "expectSeen", "expectThat", "expectUnseen", "literally", "whole"],
};
/** What a variable that holds a user, or a function for a flow, may not be called. */
const TAKEN = new RegExp(
  `^(${[...WORLD, ...Object.values(HELPERS).flat(), "world|round|read|flows|expect|actor|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|export|extends|false|finally|for|function|if|import|in|instanceof|interface|let|new|null|package|private|protected|public|return|static|super|switch|this|throw|true|try|typeof|var|void|while|with|yield"].join("|")})$`,
);

/** One test for a check's own steps, and one for each reviewer's. */
export function writeSpec(id: string, description: string, check: Check, flows: Flows): Written {
  const problem = checkProblem(check, flows);
  const gaps: Gap[] = problem ? [{ where: id, step: "the whole check", reason: problem }] : [];
  const tests = (problem ? [check] : partsOf(check)).map((part, index) => {
    const body = new Body(`${id}, ${nameOfPart(index)}`, flows, expandSteps(part, flows));
    if (problem) body.lines.push(`noEqual(${JSON.stringify(problem)});`);
    else body.addCheck(part);
    gaps.push(...body.gaps);
    const title = `${id} ${description}${index > 0 ? ` (reviewer's check ${index})` : ""}`;
    return `test(${JSON.stringify(title)}, async (${body.fixtures()}) => {\n${body.text()}\n});\n`;
  });
  return { text: withImports(tests.join("\n"), ".."), gaps };
}

/** Each flow is a function that acts as the user whom its caller names. */
export function writeFlows(flows: Flows): Written {
  const gaps: Gap[] = [];
  const functions = [...flows].map(([name, steps]) => {
    const body = new Body(`flow "${name}", `, flows, [], true);
    body.addSteps(steps);
    gaps.push(...body.gaps);
    const used = body.fixtures({ passedOn: false });
    const parameters = `world: World, actor: string${/\bround\b/.test(codeIn(body.text())) ? ", round = 1" : ""}`;
    const head = used === "" ? "" : `  const ${used} = world;\n`;
    return `export async function ${functionFor(name, flows)}(${parameters}) {\n${head}${body.text()}\n}\n`;
  });
  return { text: withImports(functions.join("\n"), "."), gaps };
}

/** The statements of one test or flow. */
class Body {
  readonly lines: string[] = [];
  readonly gaps: Gap[] = [];
  readonly #where: string;
  readonly #flows: Flows;
  /** All that a test will do, its flows included. */
  readonly #whole: Step[];
  readonly #isFlow: boolean;
  /** The variables that hold users, by the expressions of their names. */
  readonly #users = new Map<string, string>();
  readonly #arrived = new Set<string | undefined>();
  #keysDown: string[] = [];

  constructor(where: string, flows: Flows, whole: Step[], isFlow = false) {
    this.#where = where;
    this.#flows = flows;
    this.#whole = whole;
    this.#isFlow = isFlow;
  }

  addCheck(check: Check): void {
    if (check.fresh) this.#await("app.restart({ keepData: false })");
    const steps = this.#whole.map((step) => ({ ...step, as: step.as ?? FIRST_USER }));
    for (const as of new Set(steps.map((step) => step.as))) {
      const options = contextOptions(steps.filter((step) => step.as === as));
      if (options) this.#userFor(as, options);
      if (options === false)
        this.#noEqual(
          "emulate",
          "emulate",
          "Playwright cannot change a user's touch screen, time zone or locale midway",
        );
    }
    if (check.setup !== false && this.#flows.has("setup")) this.#call({ do: "flow", name: "setup" });
    this.addSteps(check.steps);
  }

  addSteps(steps: Step[]): void {
    for (const [index, step] of steps.entries()) {
      if (step.note) this.lines.push(`// ${step.note.replace(/\s+/g, " ")}`);
      if ("do" in step && step.do === "flow") this.#call(step);
      else this.#add(step, `step ${index + 1}`);
    }
  }

  /** The parts of the world that it uses, as a pattern. A test that calls a flow passes on all of them. */
  fixtures({ passedOn = true } = {}): string {
    const code = codeIn(this.text());
    const used = WORLD.filter(
      (name) => (passedOn && /\bworld\b/.test(code)) || new RegExp(`(?<![.\\w])${name}[.([]`).test(code),
    );
    return used.length > 0 ? `{ ${used.join(", ")} }` : "";
  }

  text(): string {
    const callsFlows = !this.#isFlow && this.lines.some((line) => /^(for .*)?await flows\./.test(line));
    const lines = callsFlows ? [`const world = { ${WORLD.join(", ")} };`, ...this.lines] : this.lines;
    return lines.map((line) => `  ${line}`).join("\n");
  }

  #add(step: PlainStep, place: string): void {
    const as = step.as ?? (this.#isFlow ? undefined : FIRST_USER);
    const usesUser = needsPage(step) || ("do" in step && step.do === "request");
    const source = new Source(usesUser ? this.#userFor(as) : "", this.#nameOf(as));
    const translation = this.#translate(step, source);
    if ("noEqual" in translation) {
      this.#noEqual(place, describeStep(step), translation.noEqual);
      return;
    }
    if (this.#arrives(step, as)) this.#await(`${source.user}.arrive()`);
    // Before the first action there is nothing to wait for.
    const idle = !this.#isFlow && this.lines.every((line) => line.startsWith("const "));
    for (const line of translation) if (line !== "rest()" || !idle) this.#await(line);
  }

  #translate(step: PlainStep, source: Source): Translation {
    if ("expect" in step) {
      const requests = this.#whole.some((other) => "do" in other && other.do === "request");
      const ofPage = step.expect === "response" && !this.#isFlow && !requests;
      return ofPage
        ? { noEqual: 'the export reads only the response to a "request" step' }
        : translateExpectation(step, source);
    }
    const translation = translateAction(step.do, step, source);
    if (step.do === "mouse_down") this.#keysDown = step.modifiers ?? [];
    if (step.do !== "mouse_up" || "noEqual" in translation) return translation;
    return [...translation, ...this.#keysDown.map((key) => `${source.page}.keyboard.up("${key}")`)];
  }

  /** Notes where a step leaves its user, and says whether they must first be sent to the front page. */
  #arrives(step: Step, as: string | undefined): boolean {
    const name = "do" in step ? step.do : "";
    if (name === "close") this.#arrived.delete(as);
    if (!needsPage(step as PlainStep) || ["close", "dialog", "emulate"].includes(name) || this.#arrived.has(as))
      return false;
    this.#arrived.add(as);
    return name !== "goto";
  }

  #call(step: Do<"flow">): void {
    const as = step.as ?? (this.#isFlow ? undefined : FIRST_USER);
    const call = `await ${this.#isFlow ? "" : "flows."}${functionFor(step.name, this.#flows)}(world, ${this.#nameOf(as)}`;
    const counts = JSON.stringify(this.#flows.get(step.name) ?? []).includes("{{round}}");
    this.lines.push(
      step.times ? `for (let turn = 1; turn <= ${step.times}; turn++) ${call}${counts ? ", turn" : ""});` : `${call});`,
    );
    for (const inner of expandSteps({ steps: [{ ...step, times: 1 }], setup: false }, this.#flows))
      this.#arrives(inner, inner.as ?? as);
  }

  #nameOf(as: string | undefined): string {
    return as === undefined ? "actor" : new Source("", "actor").of(as);
  }

  /** `equipment` is what a context can only be given as it is made. */
  #userFor(as: string | undefined, equipment?: object): string {
    const name = this.#nameOf(as);
    const variable = this.#users.get(name) ?? freeName(as ?? "me", [...this.#users.values()]);
    const options = equipment ? `, ${new Source("", name).of(equipment)}` : "";
    if (!this.#users.has(name)) this.lines.push(`const ${variable} = await user(${name}${options});`);
    this.#users.set(name, variable);
    return variable;
  }

  #await(statement: string): void {
    const isAwaited = /^(\S+ = await |expect\((last|app)\.|app\.stub\(|\w+\.answerNextDialog\()/.test(statement);
    this.lines.push(`${isAwaited ? "" : "await "}${statement};`);
  }

  #noEqual(place: string, step: string, reason: string): void {
    this.gaps.push({ where: this.#where + place, step, reason });
    this.lines.push(`noEqual(${JSON.stringify(`${step}: ${reason}`)});`);
  }
}

/** What one user's context must be made with, or `false` if their steps change it after a page has been opened. */
function contextOptions(steps: Step[]): object | false | undefined {
  const options: Record<string, unknown> = {};
  const firstOnPage = steps.findIndex(
    (step) => needsPage(step as PlainStep) && !("do" in step && step.do === "emulate"),
  );
  for (const [index, step] of steps.entries()) {
    if ("expect" in step && step.expect === "clipboard") options.permissions = ["clipboard-read", "clipboard-write"];
    if (!("do" in step) || step.do !== "emulate") continue;
    const given = Object.entries({
      hasTouch: step.touch,
      timezoneId: step.timezone && timeZoneOf(step.timezone),
      locale: step.locale,
    });
    for (const [name, value] of given.filter(([, value]) => value !== undefined)) {
      // A touch screen that comes late changes little, unlike a time zone, which a check changes to see the difference.
      const isLate = firstOnPage >= 0 && index > firstOnPage && name !== "hasTouch";
      if (isLate || (options[name] ?? value) !== value) return false;
      options[name] = value;
    }
  }
  return Object.keys(options).length > 0 ? options : undefined;
}

function functionFor(flow: string, flows: Flows): string {
  const names: string[] = [];
  for (const name of flows.keys()) names.push(freeName(name, names, "Flow"));
  return names[[...flows.keys()].indexOf(flow)] ?? freeName(flow, names, "Flow");
}

/** An identifier like `wish` that is not among `others`. */
function freeName(wish: string, others: string[], suffix = "User"): string {
  const camel = wish.replace(/[^\p{L}\p{N}]+(.?)/gu, (_, next: string) => next.toUpperCase());
  const name = camel.replace(/^\p{L}/u, (first) => first.toLowerCase()).replace(/^(?!\p{L})/u, suffix.toLowerCase());
  const base = TAKEN.test(name) ? name + suffix : name;
  return others.includes(base) ? `${base}${others.length + 1}` : base;
}

/** Without its comments and plain strings, in which any word may stand. */
function codeIn(text: string): string {
  return text.replace(/^\s*\/\/.*$|`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"/gm, (found) =>
    found.startsWith("`") ? found : "",
  );
}

function withImports(text: string, root: string): string {
  const code = codeIn(text);
  const uses = (name: string): boolean => new RegExp(`(?<![.\\w])${name}[.(]`).test(code);
  const helpers = Object.entries(HELPERS).flatMap(([file, all]) => {
    const names = [...all.filter(uses), ...(file === "fixtures.ts" && root === "." ? ["type World"] : [])];
    return names.length > 0 ? `import { ${names.join(", ")} } from "${root}/support/${file}";` : [];
  });
  const imports = [
    uses("expect") && 'import { expect } from "@playwright/test";',
    uses("flows") && 'import * as flows from "../flows.ts";',
    ...helpers,
    uses("read") && `import * as read from "${root}/support/read.ts";`,
  ];
  return `${imports.filter(Boolean).join("\n")}\n\n${text}`;
}
