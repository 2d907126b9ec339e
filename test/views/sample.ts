import { encode } from "fast-png";
import { checkPath, FILES, recordPath } from "../../src/project/layout.ts";
import { recordSchema, type SessionRecord } from "../../src/project/records.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { START, sessionBodies, USAGE, writeTrace } from "./events.ts";

const CATEGORIES = ["messaging", "rooms", "accounts", "style"];
const SUBJECTS = [
  "send a message",
  "rename a room",
  "sign in and out",
  "switch to the dark theme",
  "see who is typing",
];
const MINUTE = 60_000;

const featureId = (number: number) => `F${String(number).padStart(3, "0")}`;
export const sessionId = (seq: number) => `20260301-${String(seq).padStart(9, "0")}-abcd`;

export interface SampleOptions {
  features: number;
  /** The first so many pass. The next one is blocked, and the rest are untried. */
  passing: number;
  traces?: boolean;
  /** Put into every text that a person or a model writes. */
  words?: string;
  screenshot?: Uint8Array;
}

/** A project as a night's run leaves it, written straight to disk. */
export function sampleProject({ features, passing, traces = true, words = "", screenshot = noise(8) }: SampleOptions) {
  const plan = Array.from({ length: features }, (_, index) => ({
    id: featureId(index + 1),
    category: `${CATEGORIES[index % CATEGORIES.length]}${words}`,
    description: `A user can ${SUBJECTS[index % SUBJECTS.length]}, variant ${index + 1}${words}`,
    steps: ["Open the app in two windows", `Type a message and press Enter${words}`, "Both windows show it at once"],
    passes: index < passing,
  }));
  const dir = scratch({
    [FILES.plan]: JSON.stringify(plan, null, 2),
    [FILES.config]: JSON.stringify({ name: `chat${words}` }),
    ".gitignore": ".lha/local/\n",
  });
  let seq = 1;
  writeRecord(dir, seq, { kind: "init", outcome: "done", added: plan.map(({ id }) => id) });
  const attempt = (feature: (typeof plan)[number], fields: Partial<SessionRecord>) => {
    const { id, started } = writeRecord(dir, ++seq, { feature: feature.id, ...fields });
    if (!traces) return;
    writeTrace(dir, id, sessionBodies(feature.id, feature.description), Date.parse(started));
    writeFiles(dir, { [`${FILES.traces}/${id}/shot.png`]: screenshot });
  };
  const failure = {
    outcome: "failed" as const,
    reflection: `The socket closed too early.${words}`,
    branch: `lha/attempt/x${words}`,
  };
  for (const [index, feature] of plan.slice(0, passing).entries()) {
    if (index % 5 === 1) attempt(feature, failure);
    const verdict = { approve: true, reason: `The check covers every step.${words}` };
    attempt(feature, {
      summary: `Added a route and a form.${words}`,
      lessons: [`Wait for the socket.${words}`],
      verdict,
    });
    writeFiles(dir, { [checkPath(feature.id)]: checkText(words) });
  }
  for (const feature of Array(3).fill(plan[passing]).filter(Boolean)) attempt(feature, failure);
  return dir;
}

export function writeRecord(dir: string, seq: number, fields: Partial<SessionRecord>) {
  const at = (minutes: number) => new Date(START + minutes * MINUTE).toISOString();
  const spend = { cost_usd: 0.25, usage: USAGE, steps: 7 };
  const base = {
    format: 1,
    id: sessionId(seq),
    seq,
    kind: "feature",
    outcome: "passed",
    started: at(seq * 5),
    ended: at(seq * 5 + 4),
  };
  const record = recordSchema.parse({ ...base, ...spend, ...fields });
  writeFiles(dir, { [recordPath(record.id)]: JSON.stringify(record) });
  return record;
}

export function checkText(words = "") {
  const steps = [
    { do: "goto", path: "/" },
    { do: "fill", target: { label: "Message" }, value: `hello${words}` },
    { do: "click", target: { role: "button", name: "Send" } },
    { expect: "visible", target: { text: "hello" } },
  ];
  return JSON.stringify({ steps });
}

/** A square PNG that does not compress: about 3 bytes a pixel. */
export function noise(side: number) {
  let state = 1;
  const data = Uint8Array.from({ length: side * side * 3 }, () => {
    state = (state * 48_271) % 2_147_483_647;
    return state >> 8;
  });
  return encode({ width: side, height: side, channels: 3, data });
}
