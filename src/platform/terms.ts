import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  `a about after all also always am an and any are as at be because been before being both but by can could did do does
  doing each else for from get gets had has have how i if in into is it its just make may me might more most must my need
  needs no nor not of on one only or other our out s same shall should so some such t than that the their them then there
  these they this those to too us use used uses using very via was we were what when where whether which while who why
  will with without would you your don doesn didn isn won cannot never`.split(/\s+/),
);

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー`;
const PIECE = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_])+`, "gu");
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const PART_BORDER = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

/**
 * What a text is found by: stems of words, identifiers both whole and in parts (`parseConfig` and `parse_config` give
 * the same terms), and each pair of neighbouring characters in scripts that have no spaces.
 */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const [piece, unspaced] of text.normalize("NFKC").matchAll(PIECE)) {
    terms.push(...(unspaced ? pairs([...unspaced]) : wordTerms(piece)));
  }
  return terms;
}

export function isUnspaced(term: string): boolean {
  return STARTS_UNSPACED.test(term);
}

function pairs(characters: string[]): string[] {
  return characters.length === 1 ? characters : characters.slice(1).map((second, at) => characters[at] + second);
}

function wordTerms(word: string): string[] {
  const parts = word.split(PART_BORDER).flatMap((part) => part.toLowerCase() || []);
  const words = parts.length > 1 ? [parts.join(""), ...parts] : parts;
  return words.filter((each) => !STOP_WORDS.has(each)).map(stem);
}

function stem(word: string): string {
  return /^[a-z]{4,}$/.test(word) ? stemmer(word) : word;
}
