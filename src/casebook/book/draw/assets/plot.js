// A Plot panel: lines, levels and markers on a pair of axes.

import { spelt } from "../../../report/assets/dom.js";
import { CHARACTER, INK, MUTED } from "../../../report/assets/scene.js";

const PLOT_HEIGHT = 230;

function roundTicks(low, high, wanted) {
  const rough = (high - low) / wanted,
    power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step),
    count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

function extent(numbers, margin) {
  const finite = numbers.filter((number) => number !== null);
  const low = Math.min(...finite),
    high = Math.max(...finite),
    pad = (high - low) * margin || 1;
  return [low - pad, high + pad];
}

const labelBox = ([x, y], label) => [
  x - (label.length * CHARACTER) / 2,
  y - 6,
  x + (label.length * CHARACTER) / 2,
  y + 6,
];
const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

// The first of `centres` at which a label is inside `frame` and clear of the boxes `taken`.
function freePlace(centres, label, frame, taken) {
  const isFree = (box) =>
    box[0] >= frame[0] &&
    box[1] >= frame[1] &&
    box[2] <= frame[2] &&
    box[3] <= frame[3] &&
    !taken.some((other) => overlap(box, other));
  return centres.find((centre) => isFree(labelBox(centre, label))) ?? centres[0];
}

export function drawPlot(canvas, { lines, levels, markers, x_label, y_label, log_x, y_range }) {
  const left = 54,
    right = canvas.width - 22,
    top = canvas.y + 18,
    bottom = canvas.y + PLOT_HEIGHT - 38;
  const scaled = log_x ? Math.log10 : (x) => x;
  const [x0, x1] = extent(lines.flatMap((line) => line.x).map(scaled), 0.02);
  const heights = [...lines.flatMap((line) => line.y), ...levels.map((level) => level.y)];
  const [y0, y1] = y_range.length ? y_range : extent(heights, 0.12);
  const X = (x) => left + ((scaled(x) - x0) / (x1 - x0)) * (right - left);
  const Y = (y) => bottom - ((y - y0) / (y1 - y0)) * (bottom - top);
  const note = (fill) => ({ fill, stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" });

  for (const y of roundTicks(y0, y1, 5)) {
    canvas.add("path", { d: `M${left} ${Y(y)}H${right}`, stroke: "#e9ecef" });
    canvas.text(left - 6, Y(y), spelt(y), "end");
  }
  const across = roundTicks(x0, x1, Math.max(3, canvas.width / 110));
  for (const x of log_x ? across.filter(Number.isInteger).map((power) => 10 ** power) : across) {
    canvas.add("path", { d: `M${X(x)} ${bottom}v4`, stroke: MUTED });
    canvas.text(X(x), bottom + 12, spelt(x));
  }
  canvas.add("path", {
    d: `M${left} ${top}V${bottom}H${right}`,
    fill: "none",
    stroke: MUTED,
    "stroke-width": 0.8,
  });
  canvas.text((left + right) / 2, bottom + 28, x_label, "middle", { "font-size": 11 });
  const turned = { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" };
  canvas.add("text", { ...turned, "font-size": 11, fill: MUTED }, y_label);

  let legendX = left;
  const legendY = top - 10;
  for (const line of lines) {
    const points = line.x.map((x, at) => [X(x), Y(line.y[at])]);
    const ink = canvas.widget.roles[line.role].ink;
    const move = ([x, y], at) => (!at ? `M${x} ${y}` : line.style === "steps" ? `H${x}V${y}` : `L${x} ${y}`);
    if (line.style === "points") canvas.marks(line.role, points, 7, ink);
    else canvas.stroke(points.map(move).join(""), line.role);
    if (line.label) {
      if (line.style === "points") canvas.marks(line.role, [[legendX + 10, legendY]], 7, ink);
      else canvas.stroke(`M${legendX} ${legendY}h20`, line.role);
      canvas.text(legendX + 26, legendY, line.label, "start", note(INK));
      legendX += 40 + line.label.length * CHARACTER;
    }
  }
  for (const level of levels) {
    const ink = canvas.widget.roles[level.role].ink,
      y = Y(level.y);
    if (level.shade)
      canvas.add("path", { d: `M${left} ${top}H${right}V${y}H${left}z`, fill: ink, opacity: 0.08 });
    canvas.stroke(`M${left} ${y}H${right}`, level.role);
  }

  const points = markers.map((marker) => [X(marker.x), Y(marker.y)]);
  const taken = points.map(([x, y]) => [x - 6, y - 6, x + 6, y + 6]);
  const write = (label, ink, centres) => {
    const centre = freePlace(centres, label, [left, top - 16, canvas.width, bottom], taken);
    taken.push(labelBox(centre, label));
    canvas.text(...centre, label, "middle", note(ink));
  };
  markers.forEach(({ label, role }, number) => {
    const [x, y] = points[number],
      aside = (label.length * CHARACTER) / 2 + 9,
      rise = number % 2 ? 15 : -14;
    canvas.marks(role, [[x, y]], 10, canvas.widget.roles[role].ink);
    write(
      label,
      INK,
      [rise, -rise, 0, -28].flatMap((dy) => [0, aside, -aside].map((dx) => [x + dx, y + dy])),
    );
  });
  for (const { label, role, y } of levels) {
    const half = (label.length * CHARACTER) / 2,
      ends = [left + 5 + half, right - half, (left + right) / 2];
    write(
      label,
      canvas.widget.roles[role].ink,
      [-8, 9].flatMap((dy) => ends.map((x) => [x, Y(y) + dy])),
    );
  }
  canvas.y += PLOT_HEIGHT;
}
