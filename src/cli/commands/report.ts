import { join, relative, resolve } from "node:path";
import { Exit, LhaError } from "../../platform/errors.ts";
import { writeOutput } from "../../platform/files.ts";
import { readSettings } from "../../platform/settings.ts";
import { printable } from "../../platform/text.ts";
import { FILES, isStatePath } from "../../project/layout.ts";
import { findProject } from "../../project/project.ts";
import { ContentSource } from "../../views/report/content.ts";
import { renderPage } from "../../views/report/page.ts";
import { addExamples, type Define } from "../command.ts";

const DEFAULT_FILE = `${FILES.local}/report.html`;

export const define: Define = (command, action) => {
  addExamples(command, "lha report --out report.html")
    .option("--out <file>", `where to write the page, or - for stdout (default: ${DEFAULT_FILE})`)
    .action(
      action(async ({ cwd, env }, { out }: { out?: string }) => {
        const dir = findProject(cwd);
        const file = out === undefined ? join(dir, DEFAULT_FILE) : resolve(cwd, out);
        assertNotState(relative(dir, file));
        const source = new ContentSource(dir, readSettings(env, dir), { embedImages: true });
        const page = renderPage(await source.read());
        if (out !== "-") writeOutput(file, page, "--out");
        process.stdout.write(out === "-" ? page : `${printable(file)}\n`);
        return Exit.done;
      }),
    );
};

function assertNotState(path: string): void {
  if (path === FILES.init || (isStatePath(path) && !path.endsWith(".html"))) {
    throw new LhaError(`--out ${path} is one of the project's own files`, "Nothing was changed. Name an .html file.");
  }
}
