// A page that saves notes, in variants that a weak check cannot tell apart.
import { feature, makeProject, TEXT_SEARCH_ONLY } from "./project.ts";

const SERVER = `const fs = require("node:fs");
const file = process.env.DATA_DIR + "/notes";
const notes = () => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");
require("node:http").createServer(async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  if (request.method === "POST") fs.appendFileSync(file, "<li>" + decodeURIComponent(body.replace(/^note=/, "").replaceAll("+", " ")) + "</li>");
  const name = request.url === "/" ? "index.html" : request.url.slice(1);
  response.setHeader("content-type", name.endsWith(".js") ? "text/javascript" : "text/html");
  response.end(fs.existsSync(name) ? fs.readFileSync(name, "utf8").replace("NOTES", notes()) : "");
}).listen(process.env.PORT, "127.0.0.1");
`;

const page = (
  onSave: string,
) => `<!doctype html><input aria-label="Note"><button>Help</button><button id="save">Save</button>
<ul>NOTES</ul><script>
const show = (text) => document.querySelector("ul").insertAdjacentHTML("beforeend", "<li>" + text + "</li>");
const send = (body) => fetch("/", { method: "POST", body });
save.onclick = async () => { const text = document.querySelector("input").value; ${onSave} };
</script>`;

export const PAGES = {
  waits: page("await send(text); show(text);"),
  optimistic: page("show(text); send(text);"),
  byHeart: page("if (text) await send('Buy milk'), show('Buy milk');"),
  form: '<!doctype html><form method="post"><input aria-label="Note" name="note"><button>Save</button></form><ul>NOTES</ul>',
};

export const open = (path = "/") => ({ do: "goto", path });
export const fill = (value = "Buy milk") => ({ do: "fill", target: { label: "Note" }, value });
export const click = (name = "Save") => ({ do: "click", target: { role: "button", name } });
export const see = (text = "Buy milk") => ({ expect: "visible", target: { text, nth: 0 } });
export const RELOAD = { do: "reload" };

export function makeNotesProject({ files = {}, config = {}, features = 1 } = {}) {
  const steps = ["Type a note and save it", "It is listed", "It is still there after a reload"];
  return makeProject({
    features: Array.from({ length: features }, (_, i) =>
      feature(i + 1, { description: `Notes, part ${i + 1}`, steps }),
    ),
    config: { memory: TEXT_SEARCH_ONLY, app: { start: "node server.js" }, checks: { timeout_ms: 2500 }, ...config },
    files: { "server.js": SERVER, "index.html": "<!doctype html>Empty", ...files },
  });
}
