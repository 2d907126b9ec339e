// How many features of four public feature_list.json files a check can express. This only counts model-made labels, which
// name features by their place in a list, from 1. `drawn` is a random 200 of all; `needed_more` led to a step being added.
import lists from "./expressible/labels.json" with { type: "json" };

export default async function expressible() {
  const features = lists.flatMap(({ list, features, drawn, lacks, needed_more }) =>
    Array.from({ length: features }, (_, index) => String(index + 1)).map((place) => ({
      name: `${list} ${place}`,
      drawn: drawn.split(" ").includes(place),
      lacks: (lacks as Record<string, string>)[place],
      late: place in needed_more,
    })),
  );
  for (const [title, drawn] of [
    ["Drawn (target: 97%)", true],
    ["The others", false],
  ] as const) {
    const part = features.filter((feature) => feature.drawn === drawn);
    const missed = part.filter(({ lacks }) => lacks);
    const late = part.filter((feature) => feature.late).length;
    console.log(
      `${title}: ${part.length - missed.length} of ${part.length}, ${late} of them by steps that were added for them`,
    );
    for (const { name, lacks } of missed) console.log(`  ${name}: ${lacks}`);
  }
}
