import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { lha } from "../support/lha.ts";
import { scratchEnv } from "../support/scratch.ts";

/** Runs `lha ui` until the test ends, and gives the address that it printed. */
export async function serve(dir: string, env = scratchEnv()) {
  const server = lha(dir, ["ui", "--port", "0"], env);
  const stop = () => {
    server.kill("SIGINT");
    return server;
  };
  onTestFinished(async () => void (await stop()));
  const [line] = await Promise.race([once(server.stdout, "data"), server.then(({ stderr }) => expect.fail(stderr))]);
  return { url: String(line).trim(), stop };
}
