import { squeeze } from "../compare.ts";
import { childrenOf, is, isElement, isInput, isRendered, isText, styleOf } from "./tree.ts";

/** A piece of text in one style. Space between pieces, and the caption of a control, have no node. */
export interface TextRun {
  text: string;
  parent: Element;
  node?: Text;
}

/** Stands where one block ends and the next begins. */
export const BREAK = "\u2029";

/** The rendered text of an element, in order. What was typed into a field is not text of the page. */
export function runsOf(element: Element, runs: TextRun[] = []): TextRun[] {
  for (const part of contentOf(element)) {
    if ("text" in part) runs.push(part);
    else runsOf(part.element, runs);
  }
  return runs;
}

/** One level of an element's rendered content. */
export function contentOf(element: Element): (TextRun | { element: Element })[] {
  const style = styleOf(element);
  if (style.display === "none") return [];
  const gap =
    style.display.startsWith("inline") || style.display === "contents" ? [] : [{ text: BREAK, parent: element }];
  if (is(element, "br")) return [{ text: BREAK, parent: element }];
  if (isInput(element, "button", "submit", "reset") && isRendered(element)) {
    return [{ text: (element as HTMLInputElement).value, parent: element }];
  }
  if (style.contentVisibility === "hidden" || is(element, "textarea", "select", "canvas", "video", "noscript"))
    return gap;
  if (element.matches("svg title, svg desc, svg defs, svg style")) return [];
  const shown = style.visibility === "visible";
  const closed = is(element, "details") && !element.open;
  const parts = childrenOf(element).flatMap<TextRun | { element: Element }>((node) => {
    if (closed && !is(node, "summary")) return [];
    if (isElement(node)) return [{ element: node }];
    return shown && isText(node) ? [{ text: node.data, parent: element, node }] : [];
  });
  return [...gap, ...parts, ...gap];
}

export function isBlank(run: TextRun): boolean {
  return squeeze(run.text) === "";
}

export function textOf(element: Element): string {
  return squeeze(join(runsOf(element)));
}

/** The ways to write down what these runs say: plainly, as CSS changes their case, with no breaks, and in lines. */
export function readingsOf(runs: TextRun[]): string[] {
  const text = join(runs);
  const lines = text.split(/[\n\u2029]/).map(squeeze);
  return [...new Set([...spellings(text), squeeze(runs.map(transformed).join("")), lines.filter(Boolean).join("\n")])];
}

/** Blocks that sit side by side may or may not read as one word. */
export function spellings(text: string): string[] {
  return text.includes(BREAK) ? [squeeze(text), squeeze(text.replaceAll(BREAK, ""))] : [squeeze(text)];
}

function join(runs: TextRun[]): string {
  return runs.map((run) => run.text).join("");
}

function transformed({ text, parent, node }: TextRun): string {
  const transform = node && styleOf(parent).textTransform;
  if (transform === "uppercase") return text.toUpperCase();
  if (transform === "lowercase") return text.toLowerCase();
  return transform === "capitalize" ? text.replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase()) : text;
}
