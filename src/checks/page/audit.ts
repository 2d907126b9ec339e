import type Axe from "axe-core";
import type { Target } from "../target.ts";
import { findOne } from "./find.ts";
import { Miss, tagOf } from "./tree.ts";

/** It is large, so it is put into a page only when a step needs it. */
declare const axe: typeof Axe;

const LISTED_ELEMENTS = 3;

/** axe-core's serious and critical findings, one a line. A frame is not a page, and need have no title or language. */
export async function audit(target: Target | undefined): Promise<string[]> {
  const element = target && findOne(target);
  if (element && element.ownerDocument !== document)
    throw new Miss(`${tagOf(element)} is in a frame. With no target, the page's frames are examined too`);
  const whole = window === top ? document : document.body;
  const { violations } = await axe.run(element ?? whole, { iframes: false, resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, impact, help, nodes }) => {
      const listed = nodes.slice(0, LISTED_ELEMENTS).map(({ html }) => html.replace(/\s+/g, " ").slice(0, 100));
      const more = nodes.length > LISTED_ELEMENTS ? ` and ${nodes.length - LISTED_ELEMENTS} more` : "";
      return `${id} (${impact}): ${help}: ${listed.join(", ")}${more}`;
    });
}
