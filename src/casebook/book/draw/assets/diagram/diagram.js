// A Diagram panel: boxes on a grid, and arrows between them.

import { Canvas, INK, MUTED, PAPER, SMALL } from "../../../../report/assets/picture/canvas.js";
import { cut, lengthOf, middle, pathData } from "../geometry.js";
import { layOut } from "./layout.js";

const HEAD = 8;
const BAND = "#f4f6f8";

const rectangle = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });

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

function drawBox(canvas, { edges, lines, role: name, from, to }, size) {
  const role = canvas.roles[name];
  const [x, y] = middle(edges);
  if (name !== "blank") {
    const outline = { stroke: role.ink, "stroke-opacity": 0.45, "stroke-width": 0.9 };
    canvas.add("rect", { ...rectangle(edges), rx: 4, fill: role.fill, ...outline, "data-box": name });
  }
  const isBar = name === "barrier" && to[0] - from[0] > 1;
  if (lines.length) canvas.marks(name, [[edges[0] + 6.5, edges[1] + 6.5]], isBar ? 5 : 6);
  else canvas.marks(name, [[x, y]], Math.min(11, (edges[2] - edges[0]) * 0.6));
  canvas.lines(x, y, lines, { size, fill: role.text });
}

function drawArrows(canvas, arrows, paths) {
  const dashesOf = (name) => canvas.roles[name].dashes.join();
  const names = [...new Set(arrows.map((arrow) => arrow.role))];
  arrows.forEach(({ role }, n) => {
    const length = lengthOf(paths[n]);
    const shaft = cut(paths[n], length - HEAD);
    const style = {
      "stroke-width": role === "fault" ? 1.9 : 1.4,
      "stroke-linejoin": "round",
      "data-arrow": role,
    };
    canvas.stroke(pathData(shaft), role, style);
    canvas.arrowheads(role, [[shaft.at(-1), paths[n].at(-1)]], HEAD + 0.5);
    // Where two roles have one kind of line, an arrow wears its role's mark.
    if (
      canvas.roles[role].mark &&
      names.some((other) => other !== role && dashesOf(other) === dashesOf(role))
    ) {
      const [cx, cy] = cut(paths[n], Math.min(16, (length - HEAD) / 2)).at(-1);
      canvas.add("circle", {
        cx,
        cy,
        r: 5.5,
        fill: PAPER,
        stroke: canvas.roles[role].ink,
        "stroke-width": 0.8,
      });
      canvas.marks(role, [[cx, cy]], 6, canvas.roles[role].ink);
    }
  });
}

export function drawDiagram(page, panel) {
  const { grid, paths, labels, arrows, size } = layOut(panel, page.width);
  const canvas = new Canvas(grid.width, page.roles);
  drawBands(canvas, panel, grid);
  for (const { centre, lines, size, isColumn } of grid.headings) {
    canvas.lines(centre[0], centre[1], lines, { size, fill: isColumn ? INK : MUTED });
  }
  for (const box of grid.boxes) drawBox(canvas, box, size);
  drawArrows(canvas, arrows, paths);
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
