import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These run whole sessions. Started last, they would leave a core idle at the end. */
const SLOW = /\/test\/(cli\/demo|fleet\/|format-1|end-to-end\/|invariants\/|operations\/|evals\/run)/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => Number(!SLOW.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/isolate.ts", "test/support/clean-up.ts"],
    // Generous on purpose: these limits catch hangs, and speed is measured in bench/.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    maxWorkers: 3,
    // A worker keeps its packages loaded from file to file. clean-up.ts resets the rest.
    isolate: false,
    unstubEnvs: true,
    sequence: { sequencer: SlowFirst },
  },
});
