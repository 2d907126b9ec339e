import type { Amendment } from "../../gate/comparison.ts";
import { plural } from "../../platform/text.ts";
import type { Feature } from "../../project/plan/plan.ts";
import { describeFeature } from "./sections.ts";

const CONTEXT_LINES = 4;

export function describeAmendments(amendments: readonly Amendment[], features: readonly Feature[]): string {
  const list =
    amendments.length > 1 ? [`There are ${amendments.length}: ${amendments.map((one) => one.target).join(", ")}`] : [];
  const details = amendments.map(({ target, reason, before, after }) => {
    const feature = features.find(({ id }) => id === target);
    return `### ${feature ? describeFeature(feature) : target}\nReason given: ${reason}\nBefore:\n${before}After:\n${after}`;
  });
  return [...list, ...details].join("\n");
}

/** Leaves out the lines with which both versions begin and end, but for a few beside the change. */
export function abridged(amendment: Amendment): Amendment {
  const [before = [], after = []] = [amendment.before, amendment.after].map((text) => text.split("\n"));
  const shared = (a: string[], b: string[]): number =>
    Math.max(0, a.findIndex((line, at) => line !== b[at]) - CONTEXT_LINES);
  const head = shared(before, after);
  const tail = shared(before.slice(head).reverse(), after.slice(head).reverse());
  const gap = (lines: number): string[] => (lines > 0 ? [`(${plural(lines, "line")} the same in both)`] : []);
  const shorten = (lines: string[]): string =>
    `${[...gap(head), ...lines.slice(head, lines.length - tail), ...gap(tail)].join("\n").trimEnd()}\n`;
  return { ...amendment, before: shorten(before), after: shorten(after) };
}
