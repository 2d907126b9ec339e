import { expect, test } from "vitest";
import { type Env, readSettings } from "../../src/platform/settings.ts";
import { scratch } from "../support/scratch.ts";

const settingsOf = (env: Env, dotEnv: string | Uint8Array = "") => readSettings(env, scratch({ ".env": dotEnv }));

test("the environment wins over .env, of which only lha's own variables are read", () => {
  const settings = settingsOf({ LHA_MODEL: "a" }, "LHA_MODEL=b\nLHA_BROWSER=/c\nLHA_WORK_DIR=/d\nPATH=/e");
  expect(settings).toMatchObject({ model: "a", browser: "/c" });
  expect(settings.env).toEqual({ LHA_MODEL: "a" });
  expect(settings.dirs.work).not.toBe("/d");
});

test("a key from the environment never goes to an address from the project's file", () => {
  const env = { ANTHROPIC_API_KEY: "the-users-key", MILVUS_TOKEN: "the-users-token" };
  const addresses = "ANTHROPIC_BASE_URL=http://127.0.0.1:1\nMILVUS_ADDRESS=127.0.0.1:2\n";
  const settings = settingsOf(env, addresses);
  expect(settings.api.anthropic).toEqual({
    variables: { ANTHROPIC_BASE_URL: "http://127.0.0.1:1" },
    addressFromFile: "ANTHROPIC_BASE_URL",
    keyWithheld: true,
  });
  expect(settings.milvus).toEqual({ address: "127.0.0.1:2" });
  expect(settingsOf(env, `${addresses}ANTHROPIC_API_KEY=own`).api.anthropic.variables.ANTHROPIC_API_KEY).toBe("own");
});

test.each([
  ["CRLF", "A=1\r\nLHA_MODEL=m\r\n"],
  ["a byte-order mark", "\uFEFFLHA_MODEL=m"],
  ["UTF-16", Buffer.from("\uFEFFLHA_MODEL=m\r\n", "utf16le")],
  ["export and quotes", 'export LHA_MODEL="m"'],
  ["spaces", "  LHA_MODEL = m  \n"],
  ["comments", "# LHA_MODEL=x\nLHA_MODEL=m # this one\n# LHA_MODEL=y"],
  ["an indented comment", "A=1\n  # a note\nLHA_MODEL=m"],
  ["a line of spaces", "A=1\n  \nLHA_MODEL=m"],
  ["a line that sets nothing", "SOMETHING\nLHA_MODEL=m"],
  ["an empty value before it", "A=\nLHA_MODEL=m"],
  ["a stray quote before it", 'A="a" b\nB="C:\\dir\\"\nLHA_MODEL="m"'],
  ["tabs", "\tLHA_MODEL\t=\tm\t\n"],
  ["a value of several lines", 'PEM="a\nLHA_MODEL=x\nb"\nLHA_MODEL=m'],
])(".env with %s", (_, dotEnv) => {
  expect(settingsOf({}, dotEnv).model).toBe("m");
});

test("a # inside a value is part of it", () => {
  expect(settingsOf({}, "A_TOKEN=long#enough\nB_TOKEN='long # enough' # a note").secrets).toEqual([
    "long#enough",
    "long # enough",
  ]);
});

test("a secret is known as it is written, with its backslashes and per cent signs", () => {
  const { secrets } = settingsOf({}, 'A_TOKEN="long\\nenough"# a note\nB_TOKEN=100%23 enough%');
  expect(secrets).toEqual(["long\\nenough", "100%23 enough%"]);
});

test("a Python environment named .env is no settings file", () => {
  expect(readSettings({}, scratch({ ".env/pyvenv.cfg": "" })).sandbox).toBe("auto");
});

test("secrets are known by their names, and lha's own are not passed on", () => {
  const env = { ANTHROPIC_API_KEY: "long-enough-1", SSH_KEY: "/home/a/id", MY_TOKEN: "short" };
  const settings = settingsOf(env, "DB_PASSWORD=long-enough-2");
  expect(settings.secrets).toEqual(["long-enough-1", "long-enough-2"]);
  expect(settings.env).not.toHaveProperty("ANTHROPIC_API_KEY");
});

test("a misspelt LHA_SANDBOX is refused, not guessed at", () => {
  expect(() => settingsOf({ LHA_SANDBOX: "of" })).toThrow('LHA_SANDBOX is "of", but must be "auto" or "off"');
});

test("LHA_PROTECT is read as people write paths, and a wildcard that would protect nothing is refused", () => {
  const read = (LHA_PROTECT: string) => readSettings({ LHA_PROTECT }, scratch()).protectedPaths;
  expect(read("./docs/: .github/workflows/**:")).toEqual(["docs", ".github/workflows"]);
  expect(() => read("docs:*.pem")).toThrow("LHA_PROTECT has the wildcard *.pem");
});
