import { resolve } from "node:path";
import { InvalidArgumentError } from "commander";
import { Exit, type ExitCode, verify } from "../../index.ts";
import { isShard, type Shard } from "../../operations/shard.ts";
import { withNotices } from "../../views/live.ts";
import { colorsFor, jsonLine } from "../../views/terminal.ts";
import { renderVerification, writeJunit } from "../../views/verify.ts";
import { addExamples, type Define, type Invocation } from "../command.ts";
import { abortOnSignals } from "../interrupts.ts";

interface VerifyFlags {
  json?: boolean;
  junit?: string;
  shard?: Shard;
  strength?: boolean;
}

export const define: Define = (command, action) => {
  command
    .argument("[ids...]", "the features to check (default: all that have a check or are marked as passing)")
    .option("--json", "print the results as JSON")
    .option("--junit <file>", "also write the results as JUnit XML")
    .option("--shard <i/n>", "replay only the i-th of n parts of the suite, counted from 1", parseShard)
    .option("--strength", "also sabotage each check that passes, and say what it does not notice")
    .action(action(replay));
  addExamples(
    command,
    "lha verify",
    "lha verify F003 F007",
    "lha verify --junit reports/lha.xml",
    "lha verify --shard 1/4",
    "lha verify --strength F003",
  );
};

function parseShard(text: string): Shard {
  const [, index, total] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  const shard = { index: Number(index), total: Number(total) };
  if (!isShard(shard)) throw new InvalidArgumentError("Expected I/N with I from 1 to N, such as 1/3.");
  return shard;
}

async function replay({ cwd, env }: Invocation, ids: string[], flags: VerifyFlags): Promise<ExitCode> {
  const { json, junit, shard, strength } = flags;
  const signal = abortOnSignals();
  const verification = await withNotices(env, (_, onEvent) =>
    verify({ dir: cwd, env, ids, shard, strength, signal, onEvent }),
  );

  process.stdout.write(
    json ? `${jsonLine(verification)}\n` : renderVerification(verification, colorsFor(process.stdout)),
  );
  // After the results, which a file that cannot be written must not take along.
  if (junit !== undefined) writeJunit(resolve(cwd, junit), verification);
  const { results, unbuilt } = verification;
  const provesNothing = (verification.shard?.features ?? results.length) === 0 && unbuilt.length > 0;
  return provesNothing || results.some(({ result }) => result !== "pass") ? Exit.failed : Exit.done;
}
