/** Takes turns, and prints each median with its ratio to the first. */
export async function compare(title: string, rounds: number, ways: Record<string, () => Promise<unknown>>) {
  const rows = Object.entries(ways).map(([name, way]) => ({ name, way, times: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { way, times } of rows) {
      const started = performance.now();
      await way();
      times.push(performance.now() - started);
    }
  }
  const medians = rows.map(({ times }) => times.sort((a, b) => a - b)[rounds >> 1] ?? 0);
  console.log(`${title} (median of ${rounds})`);
  for (const [index, median] of medians.entries()) {
    console.log(
      `  ${rows[index]?.name.padEnd(32)}${median.toFixed(1).padStart(7)} ms  ${(median / (medians[0] ?? 1)).toFixed(2)}x`,
    );
  }
}
