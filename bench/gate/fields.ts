// The fields that an item can have. Each is shown through a helper that several pages share.

export interface Field {
  column: string;
  label: string;
  typed: string;
  shown: string;
  helper: string;
  body: string;
  /** A slip in `body`: the text, and what it becomes. */
  slip: [string, string];
}

const field = (label: string, typed: string, shown: string, helper: string, body: string, ...slip: [string, string]) =>
  ({ column: label.toLowerCase(), label, typed, shown, helper, body, slip }) satisfies Field;

export const FIELDS = [
  field("Price", "12.5", "$12.50", "money", '"$" + Number(raw).toFixed(2)', "toFixed(2)", "toFixed(1)"),
  field("Deadline", "2031-04-09", "09/04/2031", "day", 'raw.split("-").reverse().join("/")', ".reverse()", ""),
  field("Owner", "ada king", "AK", "initials", 'raw.match(/\\b\\w/g).join("").toUpperCase()', "w/g", "w/"),
  field("Tags", "red,blue", "blue · red", "sorted", 'raw.split(",").sort().join(" · ")', ".sort()", ""),
  field("Discount", "0.15", "15%", "percent", 'Math.round(raw * 100) + "%"', "* 100", "* 10"),
  field("Effort", "150", "2 h 30", "duration", 'Math.floor(raw / 60) + " h " + (raw % 60)', "floor", "ceil"),
  field("Stock", "12000", "12,000", "grouped", 'Number(raw).toLocaleString("en-US")', "en-US", "de-DE"),
  field("Account", "55501234", "••1234", "masked", '"••" + raw.slice(-4)', "slice(-4)", "slice(0, 4)"),
  field("Website", "https://example.com/a", "example.com", "host", "new URL(raw).hostname", "hostname", "origin"),
  field("Weight", "2500", "2.5 kg", "scaled", 'raw / 1000 + " kg"', "/ 1000", "/ 1024"),
  field("Rating", "3", "***", "repeated", '"*".repeat(raw)', "repeat(raw)", "repeat(raw - 1)"),
];

export const HELPERS_FILE = "src/lib/format.js";

export function helpersModule(fields: Field[]) {
  return fields.map(({ helper, body }) => `export function ${helper}(raw) {\n  return ${body};\n}\n`).join("\n");
}
