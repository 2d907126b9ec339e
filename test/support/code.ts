/** A function of `lines` lines, of which no part is in one of another name. */
export function code(name: string, lines: number) {
  const body = Array.from({ length: lines - 2 }, (_, at) => `  total += ${name}${at}(total, [${at}, "${name}"]);\n`);
  return `function ${name}(total) {\n${body.join("")}}\n`;
}
