// Has lha's own code fetch what it would otherwise fetch in the middle of the first session or test.
import { Browser } from "../../src/checks/browser.ts";
import { probeEmbedder, probeMilvus } from "../../src/memory/probe.ts";
import { LhaError, messageOf } from "../../src/platform/errors.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { memoryConfigSchema } from "../../src/project/config.ts";
import { withNotices } from "../../src/views/live.ts";

// Milvus Lite is what needs installing, and a user's own server is not the set-up's to write to.
const settings = { ...readSettings(process.env, import.meta.dirname), milvus: undefined };
const config = memoryConfigSchema.parse({});

const results = await withNotices(process.env, (notify) => {
  const browser = new Browser(settings, notify);
  return Promise.allSettled([
    browser.ready().finally(() => browser.close()),
    probeMilvus(settings, notify),
    probeEmbedder(settings, config, notify),
  ]);
});
for (const result of results) {
  if (result.status === "fulfilled") continue;
  console.error(`warning: ${messageOf(result.reason)}`);
  if (result.reason instanceof LhaError) console.error(result.reason.hint);
  process.exitCode = 1;
}
