import { mkdirSync, mkdtempSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { encode } from "fast-png";
import type { Protocol } from "puppeteer-core";
import { isInside } from "../../platform/paths.ts";
import { click, drop } from "../chromium/mouse.ts";
import { StepFailure } from "../result.ts";
import type { Do } from "../schema.ts";
import { TimedOut, within } from "../waiting.ts";
import { clickOn, onPage } from "./page.ts";
import type { StepScope } from "./scope.ts";

const MAX_FIXTURE_BYTES = 100e6;
const COPY = 1;

const TYPES: Record<string, string> = {
  ".csv": "text/csv",
  ".gif": "image/gif",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".json": "application/json",
  ".md": "text/markdown",
  ".pdf": "application/pdf",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".txt": "text/plain",
  ".webp": "image/webp",
};

const PDF = `%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 200 200]>> endobj
trailer <</Root 1 0 R>>
%%EOF
`;

export async function upload(step: Do<"upload">, scope: StepScope): Promise<void> {
  const { target, via } = step;
  const { name, data } = fileOf(step, scope.app.dir);
  if (via === "paste") {
    const file = { name, type: TYPES[extname(name).toLowerCase()] ?? "", base64: data.toString("base64") };
    return onPage(scope, (tab) => tab.call("pasteFile", target, file));
  }

  const { folder } = await scope.context();
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const path = join(mkdtempSync(join(folder, "upload-")), name);
  writeFileSync(path, data);
  const files = [path];
  if (via) {
    const load = { items: [], files, dragOperationsMask: COPY };
    return onPage(scope, async (tab) => drop(tab.session, await tab.call("dropPoint", target), load, via === "drop"));
  }
  const given = await onPage(scope, async (tab) => {
    if (!(await tab.call("chooseFileInput", target))) return false;
    const { objectId } = await tab.evaluate("lha.api.chosenFileInput()", false);
    return tab.session.send("DOM.setFileInputFiles", { objectId, files }).then(() => true);
  });
  if (!given) await uploadByChooser(step, scope, files);
}

async function uploadByChooser({ target }: Do<"upload">, scope: StepScope, files: string[]): Promise<void> {
  const { session } = await scope.tab();
  const opened = new Promise<Protocol.Page.FileChooserOpenedEvent>((open) =>
    session.once("Page.fileChooserOpened", open),
  );
  await session.send("Page.setInterceptFileChooserDialog", { enabled: true });
  await clickOn(target, scope, (tab, point) => click(tab.session, point, 1));
  const { backendNodeId } = await within(scope.timeoutMs, opened, scope.signal).catch((error) => {
    throw error instanceof TimedOut
      ? new StepFailure('a click on it opened no file chooser; a drop zone needs "via": "drop"')
      : error;
  });
  await onPage(scope, () => session.send("DOM.setFileInputFiles", { backendNodeId, files }));
}

function fileOf({ name, content = "", fixture, bytes = 0 }: Do<"upload">, dir: string): { name: string; data: Buffer } {
  const file = fixture ? (projectFile(fixture, dir) ?? sample(fixture)) : { name: "file", data: Buffer.from(content) };
  const padding = Buffer.alloc(Math.max(0, bytes - file.data.length), " ");
  return { name: basename(name ?? "").replace(/^\.+$/, "") || file.name, data: Buffer.concat([file.data, padding]) };
}

function projectFile(fixture: string, dir: string): { name: string; data: Buffer } | undefined {
  const path = [dir, join(dir, ".lha", "fixtures"), join(dir, "fixtures")]
    .map((folder) => resolve(folder, fixture))
    .find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.isFile());
  if (!path) return undefined;
  if (!isInside(realpathSync(dir), realpathSync(path)))
    throw new StepFailure(`the fixture ${fixture} is outside the project`);
  if (statSync(path).size > MAX_FIXTURE_BYTES) throw new StepFailure(`the fixture ${fixture} is over 100 MB`);
  return { name: basename(path), data: readFileSync(path) };
}

function sample(kind: string): { name: string; data: Buffer } {
  if (kind === "pdf") return { name: "document.pdf", data: Buffer.from(PDF) };
  if (kind !== "png" && kind !== "image") {
    throw new StepFailure(`the fixture ${kind} is not a file of the project, nor "png" or "pdf"`);
  }
  const [width, height] = [256, 160];
  const data = new Uint8Array(width * height * 3).map((_, at) => [(at / 3) % width, at / 3 / width, 200][at % 3] ?? 0);
  return { name: "image.png", data: Buffer.from(encode({ width, height, data, channels: 3 })) };
}
