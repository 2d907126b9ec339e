import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { followFleet } from "../../operations/follow-fleet.ts";
import { Exit } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { findProject } from "../../project/project.ts";
import { ContentSource } from "../../views/report/content.ts";
import { serveReport } from "../../views/report/server.ts";
import { addExamples, type Define, portNumber } from "../command.ts";
import { abortOnSignals } from "../interrupts.ts";

const USUAL_PORT = 4747;
const FLEET_MS = 2000;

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
        const signal = abortOnSignals();
        const token = randomBytes(24).toString("base64url");
        const server = await serveReport(source, port === undefined ? [USUAL_PORT, 0] : [port], {
          token,
          perform: async (action) =>
            (await import("../../views/report/actions.ts")).perform(action, { dir, env, signal }),
        });
        process.stdout.write(`${server.url}?token=${token}\n`);
        process.stderr.write("Whoever has this address can steer the project. Ctrl-C stops serving it.\n");
        while (!signal.aborted) {
          await followFleet({ dir, env });
          await sleep(FLEET_MS, undefined, { signal }).catch(() => {});
        }
        await server.close();
        return Exit.done;
      }),
    );
};
