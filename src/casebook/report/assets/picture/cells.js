// A Cells panel: rows of cells, which wrap to the picture's width.

import { INK, MUTED, SMALL } from "./canvas.js";
import { measure, widest } from "./text.js";

export const LANES = 32;
const LARGEST = 34;
const SMALLEST = 9.5;
const SMALLEST_LANE = 6; // cells shrink this far to keep a warp on one line
const SMALLEST_TURNED = 7; // the narrowest cell that can hold a label turned on its side
const FINGER = 24; // the least that a finger can hit
const SPAN_ROOM = 20;
const TICK_ROOM = 15;

// How many cells go on a line.
function cellsAcross(columns, room, needed, mayShrink) {
  const lanes = mayShrink ? Math.min(LANES, Math.floor(room / SMALLEST_LANE)) : 1;
  const most = Math.max(1, lanes, Math.floor(room / needed));
  if (columns <= most) return columns;
  if (columns >= LANES) return 2 ** Math.floor(Math.log2(most));
  return Math.ceil(columns / Math.ceil(columns / most));
}

// Returns each index's cell. Cells that are `linked` never wrap, or links would cross them.
// Cells for `touch` are large enough to tap, and each holds its number in place of ticks beneath.
export function drawCells(canvas, cells, linked = false) {
  const { roles, rows, touch } = cells;
  const count = roles.length;
  const indices = cells.indices.length ? cells.indices : roles.map((_, at) => at);
  const columns = Math.max(1, Math.min(cells.columns, count));
  const head = (column) => cells.heads?.[column] ?? column;
  const numbers = indices.map((index, at) => String((rows.length ? head(at % columns) : index) ?? ""));
  const labels = touch ? numbers : cells.labels;
  const label = widest(labels, SMALL);

  const left = rows.length ? widest(rows, SMALL) + 10 : 1;
  const room = Math.max(canvas.width - left - 1, 1);
  const needed = Math.max(label ? label + 7 : SMALLEST, touch ? FINGER : 0);
  const across = linked ? columns : cellsAcross(columns, room, needed, !label);
  const w = Math.min(Math.max(LARGEST, needed + 8), room / across);
  const turned = linked && label > 0 && w < needed;
  const h = turned ? needed + 9 : label ? 26 : Math.min(Math.max(w, 13), cells.tallest ?? 26);
  const digits = Math.min(6, Math.max(...indices.map((index) => String(index ?? 0).length), 1));
  const every = 2 ** Math.max(0, Math.ceil(Math.log2((measure("0", SMALL) * digits + 22) / w)));

  const placed = [];
  const labelled = new Set();
  const addLine = (row, column, name = "") => {
    const line = indices.slice(row + column, row + Math.min(column + across, columns));
    drawSpans(canvas, cells.spans, line, left, w, labelled);
    line.forEach((index, at) => {
      placed[row + column + at] = { x: left + at * w, y: canvas.y, w, h, index };
    });
    canvas.text(1, canvas.y + h / 2, name, { anchor: "start" });
    canvas.y += h;
    return line;
  };
  const addTicks = (ticks) => {
    ticks.forEach((tick, at) => {
      canvas.text(left + (at + 0.5) * w, canvas.y + 7, String(tick ?? ""));
    });
    canvas.y += TICK_ROOM;
  };

  if (rows.length && !touch) {
    // Named rows wrap together, as a score's staves do, so that a column keeps its meaning.
    for (let column = 0; column < columns; column += across) {
      if (column) canvas.text(1, canvas.y + 10, "continued", { anchor: "start" });
      canvas.y += column ? SPAN_ROOM : 0;
      for (const [row, name] of rows.entries()) addLine(row * columns, column, name);
      const length = Math.min(across, columns - column);
      if (cells.ticks) addTicks(Array.from({ length }, (_, at) => (at % every ? null : head(column + at))));
    }
  } else {
    for (let row = 0; row < count; row += columns) {
      if (row && rows.length && across < columns) canvas.y += 6;
      for (let column = 0; column < Math.min(columns, count - row); column += across) {
        const line = addLine(row, column, column ? "" : rows[row / columns]);
        const ticked = (index, at) => index % every === 0 || indices[row + column + at - 1] === null;
        if (touch || !(cells.ticks || across < columns)) continue;
        addTicks(line.map((index, at) => (ticked(index, at) ? index : null)));
      }
    }
  }
  paint(canvas, { ...cells, labels }, placed, turned);
  return new Map(placed.map((cell) => [cell.index, cell]));
}

function drawSpans(canvas, spans, line, left, w, labelled) {
  const covered = ({ start, stop }) =>
    line.flatMap((i, at) => (i !== null && i >= start && i < stop ? [at] : []));
  const over = spans.filter((span) => covered(span).length);
  canvas.y += over.length ? SPAN_ROOM : 0;
  const labels = [];
  for (const span of over) {
    const inside = covered(span);
    const [from, to] = [left + inside[0] * w + 1, left + (inside.at(-1) + 1) * w - 1];
    const d = `M${from} ${canvas.y - 2}v-3H${to}v3`;
    canvas.add("path", { d, fill: "none", stroke: MUTED, "stroke-width": 0.8 });
    const half = measure(span.label, SMALL) / 2;
    if (2 * half <= to - from + 14 || !labelled.has(span)) labels.push({ ...span, x: (from + to) / 2, half });
    labelled.add(span);
  }
  // A label that is wider than its bracket pushes its neighbours aside.
  labels.sort((a, b) => a.x - b.x);
  let edge = 0;
  for (const label of labels) {
    label.x = Math.max(label.x, edge + label.half);
    edge = label.x + label.half + 8;
  }
  edge = canvas.width;
  for (const { x, half, label } of labels.toReversed()) {
    const middle = Math.min(x, edge - half);
    canvas.text(middle, canvas.y - 12, label);
    edge = middle - half - 8;
  }
}

function paint(canvas, { roles, labels, tips, pick, picked }, placed, turned) {
  if (!placed.length) return;
  const { w, h } = placed[0];
  const edge = Math.min(1, w / 8);
  const cells = placed.map((cell, at) => ({ ...cell, label: labels[at], tip: tips[at] }));
  for (const name of new Set(roles)) {
    const own = cells.filter((_, at) => roles[at] === name);
    const [labelled, bare] = [own.filter((cell) => cell.label), own.filter((cell) => !cell.label)];
    const boxes = own.map(({ x, y }) => [x + edge, y + 1, w - 2 * edge, h - 2]);
    const corners = labelled.map(({ x, y }) => [x + Math.min(5.5, w / 2), y + 5.5]);
    const middles = bare.map(({ x, y }) => [x + w / 2, y + h / 2]);
    canvas.boxes(name, boxes);
    canvas.marks(name, corners, 5);
    canvas.marks(name, middles, Math.min(w, h) * 0.42);
    if (turned && w < SMALLEST_TURNED) continue;
    const style = { fill: canvas.roles[name].text, turned, size: turned ? Math.min(SMALL, w) : SMALL };
    for (const { x, y, label } of labelled)
      canvas.text(x + w / 2, y + h / 2 + (turned ? 4 : 2.5), label, style);
  }
  for (const cell of cells.filter(({ index }) => index !== null)) {
    const { x, y, index } = cell;
    canvas.hits.push({ ...cell, pick: pick && (() => pick(index)) });
    const outline = { fill: "none", stroke: INK, "stroke-width": 2, class: "cb-picked" };
    if (index === picked) canvas.add("rect", { x, y, width: w, height: h, ...outline });
  }
}
