import { LhaError, messageOf } from "../platform/errors.ts";
import { oneLine } from "../platform/text.ts";

/** A reply as a person or a model wrote it. */
export interface WrittenReply {
  text: string;
  calls: { name: string; input: Record<string, unknown> }[];
}

export const REPLY_FORMAT = `A reply is any text, then any number of tool calls:
  @@call TOOL {"field": "value"}   starts a call. The JSON may run over several lines, or be left out
  @@text FIELD                     the lines up to the next @@ line are one more field of that call, with no escaping
Line breaks at the end of a @@text value are dropped, except that "content" keeps one. Write \\@@ for a line that begins with @@.`;

interface Section {
  marker: string;
  line: number;
  /** What follows the marker's word on its line. */
  rest: string;
  lines: string[];
}

export function parseReply(source: string): WrittenReply {
  const [opening, ...sections] = sectionsOf(source);
  const reply: WrittenReply = { text: opening.lines.join("\n").trim(), calls: [] };
  for (const section of sections) {
    const call = reply.calls.at(-1);
    if (section.marker === "call") reply.calls.push(parseCall(section));
    else if (section.marker !== "text") throw fault(section, `@@${section.marker} is neither @@call nor @@text`);
    else if (!call) throw fault(section, "@@text must follow a @@call");
    else call.input = { ...call.input, ...parseField(section) };
  }
  if (reply.text === "" && reply.calls.length === 0) throw new LhaError("the reply is empty", REPLY_FORMAT);
  return reply;
}

function sectionsOf(source: string): [Section, ...Section[]] {
  const sections: [Section, ...Section[]] = [{ marker: "", line: 1, rest: "", lines: [] }];
  for (const [index, line] of source.split(/\r?\n/).entries()) {
    // The "@@ -1,4 +1,5 @@" of a diff is no marker.
    const [, marker, rest = ""] = /^@@ ?([a-z]\w*)(.*)$/is.exec(line) ?? [];
    if (marker) sections.push({ marker, line: index + 1, rest: rest.trim(), lines: [] });
    else sections.at(-1)?.lines.push(line.replace(/^\\(?=\\*@@)/, ""));
  }
  return sections;
}

function parseCall(section: Section): WrittenReply["calls"][number] {
  const [, name, start] = /^([\w-]+)(.*)$/s.exec(section.rest) ?? [];
  if (!name) throw fault(section, "@@call needs a tool's name");
  const json = [start, ...section.lines].join("\n").trim() || "{}";
  if (!json.startsWith("{"))
    throw fault(section, `expected a JSON object after ${name}, but found: ${oneLine(json, 60)}`);
  try {
    return { name, input: JSON.parse(json) };
  } catch (error) {
    throw fault(section, `the input of ${name} is not valid JSON: ${oneLine(messageOf(error))}`);
  }
}

function parseField(section: Section): Record<string, string> {
  if (!/^\w+$/.test(section.rest))
    throw fault(section, "@@text takes a field's name, and its value starts on the next line");
  const lines = section.lines.slice(0, section.lines.findLastIndex((line) => line !== "") + 1);
  return { [section.rest]: [...lines, ...(section.rest === "content" ? [""] : [])].join("\n") };
}

function fault({ line }: Section, cause: string): LhaError {
  return new LhaError(
    `line ${line} of the reply: ${cause}`,
    `Nothing was sent. Send the whole reply again.\n${REPLY_FORMAT}`,
  );
}
