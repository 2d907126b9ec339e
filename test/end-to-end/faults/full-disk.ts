// Runs `lha code` on a disk that really is full: a small tmpfs, mounted in a namespace of its own.
import { execa } from "execa";
import { buildAtOnce, makeProject } from "../../support/cheap-project.ts";
import { BIN, userGit } from "../../support/lha.ts";
import { outcomesOf, withModel } from "../../support/project.ts";
import { scratch } from "../../support/scratch.ts";

// Each try has more room than the last and goes on where that one stopped, so the disk fills at every stage in turn.
// lha has its reserve by then, as on a disk that fills in the course of a run.
const SCRIPT = `
cp -a "$PROJECT" "$DISK/project" && cd "$DISK/project" || exit
for ((free = 0; free < 4000; free += STEP_KB)); do
  mkdir -p .lha/local/traces && head -c 128K /dev/zero > .lha/local/traces/.reserve
  cat /dev/zero > "$DISK/ballast" 2> /dev/null
  truncate --size=-$((free))K "$DISK/ballast"
  said=$("$NODE" "$BIN" code 2>&1)
  code=$?
  echo "$code $(grep -m1 ^error <<< "$said")"
  rm "$DISK/ballast"
  if ((code == 0 || code == 3)); then break; fi
done
git fsck --no-dangling --no-progress >&2 && cp -a . "$RESULT"`;

/** `workspaces` puts those on the full disk too. `memory` is the config's. */
export async function fillDisk({
  stepKb,
  workspaces,
  memory = {},
}: {
  stepKb: number;
  workspaces: boolean;
  memory?: object;
}) {
  const [PROJECT, DISK, RESULT] = [makeProject({ features: 1, config: { memory } }), scratch(), scratch()];
  const { model, env } = await withModel(buildAtOnce, workspaces ? { LHA_WORK_DIR: `${DISK}/work` } : {});
  const mount = ["--dev-bind", "/", "/", "--die-with-parent", "--size", "8000000", "--tmpfs", DISK];
  const { stdout } = await execa("bwrap", [...mount, "bash", "-c", SCRIPT], {
    env: { ...env, PROJECT, DISK, RESULT, BIN, NODE: process.execPath, STEP_KB: String(stepKb) },
    extendEnv: false,
  }).finally(model.close);
  return {
    /** The exit code and the error of each try. */
    tries: stdout.split("\n").map((line) => line.trim()),
    requests: model.requests.length,
    outcomes: outcomesOf(RESULT),
    uncommitted: userGit(RESULT, "status", "--porcelain"),
  };
}
