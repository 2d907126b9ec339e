// The names and the roles by which targets find elements.

import { squeeze } from "../compare.ts";
import { childrenOf, is, isElement, isInput, isText, labelsOf, styleOf } from "./tree.ts";

/**
 * The names that an element answers to, its accessible name first. An element with no label answers to its content
 * whatever its role, and icons that CSS draws may be left out.
 */
export function namesOf(element: Element): string[] {
  const [labelled, ...others] = labelTextsOf(element);
  if (labelled) return [labelled, ...others];
  const content = [givenName(element), contentName(element, false), contentName(element, true)];
  const hints = ["title", "placeholder", "aria-placeholder"].map((name) => element.getAttribute(name));
  const field = is(element, "input", "textarea", "select") || element.matches("[contenteditable]:read-write");
  const own = filled(field ? [givenName(element)] : content);
  // An icon such as "×" says less than the tooltip beside it.
  return own.some((name) => /[\p{L}\p{N}]/u.test(name)) ? own : [...own, ...filled(hints)];
}

/** What labels an element, in the order in which ARIA prefers them. */
export function labelTextsOf(element: Element): string[] {
  const root = element.getRootNode() as Document | ShadowRoot;
  const sources = (element.getAttribute("aria-labelledby")?.split(/\s+/) ?? []).flatMap(
    (id) => root.getElementById(id) ?? [],
  );
  return filled([
    sources.map((source) => source.getAttribute("aria-label") ?? contentName(source, false)).join(" "),
    element.getAttribute("aria-label"),
    ...labelsOf(element).map((label) => contentName(label, false)),
  ]);
}

function givenName(element: Element): string | null | undefined {
  if (isInput(element, "button", "submit", "reset"))
    return element.getAttribute("value") ?? element.getAttribute("type");
  if (is(element, "img", "area") || isInput(element, "image")) return element.getAttribute("alt");
  if (!element.matches("fieldset, table, figure, svg")) return undefined;
  return element.querySelector(":scope > :is(legend, caption, figcaption, title)")?.textContent;
}

function contentName(element: Element, withIcons: boolean): string {
  const parts = childrenOf(element).map((node) => {
    if (isText(node)) return node.data;
    if (!isElement(node) || node.ariaHidden === "true" || is(node, "input", "select", "textarea")) return "";
    const { display, visibility } = styleOf(node);
    if (display === "none" || visibility !== "visible") return "";
    const given = node.getAttribute("aria-label") ?? givenName(node);
    if (given) return ` ${given} `;
    const text = contentName(node, withIcons);
    return (display === "inline" || display === "contents") && !is(node, "br") ? text : ` ${text} `;
  });
  return withIcons ? drawnText(element, "::before") + parts.join("") + drawnText(element, "::after") : parts.join("");
}

function drawnText(element: Element, pseudo: string): string {
  return /^"([^"]*)"$/.exec(styleOf(element, pseudo).content)?.[1] ?? "";
}

function filled(names: (string | null | undefined)[]): string[] {
  return [...new Set(names.map((name) => squeeze(name ?? "")).filter(Boolean))];
}

/** The tags that have the role of their own name. */
const ROLE_TAGS = `article blockquote caption code dialog figure form main mark math meter option search
  strong table time`.split(/\s+/);

const TAGS_BY_ROLE = {
  button: "button summary",
  cell: "td",
  complementary: "aside",
  definition: "dd",
  deletion: "del s",
  emphasis: "em",
  group: "fieldset details optgroup",
  heading: "h1 h2 h3 h4 h5 h6",
  insertion: "ins",
  list: "ul ol menu",
  listitem: "li",
  navigation: "nav",
  paragraph: "p",
  progressbar: "progress",
  row: "tr",
  rowgroup: "thead tbody tfoot",
  separator: "hr",
  status: "output",
  term: "dt",
  textbox: "textarea",
};

const ROLE_OF_TAG = new Map([
  ...ROLE_TAGS.map((tag) => [tag, tag] as const),
  ...Object.entries(TAGS_BY_ROLE).flatMap(([role, tags]) => tags.split(" ").map((tag) => [tag, role] as const)),
]);

const ROLE_OF_INPUT: Record<string, string> = {
  button: "button",
  checkbox: "checkbox",
  file: "button",
  image: "button",
  number: "spinbutton",
  radio: "radio",
  range: "slider",
  reset: "button",
  search: "searchbox",
  submit: "button",
};

/** The ARIA role of an element, stated or implied. */
export function roleOf(element: Element): string | undefined {
  const [stated] = element.getAttribute("role")?.trim().split(/\s+/) ?? [];
  return stated ? canonicalRole(stated) : (ROLE_OF_TAG.get(element.localName) ?? roleInContext(element));
}

export function canonicalRole(role: string): string {
  return role.toLowerCase().replace(/^image$/, "img");
}

function roleInContext(element: Element): string | undefined {
  const labelled = element.matches("[aria-label], [aria-labelledby], [title]");
  if (is(element, "input")) return element.list ? "combobox" : (ROLE_OF_INPUT[element.type] ?? "textbox");
  if (is(element, "select")) return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (element.matches("a[href], area[href]")) return "link";
  if (element.matches('img:not([alt=""]), svg[aria-label], svg:has(> title)')) return "img";
  if (element.matches("[contenteditable]:read-write")) return "textbox";
  if (element.matches("th")) return element.getAttribute("scope") === "row" ? "rowheader" : "columnheader";
  if (element.matches("section")) return labelled ? "region" : undefined;
  if (!element.matches("header, footer") || element.closest("article, aside, main, nav, section")) return undefined;
  return element.localName === "header" ? "banner" : "contentinfo";
}
