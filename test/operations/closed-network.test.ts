import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bareEnv } from "../support/bare-env.ts";
import { commitAll } from "../support/lha.ts";
import {
  APPROVE,
  build,
  featureOf,
  makeProject,
  passesOf,
  SERVER,
  SUBMIT,
  TEXT_SEARCH_ONLY,
} from "../support/project.ts";
import { site } from "../workspace/closed.ts";
import { scripted } from "./support.ts";

const CURL = "curl -sS --noproxy ''";

test.runIf(process.platform === "linux")(
  "parallel sessions build an app whose fixed port the user holds, and a refusal reaches the model and the status",
  async () => {
    const [users, database] = [await site(), await site()];
    const config = {
      app: { start: "exec node server.js", url: `http://localhost:${users.port}` },
      test: `curl -sS localhost:${users.port} | grep Shelf`,
      checks: { timeout_ms: 1500, sabotage: false },
      network: { allow: [] as string[] },
      limits: { processes: 40 },
      memory: TEXT_SEARCH_ONLY,
    };
    const dir = makeProject({ config, files: { "server.js": SERVER.replace("process.env.PORT", String(users.port)) } });
    const told: string[] = [];
    const { run } = await scripted((request) => {
      if (request.role === "reviewer") return APPROVE;
      if (request.turn > 0) {
        told.push(JSON.stringify(request.body.messages));
        return { calls: [SUBMIT] };
      }
      const commands = [`${CURL} -p ${database.url}`, "for n in {1..50}; do sleep 30 & done; wait"];
      return {
        calls: [...build(featureOf(request)), ...commands.map((command): [string, unknown] => ["bash", { command }])],
      };
    }, bareEnv());

    const { exitCode, stderr } = await run(dir, "run", "--parallel", "2");
    expect([exitCode, passesOf(dir)], stderr).toEqual([0, [true, true]]);
    expect(told[0]).toMatch(
      new RegExp(`network is closed.*refused ${database.host}\\. Only a person.*more than 40 processes`),
    );
    expect((await run(dir, "verify")).exitCode).toBe(0);
    expect([users.paths, database.paths]).toEqual([[], []]);

    expect((await run(dir, "status")).stdout).toContain(`"network": {"allow": ["${database.host}"]}`);
    const refused = async () => JSON.parse((await run(dir, "status", "--json")).stdout).refused_hosts;
    expect(await refused()).toEqual([{ target: database.host, add: database.host }]);
    writeFileSync(join(dir, ".lha/config.json"), JSON.stringify({ ...config, network: { allow: [database.host] } }));
    commitAll(dir, "Allow the database");
    expect(await refused()).toEqual([]);
  },
);
