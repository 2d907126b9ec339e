import { clip } from "../platform/text.ts";

const TELLING =
  /error|exception|fail|fatal|panic|warning|cannot|not found|no such|denied|refused|invalid|unexpected|missing|undefined/i;
/** Stack frames, quoted source, and what lha and the runtimes say of any failure. */
const NOISE = [
  /^\s*(at |File "|raise |\^)|^\W*$|[;({]$/,
  /^(Traceback|Exception in thread|Node\.js v|Emitted 'error'|\(Use `node|note: |npm error( A complete log|$))/,
  /^(Rejected\. )?Rule \d .* is not met\.$|^You may submit|^\[Exit code/,
];
/** The folders of an absolute path, and a place in a file, differ each time. */
const PLACE = /(?<![\w.])(?:file:\/\/)?(?:\/[\w.@-]+)+\/|[:(]\d+[:,]\d+\)?/g;
const LINES = 3;
const GIST_BYTES = 400;

/** What a failure would have in common with the same one elsewhere: its first error messages, or else its last words. */
export function gistOf(output: string): string {
  const lines = output
    .split("\n")
    .map((line) => clip(line, GIST_BYTES))
    .filter((line) => !NOISE.some((noise) => noise.test(line)))
    .map((line) => line.replace(PLACE, "").trim());
  const telling = lines.filter((line, at) => TELLING.test(line) || /panicked.*:$/.test(lines[at - 1] ?? ""));
  const chosen = telling.length > 0 ? [...new Set(telling)].slice(0, LINES) : lines.slice(-LINES);
  return clip(chosen.join("\n"), GIST_BYTES);
}
