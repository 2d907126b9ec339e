// How the report and `lha ui` grow from 200 to 2,000 features, every one with a check, a trace and a screenshot.
import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { locateBrowser } from "../src/checks/chromium/launch.ts";
import { ContentSource } from "../src/views/report/content.ts";
import { serveReport } from "../src/views/report/server.ts";
import { lha } from "../test/support/lha.ts";
import { scratch, scratchSettings } from "../test/support/scratch.ts";
import { sessionBodies, writeTrace } from "../test/views/events.ts";
import { noise, sampleProject, sessionId, writeRecord } from "../test/views/sample.ts";

const SIZES = [200, 2000];
const ROUNDS = 5;
/** About 30 kB, like a plain page. */
const SCREENSHOT = noise(100);

type Figures = Record<string, number>;

export default async function run(): Promise<void> {
  const browser = await chromium.launch({ executablePath: await locateBrowser(scratchSettings(), () => {}) });
  const projects = SIZES.map((features) => ({
    dir: sampleProject({ features, passing: features - 1, screenshot: SCREENSHOT }),
    rounds: [] as Figures[],
  }));
  try {
    for (let round = 0; round < ROUNDS; round++) {
      for (const { dir, rounds } of projects) {
        rounds.push({ ...(await measureFile(dir, browser)), ...(await measureServer(dir, 10_000 + round)) });
      }
    }
  } finally {
    await browser.close();
  }
  console.log(
    `Medians of ${ROUNDS} interleaved rounds.\n\n| | ${SIZES.join(" features | ")} features | ratio |\n|---|---|---|---|`,
  );
  for (const name of Object.keys(projects[0]?.rounds[0] ?? {})) {
    const [small = 0, large = 0] = projects.map(({ rounds }) => median(rounds.map((figures) => figures[name] ?? 0)));
    console.log(`| ${name} | ${small.toFixed(1)} | ${large.toFixed(1)} | ${(large / small).toFixed(1)}x |`);
  }
}

async function measureFile(dir: string, browser: Browser): Promise<Figures> {
  const file = join(scratch(), "report.html");
  const writing = await timed(async () => {
    const { exitCode, stderr } = await lha(dir, ["report", "--out", file]);
    if (exitCode !== 0) throw new Error(stderr);
  });
  const page = await browser.newPage();
  await page.goto(pathToFileURL(file).href);
  // As text, because tsx adds helpers of its own to a function, which the page does not have.
  const inPage: Figures = await page.evaluate(`(async () => {
    const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const input = document.querySelector("input[type=search]");
    const search = async (words) => {
      await frame();
      const start = performance.now();
      input.value = words;
      input.dispatchEvent(new Event("input", { bubbles: true }));
      await frame();
      return performance.now() - start;
    };
    const [first, next, inside] = [await search("room"), await search("typing"), await search("socket")];
    return {
      "first paint, ms": performance.getEntriesByName("first-contentful-paint")[0].startTime,
      "loaded, ms": performance.getEntriesByType("navigation")[0].loadEventEnd,
      "first search, to the next frame, ms": first,
      "later search, ms": next,
      "first search inside the rows, ms": inside,
    };
  })()`);
  await page.close();
  return { "lha report, ms": writing, "file, MB": statSync(file).size / 1e6, ...inPage };
}

async function measureServer(dir: string, seq: number): Promise<Figures> {
  const server = await serveReport(new ContentSource(dir, scratchSettings(), { embedImages: false }), [0]);
  let [version, bytes] = ["", 0];
  const poll = async (): Promise<void> => {
    const body = await (await fetch(`${server.url}changes?since=${version}`)).text();
    [version, bytes] = [body ? JSON.parse(body).version : version, body.length];
  };
  writeTrace(dir, sessionId(seq), sessionBodies().slice(0, 6));
  await poll();
  const idle = await timed(poll);
  writeTrace(dir, sessionId(seq), sessionBodies().slice(0, 9));
  const stepped = await timed(poll);
  const sent = bytes / 1e3;
  writeTrace(dir, sessionId(seq), sessionBodies());
  writeRecord(dir, seq, { feature: "F001" });
  const landed = await timed(poll);
  await server.close();
  return {
    "ui: nothing new, ms": idle,
    "ui: a step, ms": stepped,
    "ui: a step, kB": sent,
    "ui: a landing, ms": landed,
  };
}

async function timed(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? 0;
}
