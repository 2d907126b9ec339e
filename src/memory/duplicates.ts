import { termsOf } from "../platform/terms.ts";

/** The share of their terms that two wordings of one lesson have in common. */
const OVERLAP = 0.75;

/** Groups texts that say nearly the same in nearly the same words. Groups and their members keep the given order. */
export function groupDuplicates<Item extends { text: string }>(items: readonly Item[]): Item[][] {
  const groups: { terms: Set<string>; text: string; members: Item[] }[] = [];
  const byTerm = new Map<string, typeof groups>();
  for (const item of items) {
    const terms = new Set(termsOf(item.text));
    // A duplicate lacks at most a quarter of these terms, so it holds one of any more than that. The rarest are tried.
    const holders = [...terms].map((term) => byTerm.get(term) ?? []).sort((a, b) => a.length - b.length);
    const candidates = new Set(holders.slice(0, Math.floor(terms.size * (1 - OVERLAP)) + 1).flat());
    const twin = [...candidates].find((group) => nearlySame(terms, group.terms) && agree(item.text, group.text));
    if (twin) {
      twin.members.push(item);
      continue;
    }
    const group = { terms, text: item.text, members: [item] };
    groups.push(group);
    for (const term of terms) if (!byTerm.get(term)?.push(group)) byTerm.set(term, [group]);
  }
  return groups.map(({ members }) => members);
}

/** Two texts that differ in a number, a name from the code, a "not" or an "after" are different, however alike they look. */
export function agree(a: string, b: string): boolean {
  return particulars(a) === particulars(b);
}

export function isNegated(text: string): boolean {
  return /\b(not|never|no|cannot|avoid|off|without)\b|n['’]t\b|[不别勿]/i.test(text);
}

function particulars(text: string): string {
  const words = text.match(/\w+(?:[./]\w+)*/g) ?? [];
  const names = words.filter((word) => /[\d_./]|[a-z][A-Z]/.test(word)).map((word) => word.toLowerCase());
  return [isNegated(text), /\bafter\b/i.test(text), ...[...new Set(names)].sort()].join(" ");
}

/** One may add a few terms to the other. A term in the place of another may well be another fact. */
function nearlySame(a: Set<string>, b: Set<string>): boolean {
  if (a.size > b.size) return nearlySame(b, a);
  return a.size >= b.size * OVERLAP && [...a].every((term) => b.has(term));
}
