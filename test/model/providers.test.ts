// Providers, through the real command.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { APPROVE, build, featureOf, makeProject, passesOf, SUBMIT } from "../support/cheap-project.ts";
import { lha } from "../support/lha.ts";
import { scratchEnv } from "../support/scratch.ts";
import { KEY } from "../support/services/service.ts";
import { call, type Script, startStandIn } from "../support/stand-in.ts";

/** As some models send them: every list is a string of JSON. */
const stringly = ([name, input]: [string, unknown]): [string, unknown] => [
  name,
  Object.fromEntries(
    Object.entries(Object(input)).map(([key, value]) => [key, Array.isArray(value) ? JSON.stringify(value) : value]),
  ),
];

test("a coder on Bedrock and a reviewer at OpenAI land a feature, and no login reaches the sandbox or the trace", async () => {
  const coder: Script = (request) =>
    request.turn === 0
      ? call("bash", { command: "env; cat .env" })
      : {
          calls: [...build(featureOf(request)), [SUBMIT[0], { summary: "Added.", lessons: ["Items are files."] }]].map(
            stringly,
          ),
        };
  const [aws, openai] = [
    await startStandIn(coder, { provider: "bedrock" }),
    await startStandIn(() => APPROVE, { provider: "openai" }),
  ];
  onTestFinished(async () => void (await Promise.all([aws.close(), openai.close()])));
  const config = { provider: "bedrock", roles: { reviewer: { provider: "openai" } }, copy: [".env"] };
  const dir = makeProject({
    features: 1,
    config,
    files: { ".gitignore": ".env\n", ".env": `OPENAI_API_KEY=${KEY}\nCOLOUR=teal\n` },
  });
  const env = scratchEnv({ ...aws.env, OPENAI_BASE_URL: openai.env.OPENAI_BASE_URL, ANTHROPIC_API_KEY: "" });

  expect(await lha(dir, ["code", "--budget", "5"], env)).toMatchObject({ exitCode: 0 });
  expect(passesOf(dir)).toEqual([true]);
  expect([aws.requests.length, openai.requests.length, ...aws.rejected, ...openai.rejected]).toEqual([2, 1]);
  expect(aws.requests[1].last).toContain("COLOUR");
  expect(aws.requests[1].last).not.toMatch(/AWS_|OPENAI_/);
  const traces = join(dir, ".lha/local/traces");
  const [session] = readdirSync(traces).filter((name) => !name.startsWith("."));
  expect(readFileSync(join(traces, session, "trace.jsonl"), "utf8")).not.toContain(KEY);

  const { stdout } = await lha(dir, ["doctor"], env);
  expect(stdout).toContain("accepted for global.anthropic.claude-opus-5-6 at bedrock, gpt-5.6-sol at openai");
});

test("a password in the address is refused, and never shown", async () => {
  const env = scratchEnv({ ANTHROPIC_BASE_URL: "http://me:a-dummy-password@127.0.0.1:9" });
  const { exitCode, stderr } = await lha(makeProject(), ["code"], env);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("ANTHROPIC_BASE_URL holds a login")]);
  expect(stderr).not.toContain("a-dummy-password");
});
