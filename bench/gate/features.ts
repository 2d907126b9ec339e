// The product's features, ten to an area. Each is a form on the area's page, a route of its API, and a check.
import { idOf } from "../../test/support/project.ts";
import { FIELDS, type Field } from "./fields.ts";

export interface Area {
  /** Such as "draft invoice", "Draft invoices", "draft-invoices" and "draft_invoices". */
  noun: string;
  title: string;
  slug: string;
  table: string;
}

interface Behaviour {
  description: string;
  component: string;
  /** Whether the form stands in each item's row, or once on the page. */
  inRow?: boolean;
  label?: string;
  button: string;
  /** The route, below the area's own, and the expression that answers it. */
  method: string;
  path: string;
  answer: string;
  /** What the form shows of the answer. Without this, it reloads the list. */
  shows?: string;
  field?: Field;
  fresh?: boolean;
  /** What the check does once it is on the page. */
  steps: object[];
}

export interface Feature extends Behaviour {
  id: string;
  area: Area;
}

const PER_AREA = 10;
const NOUNS = `invoice customer order product supplier ticket project contract expense shipment employee vehicle meeting
  campaign lead quote refund warehouse asset course booking report payment document event`.split(/\s+/);
const QUALIFIERS = ["", "draft ", "archived ", "partner ", "regional ", "internal ", "planned ", "overseas "];

/** `built` features, then `open` ones. Each of those begins an area, so that no two of them conflict. */
export function featuresOf(built: number, open: number): Feature[] {
  const areas = Math.ceil(built / PER_AREA);
  const inArea = (index: number) => behavioursOf(areaAt(index), index).map((one) => ({ ...one, area: areaAt(index) }));
  const old = Array.from({ length: areas }, (_, index) => inArea(index)).flat();
  const added = Array.from({ length: open }, (_, index) => inArea(areas + index)[0]);
  return [...old.slice(0, built), ...added].map((one, index) => ({ ...one, id: idOf(index + 1) }));
}

/** The server passes `visit` on to the counter. */
export function checkOf({ id, area, steps, fresh }: Feature) {
  return { fresh, steps: [{ do: "goto", path: `/${area.slug}?visit=${id}.{{unique}}` }, ...steps] };
}

function areaAt(index: number): Area {
  const qualifier = QUALIFIERS[Math.floor(index / NOUNS.length)];
  if (qualifier === undefined) throw new Error(`The app has names for only ${NOUNS.length * QUALIFIERS.length} pages`);
  const noun = qualifier + NOUNS[index % NOUNS.length];
  const title = `${noun[0].toUpperCase()}${noun.slice(1)}s`;
  return { noun, title, slug: `${noun.replace(" ", "-")}s`, table: `${noun.replace(" ", "_")}s` };
}

/** Two checks of each area are `fresh`. In every fifth area, one restarts the app and one uses the stub. */
function behavioursOf(area: Area, index: number): Behaviour[] {
  const isSpecial = index % 5 === 0;
  const field = (nth: number, ...then: object[]) => setField(area, FIELDS[(index * 4 + nth) % FIELDS.length], then);
  return [
    add(area),
    field(0),
    search(area),
    field(1, ...(isSpecial ? [{ do: "restart_app" }] : []), { do: "reload" }),
    count(area),
    isSpecial ? summarize(area) : rename(area),
    field(2),
    remove(area),
    field(3),
    clear(area),
  ];
}

const NAME = "Acme {{unique}}";
const ROW = { role: "listitem", has: { text: NAME } };
const fill = (label: string, value: string, within?: object) => ({ do: "fill", target: { label, within }, value });
const click = (name: string, within?: object) => ({ do: "click", target: { role: "button", name, within } });
const see = (text: string, within?: object) => ({ expect: "visible", target: { text, within } });
const adding = ({ noun }: Area, name = NAME) => [fill(`New ${noun}`, name), click(`Add ${noun}`), see(name)];

function add(area: Area): Behaviour {
  return {
    description: `A user can add to the ${area.noun}s`,
    component: "Add",
    label: `New ${area.noun}`,
    button: `Add ${area.noun}`,
    method: "POST",
    path: "",
    answer: `db.run("INSERT INTO ${area.table} (name) VALUES (?)", [body.value])`,
    steps: adding(area),
  };
}

function setField(area: Area, field: Field, then: object[]): Behaviour {
  const { column, label, typed, shown } = field;
  const button = `Save ${column}`;
  const seen = see(shown, ROW);
  return {
    description: `Each ${area.noun} keeps its ${column}`,
    component: label,
    inRow: true,
    label,
    button,
    method: "PUT",
    path: `/:id/${column}`,
    answer: `db.run("UPDATE ${area.table} SET ${column} = ? WHERE id = ?", [body.value, id])`,
    field,
    steps: [...adding(area), fill(label, typed, ROW), click(button, ROW), seen, ...(then[0] ? [...then, seen] : [])],
  };
}

function search(area: Area): Behaviour {
  const [label, button] = [`Search ${area.noun}s`, "Find"];
  return {
    description: `A user can search the ${area.noun}s by name`,
    component: "Search",
    label,
    button,
    method: "POST",
    path: "/search",
    answer: `db.all("SELECT name FROM ${area.table} WHERE instr(name, ?)", [body.value])`,
    shows: '"Found: " + result.map(({ name }) => name).join(", ")',
    steps: [...adding(area), fill(label, "{{unique}}"), click(button), see(`Found: ${NAME}`)],
  };
}

function count(area: Area): Behaviour {
  const button = `Count ${area.noun}s`;
  return {
    description: `A user can see how many ${area.noun}s there are`,
    component: "Count",
    button,
    method: "GET",
    path: "/count",
    answer: `db.get("SELECT count(*) AS total FROM ${area.table}")`,
    shows: 'result.total + " in all"',
    fresh: true,
    steps: [...adding(area), ...adding(area, "Globex {{unique}}"), click(button), see("2 in all")],
  };
}

function rename(area: Area): Behaviour {
  const [label, button, name] = ["New name", "Rename", "Initech {{unique}}"];
  return {
    description: `A user can rename any ${area.noun}`,
    component: "Rename",
    inRow: true,
    label,
    button,
    method: "PUT",
    path: "/:id/name",
    answer: `db.run("UPDATE ${area.table} SET name = ? WHERE id = ?", [body.value, id])`,
    steps: [...adding(area), fill(label, name, ROW), click(button, ROW), see(name)],
  };
}

function summarize(area: Area): Behaviour {
  const [button, text] = ["Summarize", "All is well with {{unique}}"];
  const item = `JSON.stringify(db.get("SELECT * FROM ${area.table} WHERE id = ?", [id]))`;
  return {
    description: `An outside service summarizes any ${area.noun}`,
    component: "Summary",
    inRow: true,
    button,
    method: "POST",
    path: "/:id/summary",
    answer: `(await fetch(process.env.STUB_URL + "/summaries", { method: "POST", body: ${item} })).text()`,
    shows: "result",
    steps: [
      { do: "stub", path: "/summaries", body: text },
      ...adding(area),
      click(button, ROW),
      see(text, ROW),
      { expect: "received", path: "/summaries", contains: NAME },
    ],
  };
}

function remove(area: Area): Behaviour {
  return {
    description: `A user can delete any ${area.noun}`,
    component: "Remove",
    inRow: true,
    button: "Delete",
    method: "DELETE",
    path: "/:id",
    answer: `db.run("DELETE FROM ${area.table} WHERE id = ?", [id])`,
    steps: [...adding(area), click("Delete", ROW), { expect: "hidden", target: { text: NAME } }],
  };
}

function clear(area: Area): Behaviour {
  const button = `Clear all ${area.noun}s`;
  const empty = see("Nothing here yet");
  return {
    description: `A user can clear all ${area.noun}s at once`,
    component: "Clear",
    button,
    method: "DELETE",
    path: "",
    answer: `db.run("DELETE FROM ${area.table}")`,
    fresh: true,
    steps: [empty, ...adding(area), click(button), empty],
  };
}
