import type { Node } from "jsonc-parser";

/** How a JSON file is laid out. An empty `indent` means all on one line. */
export interface Style {
  indent: string;
  eol: string;
}

/** JSON to be written. A scalar is its spelling, so that 12345678901234567890 and 1.50 stay as they are. */
export type Piece = string | Piece[] | { members: Member[] };
export type Member = [key: string, value: Piece];

export function styleOf(text: string): Style {
  return { indent: /^[ \t]+(?=["{[])/m.exec(text)?.[0] ?? "", eol: text.includes("\r\n") ? "\r\n" : "\n" };
}

/** Writes `piece` as `JSON.stringify` would, for a place where lines begin with `margin`. */
export function print(piece: Piece, style: Style, margin = ""): string {
  if (typeof piece === "string") return piece;
  const inner = margin + style.indent;
  const colon = style.indent ? ": " : ":";
  const [open, close] = Array.isArray(piece) ? "[]" : "{}";
  const items = Array.isArray(piece)
    ? piece.map((item) => print(item, style, inner))
    : piece.members.map(([key, value]) => JSON.stringify(key) + colon + print(value, style, inner));
  if (items.length === 0 || !style.indent) return `${open}${items.join(",")}${close}`;
  return `${open}${style.eol}${inner}${items.join(`,${style.eol}${inner}`)}${style.eol}${margin}${close}`;
}

export function pieceOf(value: string | boolean | readonly string[]): Piece {
  return typeof value === "object" ? value.map(pieceOf) : JSON.stringify(value);
}

/** `node` as `text` spells it, without comments, and without the nodes in `omit`. */
export function copyOf(node: Node, text: string, omit?: ReadonlySet<Node>): Piece {
  if (node.type === "array") {
    return (node.children ?? []).filter((item) => !omit?.has(item)).map((item) => copyOf(item, text, omit));
  }
  if (node.type !== "object") return text.slice(node.offset, endOf(node));
  const kept = membersOf(node).filter(([, value]) => !omit?.has(value));
  return { members: kept.map(([key, value]) => [key, copyOf(value, text, omit)]) };
}

/** The keys and values of an object, in the file's order. Any other node has none. */
export function membersOf(node: Node): [key: string, value: Node][] {
  if (node.type !== "object") return [];
  return (node.children ?? []).map(({ children = [] }) => [children[0]?.value, children[1] as Node]);
}

export function endOf(node: Node): number {
  return node.offset + node.length;
}
