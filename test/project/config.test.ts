import { expect, test } from "vitest";
import { readConfig } from "../../src/project/config.ts";
import { scratch } from "../support/scratch.ts";

const read = (content: string | Uint8Array) => readConfig(scratch({ ".lha/config.json": content }));

test("the limits are on with no config at all", () => {
  expect(readConfig(scratch()).limits).toMatchObject({ project_usd: 200, session_usd: 10, session_steps: 200 });
});

test("a config is read as editors save it, and fills in the rest", () => {
  const text = '\uFEFF{\r\n  // mine\r\n  "limits": {"attempts": 5,},\r\n  "test": "npm test",\r\n  "app": false\r\n}';
  for (const content of [text, Buffer.from(text, "utf16le")]) {
    expect(read(content)).toMatchObject({ limits: { attempts: 5, project_usd: 200 }, test: ["npm test"], app: false });
  }
});

test.each([
  ['{\n"limits": {\n"sesion_usd": 1}}', '3:1: limits: unknown key "sesion_usd". Did you mean "session_usd"?'],
  ['{"limits": {"sessionSteps": 1}}', 'Did you mean "session_steps"?'],
  ['{\n"project_usd": 1}', '2:1: unknown key "project_usd". It belongs inside "limits".'],
  ['{"checks": {"zzz": 1}}', "The keys here are: timeout_ms, concurrency"],
  ['{"roles": {"coder": {"modle": "m"}}}', 'roles.coder: unknown key "modle". Did you mean "model"?'],
  ['{"app": {\n"redy": "/"}}', '2:1: app: unknown key "redy". Did you mean "ready"?'],
  ['{"app": {\n\n"ready": "health"}}', '3:1: app.ready: must start with "/", but found "health"'],
  ['{"app": {"url": "localhost:3000"}}', 'app.url: expected an address such as "http://localhost:3000"'],
  ['{"app": {"env": {"A": 1}}}', "app.env.A: expected string, but found 1"],
  ['{"app": true}', "app: expected false or object, but found true"],
  ['{"copy": [{"path": "a", "allow_db": true}]}', 'copy.0: unknown key "allow_db"'],
  ['{"test": [1]}', "test.0: expected string, but found 1"],
  ['{"limits": {"project_usd": "50"}}', 'limits.project_usd: expected number, but found "50"'],
  ['{"limits": {"attempts": 0}}', "limits.attempts: expected number to be >0, but found 0"],
  ['{"prices": {"m": {"input": 1}}}', "prices.m.output: is missing"],
  ['{"reviewer": "never"}', 'reviewer: expected one of "always"|"exceptions", but found "never"'],
  ['{"memory_mb": 512}', 'unknown key "memory_mb". It belongs inside "limits".'],
  ['{"network": ["a.test"]}', "but found an array. The object's keys are: allow"],
  ['{"mcp": {"my docs": {"command": "x", "roles": ["coder"]}}}', "mcp.my docs: expected a name of up to 20 letters"],
  ['{"agent": ["codex"]}', 'agent: expected "claude-code", "codex", a command or false, but found an array'],
  ['{"limits": {"disk_mb": 1.5}}', "limits.disk_mb: expected a whole number, but found 1.5"],
  ['{"app": {"build": "make"}}', "app.start: is missing, and app.build needs it"],
  ['{"format": 2, "new": 1}', ".lha/config.json:1:2: the file has format 2, from a newer lha"],
  ["[]", ".lha/config.json:1:1: expected object, but found an array"],
])("explains %j", (text, message) => {
  expect(() => read(text)).toThrow(message);
});
