// The steps for pointers, touch, frames, other sites, mail, sign-in and time. First the billing app's four checks, on the
// sound app and on a planted fault each; then 200 first tries of each kind of step. CHECKS=N makes a shorter run.
import { loadavg } from "node:os";
import { runCheck } from "../src/checks/run-check.ts";
import { BILLING, BILLING_ENV, billingServer } from "../test/checks/billing/project.ts";
import { checkOf, openEnvironment, type TestEnvironment } from "../test/checks/environment.ts";
import { SCENES, stepsOfScene } from "../test/checks/scenes.ts";
import { writeFiles } from "../test/support/scratch.ts";

const REPLAYS = Number(process.env.CHECKS ?? 200);
const AT_ONCE = 3;

export default async function steps() {
  const config = { ready: "/", env: BILLING_ENV, start_seconds: 60 };
  const open = async () => ({ ...(await openEnvironment(config)), timeoutMs: 5000 });
  const environments = await Promise.all(Array.from({ length: AT_ONCE }, open));
  const [first] = environments;
  try {
    for (const [name, { steps, fault }] of Object.entries(BILLING)) {
      const results = [];
      for (const server of [billingServer(), billingServer(fault)]) {
        await serve(first, server);
        results.push(await runCheck(name, checkOf(steps), first));
      }
      console.log(
        `${name}: ${results[0].result} in ${results[0].ms} ms; on its fault, ${results[1].result} at step ${results[1].step}`,
      );
    }
    for (const environment of environments) await serve(environment, billingServer());
    // The other two have no step that the scenes lack.
    for (const name of ["sign-up by mail", "sign-in elsewhere"] as const)
      await replay(name, environments, () => BILLING[name].steps);
    for (const environment of environments) await serve(environment);
    // One after the other in one check, since a new browser context costs more than most scenes.
    const { "the clock": clock, ...others } = SCENES;
    await replay("every scene but the clock", environments, ({ page }) =>
      Object.values(others).flatMap((scene) => stepsOfScene(scene, page)),
    );
    await replay("the clock", environments, ({ page }) => stepsOfScene(clock, page));
  } finally {
    await Promise.all(environments.map((environment) => environment.close()));
  }
}

async function serve({ app }: TestEnvironment, server?: string) {
  writeFiles(app.dir, { "init.sh": `exec node server.${server ? "mjs" : "cjs"}`, "server.mjs": server ?? "" });
  await app.start();
}

/** Each environment takes one check at a time, as some need an app to themselves. No check is tried twice. */
async function replay(name: string, environments: TestEnvironment[], stepsFor: (on: TestEnvironment) => unknown[]) {
  let left = REPLAYS;
  const failures: string[] = [];
  await Promise.all(
    environments.map(async (environment) => {
      const check = checkOf(stepsFor(environment));
      while (left-- > 0) {
        const { result, message } = await runCheck(name, check, environment);
        if (result !== "pass") failures.push(message);
      }
    }),
  );
  console.log(
    `${name}: ${failures.length} of ${REPLAYS} first tries did not pass (target: 0), at a load of ${loadavg()[0].toFixed(1)}`,
  );
  for (const message of new Set(failures)) console.log(`  ${message}`);
}
