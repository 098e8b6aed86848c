// A Diagram panel: boxes on a grid, and arrows between them.

import { Canvas, INK, MUTED, PAPER, SMALL } from "../../../../report/assets/picture/canvas.js";
import { clamp, cut, distance, grown, lengthIn, lengthOf, middle, pathData, upTo } from "../geometry.js";
import { layOut } from "./layout.js";

const HEAD = 8;
const BAND = "#f4f6f8";

const rectangle = (edges) => ({
  x: edges[0],
  y: edges[1],
  width: edges[2] - edges[0],
  height: edges[3] - edges[1],
});

// Where columns are actors who take turns, a band ties each one's steps to its heading.
function drawBands(canvas, { columns }, { boxes, gutters, height }) {
  const [across, down] = gutters.map((axis) => axis.length - 1);
  const filled = boxes.reduce((cells, { from, to }) => cells + (to[0] - from[0]) * (to[1] - from[1]), 0);
  if (across > 4 || down < 3 || filled === across * down) return;
  columns.forEach((heading, at) => {
    const band = rectangle([gutters[0][at][1], 0, gutters[0][at + 1][0], height]);
    if (heading) canvas.add("rect", { ...band, rx: 4, fill: BAND });
  });
}

function drawBox(canvas, { edges, lines, role: name, isBar }) {
  if (name === "blank") return;
  const { fill, ink } = canvas.roles[name];
  const outline = { stroke: ink, "stroke-opacity": 0.45, "stroke-width": 0.9 };
  canvas.add("rect", { ...rectangle(edges), rx: 4, fill, ...outline, "data-box": isBar ? "bar" : name });
  if (lines.length) canvas.marks(name, [[edges[0] + 6.5, edges[1] + 6.5]], isBar ? 5 : 6);
  else canvas.marks(name, [middle(edges)], Math.min(11, (edges[2] - edges[0]) * 0.6));
}

// Words that stand for some of the columns show how far they reach.
function drawExtent(canvas, { cell, edges }) {
  const [, y] = middle(cell);
  const arm = (end, to) => `M${end} ${y - 3}v6m0-3H${to}`;
  const d =
    arm(cell[0] + 1, Math.max(cell[0] + 1, edges[0])) + arm(cell[2] - 1, Math.min(cell[2] - 1, edges[2]));
  if (edges[0] > cell[0]) canvas.add("path", { d, fill: "none", stroke: MUTED, "stroke-width": 0.8 });
}

function drawArrow(canvas, role, path, paths) {
  // Heads shrink where they would touch.
  const gaps = paths.filter((other) => other !== path).map((other) => distance(other.at(-1), path.at(-1)));
  const head = clamp(Math.min(...gaps) * 0.85, 4.5, HEAD);
  const shaft = cut(path, lengthOf(path) - head);
  const style = { "stroke-width": role === "fault" ? 1.9 : 1.4, "stroke-linejoin": "round" };
  canvas.stroke(pathData(shaft), role, { ...style, "data-arrow": role });
  canvas.arrowheads(role, [[shaft.at(-1), path.at(-1)]], head + 0.5);
}

// A barrier's words slide out of the way of the arrows that cross it. Failing that, they hide them.
function drawWords(canvas, { edges, words, lines, role, isBar }, size, paths) {
  const { fill, text } = canvas.roles[role];
  let place = words;
  if (isBar && lines.length) {
    const steps = upTo(Math.max(1, Math.floor((words[0] - edges[0] - 12) / 4)));
    const places = steps
      .flatMap((step) => [4 * step, -4 * step])
      .map((by) => [words[0] + by, words[1], words[2] + by, words[3]]);
    const isClear = (other) =>
      paths.every((path) => !lengthIn(path, [other[0] - 8, other[1], other[2] + 8, other[3]]));
    place = places.find(isClear) ?? words;
    if (!isClear(place)) canvas.add("rect", { ...rectangle(grown(place, 1)), fill });
  }
  const [x, y] = middle(place);
  canvas.lines(x, y, lines, { size, fill: text });
}

export function drawDiagram(page, panel) {
  const { grid, paths, labels, arrows, size } = layOut(panel, page.width);
  const canvas = new Canvas(grid.width, page.roles);
  drawBands(canvas, panel, grid);
  for (const { centre, lines, size, isColumn } of grid.headings) {
    if (isColumn) canvas.lines(centre[0], centre[1], lines, { size, fill: INK });
    else canvas.lines(1, centre[1], lines, { size, fill: MUTED, anchor: "start" });
  }
  grid.boxes.forEach((box, at) => {
    drawBox(canvas, box);
    const across = box.to[0] - box.from[0];
    const isName = box.role === "blank" && box.lines.length && !arrows.some(({ ends }) => ends.includes(at));
    if (isName && across > 1 && across < grid.gutters[0].length - 1) drawExtent(canvas, box);
  });
  for (const [n, { role }] of arrows.entries()) drawArrow(canvas, role, paths[n], paths);
  for (const box of grid.boxes) drawWords(canvas, box, size, paths);
  labels.forEach((label, n) => {
    if (label?.covers) canvas.add("rect", { ...rectangle(label.edges), rx: 3, fill: PAPER, opacity: 0.92 });
    const fill = page.roles[arrows[n].role].ink;
    if (label) canvas.lines(label.centre[0], label.centre[1], label.lines, { size: SMALL, fill });
  });

  const scale = page.width / grid.width;
  page.add(
    "g",
    { transform: `translate(0 ${page.y.toFixed(2)}) scale(${scale.toFixed(4)})` },
    "",
    canvas.elements,
  );
  page.y += grid.height * scale + 2;
  // A label that found no place is spelt out beneath.
  for (const { ends, label } of arrows.filter((arrow, n) => arrow.label && !labels[n])) {
    const [from, to] = ends.map((at) => grid.boxes[at].lines.join(" ") || panel.boxes[at].name);
    page.paragraph(`${from} → ${to}: ${label}`);
  }
}
