// What a session gets from memory without asking, with Milvus and the embedder.
import { expect, test } from "vitest";
import { recordFiles } from "../memory/support.ts";
import { APPROVE, build, feature, makeProject, SUBMIT, write } from "../support/cheap-project.ts";
import { withModel } from "../support/project.ts";

const ON_FEATURE = "Invoice totals are kept in integer cents, and rounded once.";
const ON_CHECKS = "In a check, a link is found by its role and name, as its text alone matches twice.";
const ON_FAILURE = 'When "require is not defined in ES module scope": name the script .cjs.';
const ON_GATE = "When the gate says that the check passes already on the starting commit: assert on something new.";
const UNRELATED = "The avatar is cropped to a circle with CSS.";

test("lessons come in the brief and with a failure, and nothing comes for the sake of it", async () => {
  const records = recordFiles(
    { summary: "Added the dark theme.", lessons: [ON_FEATURE, ON_FAILURE] },
    { summary: "Added the profile page.", lessons: [ON_GATE, UNRELATED] },
    ...["search box", "footer", "help page"].map((part) => ({ summary: `Added the ${part}.` })),
    { summary: "Added the menu.", lessons: [ON_CHECKS] },
  );
  const features = [1, 2, 3, 4].map((number) => feature(number));
  features[2].description = "The invoice shows its total amount";
  const dir = makeProject({ features, config: { memory: {} }, files: records });
  const bash = (command: string): [string, unknown] => ["bash", { command }];
  const broken = bash(`node --input-type=module -e 'require("./db")'`);
  const trivial = [
    "set_check",
    {
      steps: [
        { do: "run", command: "true" },
        { expect: "output", exit: 0 },
      ],
    },
  ] as [string, unknown];
  const { model, run } = await withModel(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    const first = [broken, broken, bash("cat missing.txt"), build("F003")[0], trivial, write("a.txt", "a"), SUBMIT];
    return { calls: turn === 0 ? first : [...build("F003"), SUBMIT] };
  });
  expect(await run(dir, "code", "--feature", "F003").finally(model.close)).toMatchObject({ exitCode: 0 });

  const [{ brief }, { results }] = model.requests;
  const remembered = /## From memory\n(.*?)\n\n/s.exec(brief)?.[1].split("\n");
  expect(remembered).toEqual([ON_FEATURE, ON_CHECKS, ON_GATE].map((lesson) => `- [lesson] ${lesson}`));
  expect(brief).toMatch(/item F001\n.*item F002\n.*item F004/);
  const unasked = results.map(({ text }) => /From memory.*\n- \[lesson\] (.*)/.exec(text)?.[1]);
  expect(unasked).toEqual([ON_FAILURE, ...Array(5).fill(undefined), ON_GATE]);
});
