import { setMaxListeners } from "node:events";
import { RESUME, type Stop } from "../agent/stop.ts";
import { Exit, type ExitCode, LhaError } from "../platform/errors.ts";

export interface Interrupts {
  stop: Stop;
  release(): void;
}

const GRACE_MS = 120_000;

/** The first Ctrl-C stops after the current step. A second one, or SIGTERM, stops at once. */
export function watchInterrupts(warn: (message: string) => void): Interrupts {
  const [soon, now] = [newController(), newController()];
  const stopNow = (cause: string, exitCode: ExitCode): void => {
    // Dying is safe at any moment, since the trace is the checkpoint. It only leaves the spend uncommitted.
    if (now.signal.aborted) process.exit(exitCode);
    const reason = new LhaError(cause, RESUME, exitCode);
    soon.abort(reason);
    now.abort(reason);
    setTimeout(() => process.exit(exitCode), GRACE_MS).unref();
  };
  const onInterrupt = (): void => {
    if (soon.signal.aborted) {
      stopNow("interrupted", Exit.interrupted);
    } else {
      soon.abort(new LhaError("interrupted", RESUME, Exit.interrupted));
      warn("Stopping after the current step. Press Ctrl-C again to stop at once.");
    }
  };
  const onTerminate = (): void => void (now.signal.aborted || stopNow("terminated", Exit.terminated));
  process.on("SIGINT", onInterrupt).on("SIGTERM", onTerminate).on("SIGHUP", onTerminate);
  return {
    stop: { soon: soon.signal, now: now.signal },
    release() {
      process.off("SIGINT", onInterrupt).off("SIGTERM", onTerminate).off("SIGHUP", onTerminate);
    },
  };
}

/** For a command with no session to keep: Ctrl-C or SIGTERM aborts it at once. */
export function abortOnSignals(): AbortSignal {
  const controller = newController();
  const abort = (exitCode: ExitCode) => () =>
    controller.abort(new LhaError("interrupted", "Nothing was changed.", exitCode));
  process.once("SIGINT", abort(Exit.interrupted)).once("SIGTERM", abort(Exit.terminated));
  return controller.signal;
}

/** Every check, command and request that is under way listens to it. */
function newController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
