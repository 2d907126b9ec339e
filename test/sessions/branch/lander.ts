// A process that lands one commit, for recovery.test.ts to kill.
import { advance } from "../../../src/sessions/branch/advance.ts";
import { openRepository } from "../../../src/sessions/branch/repository.ts";
import { withBranch } from "../../../src/sessions/branch/transaction.ts";

const repository = await openRepository(process.cwd(), process.env);
await withBranch(repository, (tip) => advance(repository, tip, process.argv[2] ?? ""));
