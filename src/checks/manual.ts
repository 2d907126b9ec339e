import { readTemplate } from "../platform/paths.ts";
import { quote } from "./describe.ts";

/** The sections of templates/check-steps.md whose headings hold a word of `query`. A prompt has only their names. */
export function lookUp(query: string): string {
  const sections = readTemplate("check-steps.md").split(/^(?=## )/m);
  const topicsOf = (section: string): string[] => /^## (.*)/.exec(section)?.[1]?.split(", ") ?? [];
  const singular = (word: string): string => word.replace(/s$/, "");
  const wanted = (query.toLowerCase().match(/\w+/g) ?? []).map(singular);
  const found = sections.filter((section) => topicsOf(section).some((topic) => wanted.includes(singular(topic))));
  if (found.length > 0) return found.join("").trim();
  return `Nothing more is written on ${quote(query)}. Ask for any of: ${sections.flatMap(topicsOf).join(", ")}.`;
}
