// 200 kills, mixed with API faults, over a project of 50 features. SEED, KILLS and FEATURES change that.
import { faultRun } from "../test/end-to-end/faults/fault-run.ts";
import { fillDisk } from "../test/end-to-end/faults/full-disk.ts";

export default async function run() {
  const { SEED = 1, KILLS = 200, FEATURES = 50 } = process.env;
  const plan = { seed: Number(SEED), kills: Number(KILLS), features: Number(FEATURES), faultRate: 0.15 };
  const { done, harm } = await faultRun({ ...plan, log: (line) => console.error(line) });
  console.log(`Seed ${plan.seed}, ${plan.features} features`);
  console.table({ ...done, ...Object.fromEntries(Object.entries(harm).map(([name, cases]) => [name, cases.length])) });
  console.log(await describeFullDisk());
  const cases = Object.entries(harm).flatMap(([name, cases]) => cases.map((one) => `${name}: ${one}`));
  if (cases.length > 0) throw new Error(cases.join("\n"));
}

async function describeFullDisk() {
  const { tries, requests, outcomes, uncommitted } = await fillDisk({ stepKb: 8, workspaces: true });
  const named = tries.filter((line) => line.startsWith("2 error: the disk is full"));
  return [
    `\nOne session with the project and the workspaces on a full disk, which has 8 kB more room at each try`,
    `${named.length} of ${tries.length - 1} stops named the full disk; the last try exited with ${tries.at(-1)}`,
    `${requests} requests (2 are needed); records: ${outcomes.join(", ")}; uncommitted: ${uncommitted || "nothing"}`,
    ...tries.slice(0, -1).filter((line) => !named.includes(line)),
  ].join("\n");
}
