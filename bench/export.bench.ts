// Whether `lha verify` and the exported suite under Playwright give the same verdicts: on TodoMVC and on the demo's app,
// each as it is and with planted faults.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BEHAVIOURS, FAULTS, type Fault, serveTodoMvc } from "../test/checks/todomvc.ts";
import { commitAll, lha, userGit } from "../test/support/lha.ts";
import { lhaVerdicts, outcomes, playwrightVerdicts, servedProject } from "../test/support/playwright.ts";
import { scratch, scratchEnv, writeFiles } from "../test/support/scratch.ts";

type Case = [app: string, behaviour: string, fault?: string];

const TIMEOUT_MS = 5000;
/** The behaviour that each fault of TodoMVC breaks. lha's checks catch none of the other four. */
const BROKEN: Record<string, string> = {
  "no autofocus": "focuses the input",
  "the input is not cleared": "clears the input",
  "new items go on top": "adds items",
  "new text is not trimmed": "trims new text",
  "the footer always shows": "hides the main section and footer",
  "mark-all only marks": "unmarks all",
  "mark-all ignores the items": "has mark-all follow the items",
  "an item cannot be uncompleted": "uncompletes an item",
  "completion is not stored": "persists its data",
  "an empty edit stays": "removes an item edited to nothing",
  "Escape saves": "cancels an edit on Escape",
  "Enter does not end an edit": "edits an item",
  "the counter counts all": "counts what is left",
  "the counter says 1 items": "counts what is left",
  "clear removes the active items": "clears completed items",
  "storage is wiped on load": "persists its data",
  "the active filter shows all": "routes to active items",
  "the filter is not highlighted": "highlights the filter",
  "an exception after each edit": "edits an item",
  "titles are white on white": "adds items",
  "the list is cut to one row": "adds items",
  "the counter is transparent": "counts what is left",
  "the counter is tiny": "counts what is left",
  "a banner covers the filters": "routes to active items",
  "the clear button is off screen": "captions the clear button",
  "completed items are not struck": "completes an item",
};
/** Two at a time, which break different features. */
const DEMO_FAULTS: Record<string, Fault[]> = {
  "the name is forgotten, and one's own bubbles are on the left": [
    ["public/app.js", "if (savedName) showChat", "if (false) showChat"],
    ["public/style.css", ".own { align-items: flex-end; }", ""],
  ],
  "messages are not stored, and who is typing cannot be seen": [
    ["server/store.js", "if (!existsSync(FILE)) return [];", "return [];"],
    ["public/style.css", "#typing {", "#typing { opacity: 0;"],
  ],
};

export default async function exported() {
  const sound = Object.keys(BEHAVIOURS).map((name): Case => ["vanillajs", name]);
  await compare("TodoMVC", todoProject(sound), sound);
  const faulty = Object.entries(BROKEN).map(([fault, behaviour]): Case => ["vanillajs", behaviour, fault]);
  await compare("TodoMVC, planted faults", todoProject(faulty), faulty);

  const demo = join(scratch(), "demo");
  await lha(scratch(), ["demo", demo], scratchEnv({ ANTHROPIC_API_KEY: undefined }));
  await compare("The demo", demo);
  for (const [name, faults] of Object.entries(DEMO_FAULTS)) {
    for (const [file, right, wrong] of faults)
      writeFiles(demo, { [file]: readFileSync(join(demo, file), "utf8").replace(right, wrong) });
    await compare(`The demo, where ${name}`, demo);
    userGit(demo, "checkout", ".");
  }
}

function todoProject(cases: Case[]) {
  const dir = servedProject(Object.fromEntries(cases.map((_, index) => [`C${index}`, []])), {}, TIMEOUT_MS);
  const paths = new Map<string, string>();
  for (const [index, [app, behaviour, fault = ""]] of cases.entries()) {
    const path = paths.get(app + fault) ?? serveTodoMvc({ app: { dir } }, app, FAULTS[fault]);
    paths.set(app + fault, path);
    writeFiles(dir, {
      [`.lha/checks/C${index}.json`]: JSON.stringify([{ do: "goto", path }, ...BEHAVIOURS[behaviour]]),
    });
  }
  commitAll(dir);
  return dir;
}

async function compare(name: string, dir: string, cases: Case[] = []) {
  const [own, theirs] = [await lhaVerdicts(dir), await playwrightVerdicts(dir, "--retries=0")];
  const ids = Object.keys(own);
  const apart = ids.filter((id) => outcomes(own)[id] !== outcomes(theirs)[id]);
  const failing = ids.filter((id) => own[id] !== "pass").length;
  console.log(`${name}: ${ids.length - apart.length} of ${ids.length} verdicts agree; lha fails ${failing}`);
  for (const id of apart)
    console.log(
      `  ${cases[Number(id.slice(1))]?.join(", ") ?? id}\n    lha: ${own[id]}\n    Playwright: ${theirs[id]}`,
    );
}
