// A process that lands one commit, for recovery.test.ts to kill.
import { advance } from "../../src/repo/advance.ts";
import { openRepository } from "../../src/repo/repository.ts";
import { withBranch } from "../../src/repo/transaction.ts";

const repository = await openRepository(process.cwd(), process.env);
await withBranch(repository, (tip) => advance(repository, tip, process.argv[2] ?? ""));
