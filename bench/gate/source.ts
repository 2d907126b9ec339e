// The app's source code for a set of features. What no feature changes is in app/.
import type { Area, Feature } from "./features.ts";
import { HELPERS_FILE, helpersModule } from "./fields.ts";

export const pageFile = ({ slug }: Area) => `src/pages/${slug}.jsx`;
export const apiFile = ({ slug }: Area) => `server/api/${slug}.js`;

/** The modules that `feature` lives in, as they are when `built`, which includes it, is all there is. */
export function modulesOf({ area, field }: Feature, built: Feature[]): Record<string, string> {
  const own = built.filter((one) => one.area.slug === area.slug);
  return {
    [pageFile(area)]: pageModule(area, own),
    [apiFile(area)]: apiModule(area, own),
    ...(field && { [HELPERS_FILE]: helpersModule(fieldsOf(built)) }),
  };
}

/** The line of the page that calls the feature's route. */
export function callOf({ area, method, path, label, shows }: Feature) {
  const address = `\`/api/${area.slug}${path.replace(":id", `\${item.id}`)}\``;
  return `${shows ? "const result = " : ""}await send("${method}", ${address}${label ? ", { value }" : ""});`;
}

export function routeOf({ area, method, path, answer }: Feature) {
  return `route("${method}", "/api/${area.slug}${path}", async ({ id, body }) => {\n  return ${answer};\n});\n`;
}

function fieldsOf(features: Feature[]) {
  return [...new Set(features.flatMap(({ field }) => field ?? []))];
}

function pageModule({ slug, title }: Area, features: Feature[]) {
  const helpers = fieldsOf(features).map(({ helper }) => helper);
  const forms = (inRow: boolean, indent: number) =>
    features
      .filter((feature) => Boolean(feature.inRow) === inRow)
      .map(({ component }) => `\n${" ".repeat(indent)}<${component} ${inRow ? "item={item} " : ""}reload={reload} />`)
      .join("");
  return `import { useState } from "react";
import { Form } from "../components/Form.jsx";
import { List } from "../components/List.jsx";
import { send, useItems } from "../lib/api.js";
${helpers.length > 0 ? `import { ${helpers.join(", ")} } from "../lib/format.js";\n` : ""}
export const path = "/${slug}";
export const title = "${title}";

export default function Page() {
  const [items, reload] = useItems("/api/${slug}");
  return (
    <>
      <h1>{title}</h1>${forms(false, 6)}
      <List items={items}>
        {(item) => (
          <>${forms(true, 12)}
          </>
        )}
      </List>
    </>
  );
}

${features.map(componentOf).join("\n")}`;
}

function componentOf(feature: Feature) {
  const { component, inRow, label, button, shows, field } = feature;
  const value = field && `item.${field.column} && ${field.helper}(item.${field.column})`;
  const output = shows ? "text" : value;
  return `function ${component}({ ${inRow ? "item, " : ""}reload }) {
${shows ? "  const [text, setText] = useState();\n" : ""}  async function submit(${label ? "value" : ""}) {
    ${callOf(feature)}
    ${shows ? `setText(${shows});` : "await reload();"}
  }
  return (
    <>
      <Form ${label ? `label="${label}" ` : ""}button="${button}" onSubmit={submit} />
${output ? `      <output>{${output}}</output>\n` : ""}    </>
  );
}
`;
}

function apiModule({ slug, table }: Area, features: Feature[]) {
  const columns = ["name", ...fieldsOf(features).map(({ column }) => column)];
  return `import { db, table } from "../db.js";
import { route } from "../router.js";

table("${table}", ${JSON.stringify(columns)});

route("GET", "/api/${slug}", () => db.all("SELECT * FROM ${table} ORDER BY id DESC LIMIT 50"));

${features.map(routeOf).join("\n")}`;
}
