// What `lha doctor` tries. These hold on Linux and on macOS alike.
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { examineBounds } from "../../src/operations/trials/bounds.ts";
import { trySandbox } from "../../src/operations/trials/sandbox.ts";
import { findProgram } from "../../src/platform/programs.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";

test("this machine keeps every promise", async () => {
  const settings = scratchSettings();
  expect(await trySandbox(settings)).toContain("out of reach");
  expect(await examineBounds(undefined, settings, true)).toMatchObject([
    { state: "ok", detail: expect.stringMatching(/closed, except for registries: commands and pages reached/) },
    {
      state: "ok",
      detail: expect.stringMatching(
        /memory_mb 8192, processes 4096, disk_mb 20480: a command that passed each was ended/,
      ),
    },
  ]);
});

test("an older project is said to be open and unbounded, and so is one with no sandbox", async () => {
  expect(await examineBounds({ limits: {} }, scratchSettings(), false)).toMatchObject([
    {
      state: "warning",
      detail: expect.stringMatching(/^open/),
      fix: expect.stringContaining('{"allow": ["registries"]}'),
    },
    { state: "warning", fix: expect.stringContaining("limits.memory_mb, limits.processes, limits.disk_mb") },
  ]);
  const [network] = await examineBounds(
    { network: { allow: [] }, limits: {} },
    scratchSettings({ LHA_SANDBOX: "off" }),
    false,
  );
  expect(network).toMatchObject({ state: "warning", fix: expect.stringContaining("LHA_SANDBOX") });
});

test.runIf(process.platform === "linux")("a bubblewrap that hides nothing is found out", async () => {
  const real = findProgram("bwrap", process.env);
  const folder = scratch({
    bwrap: `#!/bin/bash\nwhile [ "$1" != /bin/sh ]; do shift; done\nexec ${real} --dev-bind / / "$@"\n`,
  });
  chmodSync(join(folder, "bwrap"), 0o755);
  const trial = trySandbox(scratchSettings({ PATH: folder + delimiter + process.env.PATH }));
  await expect(trial).rejects.toThrow(/does not hide your files; commands can write to your files.*signal lha/);
});
