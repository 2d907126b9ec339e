// TodoMVC's 29 behaviours on apps that others wrote, then on copies of one with a fault planted in each.
import { openEnvironment } from "../test/checks/environment.ts";
import { BEHAVIOURS, FAULTS, failingBehaviours, serveTodoMvc } from "../test/checks/todomvc.ts";

export default async function todomvc() {
  const environment = { ...(await openEnvironment()), timeoutMs: 5000 };
  const names = Object.keys(BEHAVIOURS);
  try {
    let sound = names;
    for (const app of ["vanillajs", "react", "backbone", "typescript-backbone"]) {
      const failed = await failingBehaviours(environment, serveTodoMvc(environment, app));
      console.log(`${app}: ${names.length - failed.length} of ${names.length} pass`);
      for (const { id, message } of failed) console.log(`  ${id}: ${message.split("\n")[0]}`);
      if (app === "vanillajs") sound = names.filter((name) => !failed.some(({ id }) => id === name));
    }

    // Only a check that passes on the app as it was can catch a fault.
    let caught = 0;
    for (const [name, fault] of Object.entries(FAULTS)) {
      const path = serveTodoMvc(environment, "vanillajs", fault);
      let catcher: string | undefined;
      for (let from = 0; from < sound.length && !catcher; from += 6) {
        const failed = await failingBehaviours(environment, path, sound.slice(from, from + 6));
        catcher = failed.find(({ result }) => result === "fail")?.id;
      }
      if (catcher) caught++;
      console.log(`${name}: ${catcher ? `caught by "${catcher}"` : "MISSED"}`);
    }
    console.log(`Planted faults caught: ${caught} of ${Object.keys(FAULTS).length}`);
  } finally {
    await environment.close();
  }
}
