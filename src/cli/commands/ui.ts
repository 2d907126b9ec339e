import { once } from "node:events";
import { Exit } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { findProject } from "../../project/project.ts";
import { ContentSource } from "../../views/report/page.ts";
import { serveReport } from "../../views/report/server.ts";
import { addExamples, type Define, portNumber } from "../command.ts";
import { abortOnSignals } from "../interrupts.ts";

const USUAL_PORT = 4747;

export const define: Define = (command, action) => {
  addExamples(command, "lha ui", "lha ui --port 8080")
    .option(
      "--port <n>",
      `the port on 127.0.0.1; 0 takes any (default: ${USUAL_PORT}, or any if that is in use)`,
      portNumber,
    )
    .action(
      action(async ({ cwd, env }, { port }: { port?: number }) => {
        const dir = findProject(cwd);
        const source = new ContentSource(dir, readSettings(env, dir), { embedImages: false });
        const server = await serveReport(source, port === undefined ? [USUAL_PORT, 0] : [port]);
        const stopped = once(abortOnSignals(), "abort");
        process.stdout.write(`${server.url}\n`);
        process.stderr.write("The page is read-only and keeps itself current. Ctrl-C stops serving it.\n");
        await stopped;
        await server.close();
        return Exit.done;
      }),
    );
};
