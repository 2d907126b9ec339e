import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Protocol } from "puppeteer-core";
import { StepFailure } from "../result.ts";
import type { Do } from "../schema.ts";
import { TimedOut, within } from "../waiting.ts";
import { dropPoint, onPage, reach } from "./on-page.ts";
import { click } from "./pointer.ts";
import type { StepScope } from "./scope.ts";
import { fileOf, mediaTypeOf } from "./upload-file.ts";

/** The protocol's mask for a drag that copies. */
const COPY = 1;

export async function upload(step: Do<"upload">, scope: StepScope): Promise<void> {
  const { target, via } = step;
  const given = (step.files ?? [step]).map((file) => fileOf(file, scope.app.dir));
  if (via === "paste") {
    const files = given.map(({ name, data }) => ({ name, type: mediaTypeOf(name), base64: data.toString("base64") }));
    return onPage(scope, async (tab) => {
      const found = await reach(tab, target);
      await found.frame.call("pasteFiles", found.target, files);
    });
  }

  const { folder } = await scope.context();
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const files = given.map(({ name, data }) => {
    const path = join(mkdtempSync(join(folder, "upload-")), name);
    writeFileSync(path, data);
    return path;
  });
  if (via) {
    const load = { items: [], files, dragOperationsMask: COPY };
    return onPage(scope, async (tab) => tab.mouse.bring(await dropPoint(tab, target), load, via === "drop"));
  }
  const taken = await onPage(scope, async (tab) => {
    const found = await tab.locate(target);
    if (!(await found.frame.call("chooseFileInput", found.target, files.length))) return false;
    const { objectId } = await found.frame.evaluate("lha.api.chosenFileInput()", false);
    return tab.session.send("DOM.setFileInputFiles", { objectId, files }).then(() => true);
  });
  if (!taken) await uploadByChooser(step, scope, files);
}

async function uploadByChooser({ target }: Do<"upload">, scope: StepScope, files: string[]): Promise<void> {
  const { session } = await scope.tab();
  const opened = new Promise<Protocol.Page.FileChooserOpenedEvent>((open) =>
    session.once("Page.fileChooserOpened", open),
  );
  await session.send("Page.setInterceptFileChooserDialog", { enabled: true });
  await click({ target }, scope);
  const { backendNodeId, mode } = await within(scope.timeoutMs, opened, scope.signal).catch((error) => {
    throw error instanceof TimedOut
      ? new StepFailure('a click on it opened no file chooser; a drop zone needs "via": "drop"')
      : error;
  });
  if (files.length > 1 && mode === "selectSingle") throw new StepFailure("its file chooser takes only one file");
  await onPage(scope, () => session.send("DOM.setFileInputFiles", { backendNodeId, files }));
}
