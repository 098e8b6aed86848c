// Sizes a diagram's columns and rows to their text, and places its boxes.
//
// Axis 0 runs across and axis 1 down. On each, gutter n comes before column or row n, and one more
// follows the last. A box covers `from[axis]` up to, but not including, `to[axis]`.

import { leading, SMALL } from "../../../../report/assets/picture/canvas.js";
import { widest, widestLine, widestWord, wrapEvenly } from "../../../../report/assets/picture/text.js";
import { around, clamp, grown, middle, sum, upTo } from "../geometry.js";

const SHORT = 76; // a column up to this wide holds a label, and a wider one a phrase
const SNUG = 66; // a phrase has this much before columns are made alike
const PHRASE = 160; // and this much where there is room
const LONGEST_LINE = 200;
const SMALLEST_SCALE = 0.75; // rather than shrink further, words break

export const isNarrow = (width) => width < 400;

// What each column needs at the `least`, and what it has at `most`.
function columnWidths({ boxes, columns, count, size }, width) {
  const [pad, smallest] = isNarrow(width) ? [14, 40] : [28, 56];
  const widths = upTo(count[0]).map(() => ({ least: 4, most: 14, used: false }));
  const headings = columns.map((text, at) => ({ text, from: [at], to: [at + 1] })).filter(({ text }) => text);
  const bySpan = [...headings, ...boxes].sort((a, b) => a.to[0] - a.from[0] - (b.to[0] - b.from[0]));
  for (const { text, from, to } of bySpan) {
    const covered = widths.slice(from[0], to[0]);
    const line = Math.min(widestLine(text, size), LONGEST_LINE * Math.min(covered.length, 2));
    const wanted = { least: Math.max(16, widestWord(text, size) + 8), most: Math.max(smallest, line + pad) };
    for (const limit of ["least", "most"]) {
      const lacking = wanted[limit] - sum(covered.map((column) => column[limit]));
      for (const column of covered) column[limit] += Math.max(0, lacking) / covered.length;
    }
    if (covered.length === 1) covered[0].used = true;
  }
  // Columns of a kind look best alike.
  const used = widths.filter((column) => column.used);
  const isShort = (column) => column.most <= SHORT;
  const kinds =
    columns.length === used.length && used.length <= 4
      ? [used]
      : [used.filter(isShort), used.filter((c) => !isShort(c))];
  for (const kind of kinds) {
    const largest = (limit) => Math.max(...kind.map((column) => column[limit]));
    const [even, most] = [largest("least"), Math.max(largest("least"), largest("most"))];
    const roomy = most > SHORT && used.length <= 4 ? clamp(PHRASE, most, most * 1.4) : most;
    for (const column of kind) {
      Object.assign(column, {
        snug: column.most > SHORT || used.length <= 4 ? Math.min(column.most, SNUG) : 0,
        even,
        most: roomy,
      });
    }
  }
  return widths;
}

const LIMITS = ["least", "snug", "even", "most"];

// Shares out the width. Each track has sizes from its `least` to its `most`; all step up together.
function shared(tracks, room) {
  const steps = [
    tracks.map(({ least, bare }) => bare ?? Math.min(least, 12)),
    ...LIMITS.map((_, step) =>
      tracks.map((track) => Math.max(...LIMITS.slice(0, step + 1).map((limit) => track[limit] ?? 0))),
    ),
  ];
  const next = steps.findIndex((sizes) => sum(sizes) > room);
  if (next < 0) return steps.at(-1);
  if (!next) return steps[0].map((size) => (size * room) / sum(steps[0]));
  const [low, high] = [steps[next - 1], steps[next]];
  const part = (room - sum(low)) / (sum(high) - sum(low));
  return low.map((size, at) => size + (high[at] - size) * part);
}

// `sizes` alternate: gutter, column or row, gutter... Returns where each starts and ends.
function tracksFrom(start, sizes) {
  const edges = [start];
  for (const size of sizes) edges.push(edges.at(-1) + size);
  const spans = sizes.map((_, at) => [edges[at], edges[at + 1]]);
  return { gutters: spans.filter((_, at) => at % 2 === 0), end: edges.at(-1) };
}

const interleaved = (gutters, tracks) =>
  gutters.flatMap((gutter, at) => [gutter, ...tracks.slice(at, at + 1)]);

// `gutters` is what each gutter needs: across, as a track's sizes; down, as a height.
export function layGrid(diagram, gutters, fullWidth) {
  const { boxes, columns, rows, count, size } = diagram;
  const names = {
    least: Math.max(0, ...rows.map((text) => (text ? widestWord(text, SMALL) + 7 : 0))),
    most: Math.max(
      0,
      ...rows.map((text) => (text ? Math.min(widestLine(text, SMALL), fullWidth * 0.22) + 12 : 0)),
    ),
  };
  const tracks = [names, ...interleaved(gutters[0], columnWidths(diagram, fullWidth))];
  const width = clamp(sum(tracks.map((track) => track.least)) + 2, fullWidth, fullWidth / SMALLEST_SCALE);
  const [margin, ...widths] = shared(tracks, width - 2);
  const across = tracksFrom(1 + margin, widths);
  const span = (axis, from, to) => [axis.gutters[from][1], axis.gutters[to][0]];
  const lineUp = (text, ends, type) =>
    wrapEvenly(text, clamp(widestWord(text, type), ends[1] - ends[0] - 12, ends[1] - ends[0] - 4), type);

  const texts = boxes.map((box) => lineUp(box.text, span(across, box.from[0], box.to[0]), size));
  const heads = columns.map((text, at) => lineUp(text, span(across, at, at + 1), size));
  const sides = rows.map((text) => wrapEvenly(text, margin - 7, SMALL));
  const heights = upTo(count[1]).map((row) => Math.max(8, (sides[row]?.length ?? 0) * leading(SMALL)));
  const byHeight = boxes
    .map((box, at) => ({ ...box, lines: texts[at] }))
    .sort((a, b) => a.to[1] - a.from[1] - (b.to[1] - b.from[1]));
  for (const { from, to, lines, role, isBar } of byHeight) {
    const pad = role === "blank" || isBar ? 8 : 18;
    const has = sum(heights.slice(from[1], to[1])) + sum(gutters[1].slice(from[1] + 1, to[1]));
    const lacking = Math.max(1, lines.length) * leading(size) + pad - has;
    for (let row = from[1]; row < to[1]; row++) heights[row] += Math.max(0, lacking) / (to[1] - from[1]);
  }
  const top = Math.max(0, ...heads.map((lines) => lines.length && lines.length * leading(size) + 8));
  const down = tracksFrom(top + 1, interleaved(gutters[1], heights));

  const written = (lines, centre, type) => around(centre, widest(lines, type), lines.length * leading(type));
  const placed = boxes.map((box, at) => {
    const [[x0, x1], [y0, y1]] = [across, down].map((axis, n) => span(axis, box.from[n], box.to[n]));
    const words = written(texts[at], middle([x0, y0, x1, y1]), size);
    const tight = box.role === "blank" && texts[at].length;
    const edges = tight ? grown(words, 4) : [x0, y0, x1, y1];
    const solid = box.isBar || (box.role === "blank" && !tight) ? null : tight ? grown(words, 2) : edges;
    return { ...box, lines: texts[at], words, edges, solid, cell: [x0, y0, x1, y1] };
  });
  const headings = [
    ...heads.map((lines, at) => ({
      lines,
      size,
      centre: [sum(span(across, at, at + 1)) / 2, top / 2],
      isColumn: true,
    })),
    ...sides.map((lines, at) => ({
      lines,
      size: SMALL,
      centre: [1 + widest(lines, SMALL) / 2, sum(span(down, at, at + 1)) / 2],
    })),
  ].map((heading) => ({ ...heading, edges: written(heading.lines, heading.centre, heading.size) }));
  return {
    boxes: placed,
    headings: headings.filter(({ lines }) => lines.length),
    gutters: [across.gutters, down.gutters],
    width,
    height: down.end + 1,
  };
}
