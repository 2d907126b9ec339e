import { squeeze } from "../compare.ts";
import { labelTextsOf, namesOf, roleOf } from "./accessibility.ts";
import { BREAK, contentOf } from "./text.ts";
import { is, isEnabled, isInput, isRendered, quoted } from "./tree.ts";

const NAMED_BY_CONTENT =
  /^(button|link|heading|tab|option|menuitem.*|checkbox|radio|switch|img|textbox|searchbox|tooltip)$/;
const NOT_WORTH_A_LINE = /^(strong|emphasis|code|mark|time|paragraph|rowgroup|presentation|none|generic)$/;
const MAX_OPTIONS = 20;

/** The page's accessibility tree, with the very roles and names that targets match. */
export function outline(): string {
  return [
    `${location.href.slice(location.origin.length)} ${quoted(document.title)}`,
    ...linesIn(document.documentElement),
  ].join("\n");
}

function linesIn(element: Element): string[] {
  const lines: string[] = [];
  let text = "";
  const flush = (): void => {
    if (squeeze(text)) lines.push(`text ${quoted(text, 300)}`);
    text = "";
  };
  const walk = (parent: Element): void => {
    for (const part of contentOf(parent)) {
      if ("text" in part) {
        if (part.text === BREAK) flush();
        else text += part.text;
      } else if (deservesLine(part.element)) {
        flush();
        lines.push(...linesOf(part.element));
      } else walk(part.element);
    }
  };
  walk(element);
  flush();
  return lines;
}

function deservesLine(element: Element): boolean {
  const role = roleOf(element);
  const notable =
    (role && !NOT_WORTH_A_LINE.test(role)) || element.matches("iframe, canvas, [data-testid], [aria-label]");
  return notable && isRendered(element);
}

function linesOf(element: Element): string[] {
  const role = roleOf(element) ?? element.localName;
  const leaf = NAMED_BY_CONTENT.test(role) || is(element, "input", "select");
  const [name] = leaf ? namesOf(element) : labelTextsOf(element);
  const head = [role, name && quoted(name), ...factsOf(element)].filter(Boolean).join(" ");
  const inner = leaf ? [] : linesIn(element);
  return inner.length === 1 ? [`${head}: ${inner[0]}`] : [head, ...inner.map((line) => `  ${line}`)];
}

function factsOf(element: Element): string[] {
  const attributes = [
    "data-testid",
    "placeholder",
    "href",
    "aria-expanded",
    "aria-selected",
    "aria-pressed",
    "aria-checked",
  ];
  const facts = attributes.flatMap((name) => {
    const found = element.getAttribute(name);
    return found === null ? [] : [`${name.replace(/^(data|aria)-/, "")}=${quoted(found)}`];
  });
  const typed =
    is(element, "input", "textarea", "select") && !isInput(element, "checkbox", "radio", "button", "submit");
  if (typed && element.value) facts.push(`value=${quoted(isInput(element, "password") ? "•••" : element.value)}`);
  if (element.matches("[contenteditable]:read-write")) facts.push(`value=${quoted(element.textContent)}`);
  if (is(element, "select")) {
    facts.push(`options=${[...element.options].slice(0, MAX_OPTIONS).map((option) => quoted(option.label))}`);
  }
  if (element.matches(":checked")) facts.push("checked");
  if (element.matches(":focus")) facts.push("focused");
  return isEnabled(element) ? facts : [...facts, "disabled"];
}
