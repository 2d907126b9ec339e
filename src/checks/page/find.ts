import { squeeze } from "../compare.ts";
import type { Target } from "../target.ts";
import { canonicalRole, labelTextsOf, namesOf, roleOf } from "./accessibility.ts";
import { contentOf, isBlank, runsOf, spellings, textOf } from "./text.ts";
import { descendants, everyElement, is, isRendered, lineage, Miss, parentOf, quoted, tagOf } from "./tree.ts";

const LISTED_MATCHES = 6;
const LISTED_RIVALS = 5;
const LONGEST_COMPARED = 300;

/** The one rendered element that a target names. `admit` lets in others, such as a hidden file input. */
export function findOne(target: Target, admit?: (element: Element) => boolean): Element {
  const scope = target.within && findScope(target.within);
  const candidates = candidatesFor(target, scope).filter((element) => !isRoleless(target, element));
  let all = candidates.filter(isRendered);
  if (all.length === 0 && admit) all = candidates.filter(admit);
  const [first, second] = pickNth(all, target.nth);
  if (first && !second) return first;
  if (first) {
    const listed = all.slice(0, LISTED_MATCHES).map((element, index) => `\n  ${index}: ${summaryOf(element)}`);
    throw new Miss(`${all.length} elements match; narrow the target with "within", "has" or "nth":${listed.join("")}`);
  }
  if (all.length > 0) throw new Miss(`there is no nth ${target.nth}: only ${all.length} match`);
  if (candidates[0]) throw new Miss(`${tagOf(candidates[0])} matches, but is not rendered`);
  throw new Miss(`nothing matches${nearestTo(target, scope)}`);
}

/** Every rendered match, however many elements `within` names. */
export function findAll(target: Target, scope?: Element): Element[] {
  const scopes = target.within ? findAll(target.within, scope) : [scope];
  const found = scopes.flatMap((inside) => candidatesFor(target, inside)).filter(isRendered);
  return pickNth([...new Set(found)], target.nth);
}

/** Tests names and text against a target's. */
export function matcherFor(wanted: string, exact = true): (texts: string[]) => boolean {
  const needle = squeeze(wanted).toLowerCase();
  return (texts) => texts.some((text) => (exact ? text.toLowerCase() === needle : text.toLowerCase().includes(needle)));
}

function findScope(within: Target): Element {
  try {
    return findOne(within);
  } catch (error) {
    throw error instanceof Miss ? new Miss(`for "within", ${error.message}`) : error;
  }
}

function candidatesFor(target: Target, scope: Element | undefined): Element[] {
  const { text, has } = target;
  const found =
    text === undefined
      ? (scope ? descendants(scope) : everyElement()).filter(testFor(target))
      : innermostWith(matcherFor(text, target.exact), scope ?? document.documentElement);
  return has ? found.filter((element) => findAll(has, element).length > 0) : found;
}

function testFor({ role, name, label, placeholder, testid, css, exact }: Target): (element: Element) => boolean {
  const matches = matcherFor(name ?? label ?? placeholder ?? "", exact);
  if (role !== undefined) {
    const wanted = canonicalRole(role);
    return (element) => roleOf(element) === wanted && (name === undefined || matches(namesOf(element)));
  }
  if (label !== undefined) return (element) => matches(labelTextsOf(element));
  if (testid !== undefined) return (element) => element.getAttribute("data-testid") === testid;
  if (css !== undefined) return (element) => element.matches(css);
  return (element) => matches([squeeze(element.getAttribute("placeholder") ?? element.ariaPlaceholder ?? "")]);
}

function innermostWith(matches: (texts: string[]) => boolean, root: Element): Element[] {
  const found: Element[] = [];
  const read = (element: Element): string => {
    const before = found.length;
    const text = contentOf(element)
      .map((part) => ("text" in part ? part.text : read(part.element)))
      .join("");
    if (found.length === before && text && matches(spellings(text))) found.push(element);
    return text;
  };
  read(root);
  return found;
}

/** Dialogs mark the page behind them `aria-hidden`, which takes its roles away. */
function isRoleless(target: Target, element: Element): boolean {
  return target.role !== undefined && lineage(element).some((ancestor) => ancestor.ariaHidden === "true");
}

function pickNth(elements: Element[], nth: number | undefined): Element[] {
  return nth === undefined ? elements : [elements.at(nth) ?? []].flat();
}

/** What was there instead of a target, as the end of a sentence. */
function nearestTo(target: Target, scope: Element | undefined): string {
  const wanted = squeeze(target.name ?? target.label ?? target.placeholder ?? target.text ?? target.testid ?? "");
  const elements = scope ? descendants(scope) : everyElement();
  const unrendered = target.text && elements.findLast((element) => holdsUnrendered(element, wanted));
  if (unrendered) return `: ${tagOf(unrendered)} has that text, but is not rendered`;

  const scored = rivalsOf(target, elements, scope).map(([element, text]) => {
    const sameRole = target.role !== undefined && roleOf(element) === canonicalRole(target.role);
    return { element, score: likeness(wanted, text) + (sameRole ? 0.3 : 0) };
  });
  const best = scored.filter(({ score }) => score > 0.2 || !target.role).sort((a, b) => b.score - a.score);
  const lines = new Set(best.slice(0, LISTED_RIVALS).map(({ element }) => `\n  ${summaryOf(element)}`));
  return lines.size > 0 ? `. Nearest:${[...lines].join("")}` : "";
}

/** An element in the words of a target, then its tag and its parent's. */
export function summaryOf(element: Element): string {
  const role = roleOf(element);
  const name = role ? namesOf(element)[0] : (labelTextsOf(element)[0] ?? textOf(element));
  const parent = parentOf(element);
  return [role, name && quoted(name), tagOf(element), parent && `in ${tagOf(parent)}`].filter(Boolean).join(" ");
}

/** The elements that the author may have meant, each with the text to compare. */
function rivalsOf(target: Target, elements: Element[], scope: Element | undefined): [Element, string][] {
  if (target.css !== undefined) return [];
  if (target.text !== undefined) {
    const runs = runsOf(scope ?? document.documentElement).filter((run) => !isBlank(run));
    return runs.map((run) => [run.parent, squeeze(run.text)]);
  }
  return elements.flatMap<[Element, string]>((element) => {
    const text = isRendered(element) ? rivalText(target, element) : undefined;
    return typeof text === "string" ? [[element, text]] : [];
  });
}

function rivalText(target: Target, element: Element): string | null | undefined {
  if (target.testid !== undefined) return element.getAttribute("data-testid");
  const comparable = target.role ? roleOf(element) : element.matches("input, select, textarea, [aria-label]");
  return comparable ? (namesOf(element)[0] ?? "") : undefined;
}

function holdsUnrendered(element: Element, wanted: string): boolean {
  if (element.childElementCount > 0 || is(element, "script", "style", "title")) return false;
  return squeeze(element.textContent).toLowerCase() === wanted.toLowerCase() && !isRendered(element);
}

/** From 0 to 1: the share of pairs of letters that two texts have in common. */
function likeness(a: string, b: string): number {
  const [first, second] = [pairsOf(a), pairsOf(b)];
  const shared = [...first].filter((pair) => second.has(pair)).length;
  return shared / 2 / first.size + shared / (first.size + second.size);
}

function pairsOf(text: string): Set<string> {
  const padded = ` ${text.slice(0, LONGEST_COMPARED).toLowerCase()} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, index) => padded.slice(index, index + 2)));
}
