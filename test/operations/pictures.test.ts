import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf } from "../../src/model-server/wire.ts";
import { buildAtOnce, feature, featureOf, planOf, write } from "../support/cheap-project.ts";
import { TEXT_SEARCH_ONLY } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";
import type { StandInRequest } from "../support/stand-in.ts";
import { png } from "../support/stand-in-session.ts";
import { scripted } from "./support.ts";

const PICTURES = { home: png(4, 4, 1), list: png(4, 4, 2), settings: png(4, 4, 3), elsewhere: png(4, 4, 4) };

function picturesIn({ body }: StandInRequest) {
  const sent = JSON.stringify(blocksOf(body.messages[0].content));
  return Object.entries(PICTURES).flatMap(([name, bytes]) =>
    sent.includes(Buffer.from(bytes).toString("base64")) ? name : [],
  );
}

test("named and linked pictures reach the planner, and then the coder and reviewer of their features", async () => {
  const { run, model } = await scripted((request) => {
    const finish: [string, unknown] = ["finish_setup", { spec: "A shelf." }];
    if (request.brief.includes("a settings page") && request.tools.includes("finish_setup"))
      return { calls: [["add_features", { features: [feature(4)] }], finish] };
    if (!request.tools.includes("finish_setup")) return buildAtOnce(request);
    const features = [feature(1, { images: ["home.png"] }), feature(2, { images: ["the-list.png"] }), feature(3)];
    return { calls: [write("init.sh", "true\n"), ["add_features", { features }], finish] };
  });
  const outside = scratch({
    "home.png": PICTURES.home,
    "settings.png": PICTURES.settings,
    "other.png": PICTURES.elsewhere,
  });
  const dir = scratch({
    ".lha/config.json": JSON.stringify({ app: false, memory: TEXT_SEARCH_ONLY }),
    "docs/idea.md": `\ufeffA shelf.\r\n![List](shots/the%20list.png "The list")\r\n![](gone.png) ![](${outside}/other.png)\r\n`,
    "docs/shots/the list.png": PICTURES.list,
  });
  const made = await run(dir, "init", "--spec", "docs/idea.md", "--image", join(outside, "home.png"));
  expect(made.exitCode, made.stderr).toBe(0);
  expect(made.stderr).toMatch(/gone\.png is left out: there is no such file.*other\.png is left out: it lies outside/s);
  const added = await run(dir, "add", "a settings page", "--image", join(outside, "settings.png"));
  expect(added.exitCode, added.stderr).toBe(0);
  expect(model.requests.splice(0).map(picturesIn)).toEqual([["home", "list"], ["settings"]]);
  expect(planOf(dir).map(({ images }: { images?: string[] }) => images)).toEqual([
    [".lha/images/home.png"],
    [".lha/images/the-list.png"],
    undefined,
    [".lha/images/settings.png"],
  ]);
  expect(readFileSync(join(dir, ".lha/images/home.png")).equals(PICTURES.home)).toBe(true);

  for (const id of ["F002", "F003"]) expect((await run(dir, "code", "--feature", id)).exitCode).toBe(0);
  expect(model.requests.map((request) => [featureOf(request), request.role, ...picturesIn(request)].join(" "))).toEqual(
    ["F002 coder list", "F002 reviewer list", "F003 coder", "F003 reviewer"],
  );
});

test.each([
  [["a shelf", "--image", "none.png"], "--image none.png: there is no such file"],
  [["a shelf", "--image", "text.png"], "not a whole PNG or JPEG"],
  [["--image", "home.png"], "--image needs words"],
])("init %j is refused before anything is made", async (args, cause) => {
  const { run, model } = await scripted();
  const dir = scratch({ "text.png": "No picture", "home.png": PICTURES.home });
  expect(await run(dir, "init", ...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
  expect([model.requests, existsSync(join(dir, ".git"))]).toEqual([[], false]);
});
