// One replay of 2,000 checks: time and memory after each tenth. CHECKS=N makes a shorter run.
import { execFileSync } from "node:child_process";
import { loadavg } from "node:os";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { replayChecks } from "../src/checks/replay.ts";
import { openEnvironment } from "../test/checks/environment.ts";
import { addingCheck, serveTodoMvc } from "../test/checks/todomvc.ts";

const CHECKS = Number(process.env.CHECKS ?? 2000);

export default async function scale() {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const environment = await openEnvironment();
  const check = addingCheck(serveTodoMvc(environment, "vanillajs"));
  const checks = new Map(Array.from({ length: CHECKS }, (_, index) => [`F${index}`, check]));
  const rows: Record<string, number>[] = [];
  try {
    await environment.browser.ready();
    let [done, since] = [0, performance.now()];
    const onResult = () => {
      if (++done % (CHECKS / 10) !== 0) return;
      const each = (performance.now() - since) / (CHECKS / 10);
      collect();
      const { heapUsed, rss } = process.memoryUsage();
      const measures = {
        checks: done,
        "ms each": each,
        load: loadavg()[0] ?? 0,
        "heap MB": heapUsed / 1e6,
        "lha MB": rss / 1e6,
      };
      rows.push(
        Object.fromEntries(
          Object.entries({ ...measures, "browser MB": browserMegabytes() }).map(([name, value]) => [
            name,
            Math.round(value),
          ]),
        ),
      );
      since = performance.now();
    };
    const results = await replayChecks(checks, environment, { concurrency: 3, onResult });
    console.table(rows);
    const growth = (name: string) => `${((rows.at(-1)?.[name] ?? 0) / (rows[1]?.[name] ?? 1)).toFixed(2)}x`;
    console.log(
      `Last tenth against the second: time ${growth("ms each")}, heap ${growth("heap MB")}, browser ${growth("browser MB")}`,
    );
    console.log(
      `${results.filter(({ result, warning }) => result === "pass" && !warning).length} of ${CHECKS} passed at the first try`,
    );
  } finally {
    await environment.close();
  }
}

/** The resident memory of the browser's lasting processes. Renderers come and go with each check. */
function browserMegabytes() {
  const table = execFileSync("ps", ["-axww", "-o", "pid=,ppid=,rss=,args="], { encoding: "utf8", maxBuffer: 1e8 })
    .trim()
    .split("\n");
  const processes = table
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => /chrom/i.test(fields.slice(3).join()));
  const beneath = (parent: string | undefined): string[][] =>
    processes.filter(([, ppid]) => ppid === parent).flatMap((fields) => [fields, ...beneath(fields[0])]);
  const lasting = beneath(String(process.pid)).filter((fields) => !fields.includes("--type=renderer"));
  return lasting.reduce((sum, [, , kilobytes]) => sum + Number(kilobytes) / 1000, 0);
}
