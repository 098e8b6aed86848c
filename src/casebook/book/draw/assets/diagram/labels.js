// Finds each arrow's label a place beside it, or on it, that is clear of boxes and other labels.

import { leading, SMALL } from "../../../../report/assets/picture/canvas.js";
import { widest, widestWord, wrapEvenly } from "../../../../report/assets/picture/text.js";
import { around, bounds, clamp, cut, distance, grown, lengthIn, lengthOf, overlap } from "../geometry.js";

const PARTS = [0.5, 0.38, 0.62, 0.26, 0.74, 0.14, 0.86]; // of the way along an arrow
const ROOMS = [190, 130, 96, 72, 52, 0]; // for a line of its label
const COSTS = { offMiddle: 30, line: 7, onOwn: 16, overOther: 70, nearOther: 14, leftOrBelow: 1 };

function shapesOf(label) {
  const least = widestWord(label, SMALL);
  const wrapped = ROOMS.map((room) => wrapEvenly(label, Math.max(least, room), SMALL));
  return [...new Map(wrapped.map((lines) => [lines.length, lines])).values()].map((lines) => ({
    lines,
    w: widest(lines, SMALL) + 4,
    h: lines.length * leading(SMALL),
  }));
}

// The cheapest first, before other arrows are counted.
function placesFor(label, path, width) {
  const length = lengthOf(path);
  const shapes = shapesOf(label).filter(({ w }) => w <= width);
  const places = PARTS.flatMap((part) => {
    const [before, point] = cut(path, length * part).slice(-2);
    const step = distance(before, point) || 1;
    const normal = [(point[1] - before[1]) / step, (before[0] - point[0]) / step];
    const rightOrUp = normal[0] - normal[1] > 0 ? 1 : -1;
    return shapes.flatMap(({ lines, w, h }) =>
      [1, -1, 0].map((side) => {
        const reach = side * rightOrUp * ((Math.abs(normal[0]) * w + Math.abs(normal[1]) * h) / 2 + 4.5);
        const centre = [
          clamp(point[0] + normal[0] * reach, w / 2, width - w / 2),
          point[1] + normal[1] * reach,
        ];
        const cost = Math.abs(part - 0.5) * COSTS.offMiddle + lines.length * COSTS.line;
        return {
          lines,
          centre,
          edges: around(centre, w, h),
          cost: cost + (side < 0 ? COSTS.leftOrBelow : 0),
        };
      }),
    );
  });
  return places.sort((a, b) => a.cost - b.cost);
}

// A place for each arrow that has a label, or null where there is none to be had.
export function placeLabels(arrows, paths, grid) {
  const taken = [
    ...grid.boxes.filter((box) => box.role !== "blank" || box.lines.length).map((box) => grown(box.edges, 1)),
    ...grid.headings.map((heading) => grown(heading.edges, 2)),
    ...paths.map((path) => around(cut(path.toReversed(), 4).at(-1), 8, 8)),
  ];
  const reaches = paths.map((path) => grown(bounds(path), 1));
  const lengths = paths.map(lengthOf);
  const placed = arrows.map(() => null);
  // Short arrows choose first, since they have the fewest places.
  for (const n of [...arrows.keys()]
    .filter((at) => arrows[at].label)
    .sort((a, b) => lengths[a] - lengths[b])) {
    const others = (edges) =>
      paths.filter((path, at) => at !== n && overlap(edges, reaches[at]) && lengthIn(path, edges)).length;
    let least = Infinity;
    for (const place of placesFor(arrows[n].label, paths[n], grid.width)) {
      const { edges } = place;
      if (place.cost >= least) break;
      if (edges[1] < 0 || edges[3] > grid.height || taken.some((other) => overlap(edges, other))) continue;
      const hidden = lengthIn(paths[n], edges);
      if (hidden && lengths[n] - hidden < Math.max(24, lengths[n] * 0.4)) continue;
      const over = others(edges);
      const cost =
        place.cost +
        (hidden ? COSTS.onOwn : 0) +
        over * COSTS.overOther +
        others(grown(edges, 7)) * COSTS.nearOther;
      if (cost < least)
        [least, placed[n]] = [cost, { ...place, covers: hidden > 0 || over > 0, crowded: over > 0 }];
    }
    if (placed[n]) taken.push(grown(placed[n].edges, 2));
  }
  return placed;
}
