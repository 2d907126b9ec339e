// The page as it is drawn: one tree through shadow roots, slots and same-origin frames.
// Each frame has its own classes, so `instanceof` is of no use here.
import { squeeze } from "../compare.ts";

/** The page is not, or not yet, as a step needs it. */
export class Miss extends Error {}

export type Styled = Element & ElementCSSInlineStyle & HTMLOrSVGElement;

export function is<Tag extends keyof HTMLElementTagNameMap>(
  node: Node,
  ...tags: Tag[]
): node is HTMLElementTagNameMap[Tag] {
  return tags.includes((node as Element).localName as Tag);
}

export function isElement(node: Node): node is Element {
  return node.nodeType === Node.ELEMENT_NODE;
}

export function isText(node: Node): node is Text {
  return node.nodeType === Node.TEXT_NODE;
}

export function isInput(node: Node, ...types: string[]): boolean {
  return is(node, "input") && types.includes(node.type);
}

export function childrenOf(element: Element): Node[] {
  if (element.shadowRoot) return [...element.shadowRoot.childNodes];
  if (is(element, "iframe")) return element.contentDocument?.body ? [element.contentDocument.documentElement] : [];
  const assigned = is(element, "slot") ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : [...element.childNodes];
}

export function parentOf(node: Element | Text): Element | undefined {
  const parent = node.assignedSlot ?? node.parentNode;
  if (!parent || isElement(parent)) return parent ?? undefined;
  return (parent as ShadowRoot).host ?? frameOf(node);
}

export function frameOf(node: Node): Element | undefined {
  return node.ownerDocument?.defaultView?.frameElement ?? undefined;
}

/** The element, then its ancestors. */
export function lineage(element: Element): Element[] {
  const line: Element[] = [];
  for (let next: Element | undefined = element; next; next = parentOf(next)) line.push(next);
  return line;
}

export function descendants(element: Element, found: Element[] = []): Element[] {
  for (const child of childrenOf(element).filter(isElement)) {
    found.push(child);
    descendants(child, found);
  }
  return found;
}

export function everyElement(): Element[] {
  return descendants(document.documentElement, [document.documentElement]);
}

export function styleOf(element: Element, pseudo?: string): CSSStyleDeclaration {
  return getComputedStyle(element, pseudo);
}

/** The nearest element that has a box: one with `display: contents` has none. */
export function boxOf(element: Element): Element {
  const parent = parentOf(element);
  return parent && styleOf(element).display === "contents" ? boxOf(parent) : element;
}

export function isRendered(element: Element): boolean {
  const select = is(element, "option", "optgroup") && element.closest("select");
  if (select) return !(element as HTMLElement).hidden && isRendered(select);
  const frame = frameOf(element);
  return styleOf(element).visibility === "visible" && boxOf(element).checkVisibility() && (!frame || isRendered(frame));
}

export function isEnabled(element: Element): boolean {
  const stopped = (next: Element): boolean => next.ariaDisabled === "true" || next.matches(":disabled:not(fieldset)");
  return !lineage(controlOf(element)).some(stopped);
}

/** The control that a label stands for, or else the element itself. */
export function controlOf(element: Element): Element {
  if (is(element, "input", "select", "textarea", "button", "a")) return element;
  return element.closest("label")?.control ?? element;
}

export function labelsOf(element: Element): Element[] {
  return [...((element as HTMLInputElement).labels ?? [])];
}

/** An element's tag, short enough for a message. */
export function tagOf(element: Element): string {
  const attributes = ["id", "data-testid", "type", "class"].flatMap((name) => {
    const value = element.getAttribute(name);
    return value ? [` ${name}=${quoted(value, 40)}`] : [];
  });
  return `<${element.localName}${attributes.slice(0, 2).join("")}>`;
}

export function quoted(text: string, maxLength = 80): string {
  const line = squeeze(text);
  return JSON.stringify(line.length > maxLength ? `${line.slice(0, maxLength)}…` : line);
}
