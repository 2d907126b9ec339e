// Values and targets of checks, as TypeScript.
import { PLACEHOLDER } from "../placeholders.ts";
import type { Target } from "../target.ts";

/** Roles that Playwright, too, names by their content. */
const NAMED_BY_CONTENT =
  /^(button|link|heading|tab|option|menuitem.*|checkbox|radio|switch|cell|row|.*header|treeitem|img|textbox|searchbox|combobox)$/;

/** Writes the parts of one step. `user` is the variable that holds whoever acts. */
export class Source {
  readonly user: string;
  readonly page: string;
  readonly #userName: string;

  /** `userName` is an expression. */
  constructor(user: string, userName: string) {
    this.user = user;
    this.page = `${user}.page`;
    this.#userName = userName;
  }

  /** A literal, in which each `{{NAME}}` is read from where it is kept. Fields with no value are left out. */
  of(value: unknown, key = ""): string {
    if (typeof value === "string") return this.#text(value, key === "matches" || key === "pick");
    if (Array.isArray(value)) return `[${value.map((item) => this.of(item)).join(", ")}]`;
    if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "undefined";
    const fields = Object.entries(value)
      .filter(([, item]) => item !== undefined)
      .map(
        ([name, item]) =>
          `${isName(name) ? name : `[${this.#text(name)}]`.replace(/^\[(".*")\]$/, "$1")}: ${this.of(item, name)}`,
      );
    return fields.length > 0 ? `{ ${fields.join(", ")} }` : "{}";
  }

  /** A list of arguments, without the empty ones at its end. */
  args(...values: unknown[]): string {
    return values
      .map((value) => this.of(value))
      .join(", ")
      .replace(/(^|, )(\{\}|undefined)(, (\{\}|undefined))*$/, "");
  }

  /** `rendered: false` also finds what is not rendered, such as a hidden file input. */
  locator(target: Target, { rendered = true, root = `${this.user}.screen` } = {}): string {
    const { within, has, nth, role } = target;
    const inFrame = /\biframe\b[^\s>]*$/.test(within?.css ?? "");
    const scope = within ? this.locator(within, { root }) + (inFrame ? ".contentFrame()" : "") : root;
    return [
      `${scope}.${this.#finder(target)}`,
      rendered && role === undefined && ".visible()",
      has && `.filter({ has: ${this.locator(has, { root: this.page })} })`,
      nth !== undefined && `.nth(${nth})`,
    ]
      .filter(Boolean)
      .join("");
  }

  #finder({ role, name, label, placeholder, text, testid, css, exact }: Target): string {
    const words = (given: string): string => (exact === false ? this.of(given) : `whole(${this.of(given)})`);
    if (label !== undefined) return `getByLabel(${words(label)})`;
    if (placeholder !== undefined) return `getByPlaceholder(${words(placeholder)})`;
    if (text !== undefined) return `getByText(${words(text)})`;
    if (testid !== undefined) return `getByTestId(${this.of(testid)})`;
    if (role === undefined) return `locator(${this.of(css)})`;
    if (name === undefined) return `getByRole(${this.of(role)})`;
    const named = `getByRole(${this.of(role)}, { name: ${words(name)} })`;
    if (NAMED_BY_CONTENT.test(role)) return named;
    // For lha, an element with no label answers to its content.
    return `getByRole(${this.of(role)}).and(${this.page}.${named}.or(${this.page}.locator("*", { hasText: ${words(name)} })))`;
  }

  #text(text: string, isPattern = false): string {
    const plain = text.replace(PLACEHOLDER, (whole, escaped) => (escaped ? whole.slice(1) : "\0"));
    const names = [...text.matchAll(PLACEHOLDER)].flatMap(([, escaped, name = ""]) => (escaped ? [] : name));
    if (names.length === 0) return JSON.stringify(plain);
    // A round is a number, which only a template turns into text.
    if (plain === "\0" && !isPattern && names[0] !== "round") return this.#variable(names[0] ?? "");
    const values = names.map((name) => (isPattern ? `literally(${this.#variable(name)})` : this.#variable(name)));
    const pieces = plain.split("\0").map((piece) =>
      JSON.stringify(piece)
        .slice(1, -1)
        .replace(/\\(.)|`|\$(?=\{)/g, (found, next) => (next === '"' ? next : next ? found : `\\${found}`)),
    );
    return `\`${pieces.map((piece, index) => (index === 0 ? piece : `\${${values[index - 1]}}${piece}`)).join("")}\``;
  }

  #variable(name: string): string {
    if (name === "user") return this.#userName;
    return name === "round" ? "round" : savedAs(name);
  }
}

export function savedAs(name: string): string {
  return isName(name) ? `saved.${name}` : `saved[${JSON.stringify(name)}]`;
}

function isName(text: string): boolean {
  return /^[A-Za-z_]\w*$/.test(text) && text !== "__proto__";
}
