// A Plot panel: lines, levels and markers on a pair of axes.

import { INK, MUTED, PAPER, SMALL } from "../../../report/assets/picture/canvas.js";
import { measure, widest, wrap } from "../../../report/assets/picture/text.js";
import { around, clamp, grown, lengthIn, overlap, sum, upTo, within } from "./geometry.js";

const HEIGHT = 174; // between the axes
const LINE = 14;

function roundTicks(low, high, wanted) {
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step);
  return upTo(Math.floor(high / step) - first + 1).map((at) => (first + at) * step);
}

// The build's engine has no toLocaleString.
const tickText = (number) =>
  String(Number(number.toPrecision(12)))
    .replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","))
    .replace("-", "−");

function extent(numbers, margin) {
  const finite = numbers.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
  const high = finite.reduce((a, b) => Math.max(a, b), low);
  const pad = (high - low) * margin || 1;
  return [low - pad, high + pad];
}

function drawPoints(canvas, role, points, size) {
  const { ink, mark } = canvas.roles[role];
  const dots = { stroke: ink, "stroke-width": size * 0.7, "stroke-linecap": "round" };
  if (mark) canvas.marks(role, points, size, ink);
  else canvas.add("path", { d: points.map(([x, y]) => `M${x} ${y}h0`).join(""), ...dots });
}

function drawKey(canvas, lines) {
  let x = 1;
  for (const { label, role, style } of lines.filter((line) => line.label)) {
    if (x > 1 && x + 26 + measure(label, SMALL) > canvas.width) [x, canvas.y] = [1, canvas.y + LINE];
    if (style === "points") drawPoints(canvas, role, [[x + 10, canvas.y + 7]], 7);
    else canvas.stroke(`M${x} ${canvas.y + 7}h20`, role);
    wrap(label, canvas.width - x - 26, SMALL).forEach((line, at) => {
      canvas.y += at ? LINE : 0;
      canvas.text(x + 26, canvas.y + 7, line, { anchor: "start", fill: INK });
    });
    x += 42 + measure(label, SMALL);
  }
  canvas.y += x > 1 ? LINE : 0;
}

// Returns the rectangle between the axes, and where a value lies in it.
function drawAxes(canvas, { lines, levels, markers, x_label, y_label, log_x, y_range }) {
  const scaled = log_x ? Math.log10 : (x) => x;
  const [x0, x1] = extent(
    [...lines, ...markers]
      .flatMap((item) => item.x)
      .filter((x) => x !== null)
      .map(scaled),
    0.02,
  );
  const [y0, y1] = y_range.length
    ? y_range
    : extent(
        [...lines, ...levels, ...markers].flatMap((item) => item.y),
        0.12,
      );
  const heights = roundTicks(y0, y1, 7);
  const names = wrap(y_label, HEIGHT + 20, SMALL);
  const left = names.length * LINE + widest(heights.map(tickText), SMALL) + 14;
  const [top, right, bottom] = [canvas.y + 14, canvas.width - 14, canvas.y + 14 + HEIGHT];
  const X = (x) => left + ((scaled(x) - x0) / (x1 - x0)) * (right - left);
  const Y = (y) => clamp(bottom - ((y - y0) / (y1 - y0)) * HEIGHT, top, bottom);

  for (const y of heights) {
    canvas.add("path", { d: `M${left} ${Y(y)}H${right}`, stroke: "#e9ecef" });
    canvas.text(left - 6, Y(y), tickText(y), { anchor: "end" });
  }
  const ticksOf = (wanted) => {
    const ticks = roundTicks(x0, x1, wanted);
    if (log_x) return ticks.filter(Number.isInteger).map((power) => 10 ** power);
    return lines.every((line) => line.x.every(Number.isInteger)) ? ticks.filter(Number.isInteger) : ticks;
  };
  const fit = (ticks) =>
    ticks.length < 2 || widest(ticks.map(tickText), SMALL) + 14 < X(ticks[1]) - X(ticks[0]);
  for (const x of [9, 7, 5, 3, 2].map(ticksOf).find(fit) ?? []) {
    canvas.add("path", { d: `M${X(x)} ${bottom}v4`, stroke: MUTED });
    canvas.text(X(x), bottom + 12, tickText(x));
  }
  if (log_x) {
    const all = upTo(Math.ceil(x1) - Math.floor(x0)).flatMap((power) =>
      upTo(9).map((digit) => (digit + 1) * 10 ** (Math.floor(x0) + power)),
    );
    const minor = all.map(X).filter((x) => x >= left && x <= right);
    canvas.add("path", {
      d: minor.map((x) => `M${x} ${bottom}v2`).join(""),
      stroke: MUTED,
      "stroke-width": 0.6,
    });
  }
  canvas.add("path", {
    d: `M${left} ${top}V${bottom}H${right}`,
    fill: "none",
    stroke: MUTED,
    "stroke-width": 0.8,
  });
  names.forEach((name, at) => {
    canvas.text(8 + at * LINE, top + HEIGHT / 2, name, { turned: true });
  });
  canvas.y = bottom + 21;
  for (const line of wrap(x_label, canvas.width - 2, SMALL)) {
    canvas.text((left + right) / 2, canvas.y + 7, line);
    canvas.y += LINE;
  }
  return { left, top, right, bottom, X, Y };
}

export function drawPlot(canvas, plot) {
  const { lines, levels, markers } = plot;
  drawKey(canvas, lines);
  const { left, top, right, bottom, X, Y } = drawAxes(canvas, plot);

  const paths = lines.map(({ x, y, role, style }) => {
    // A value that is not finite comes as null, and leaves a gap.
    const points = x.map((value, at) => (value === null || y[at] === null ? null : [X(value), Y(y[at])]));
    const move = (point, at) => {
      if (!point) return "";
      if (!points[at - 1]) return `M${point[0]} ${point[1]}`;
      return style === "steps" ? `H${point[0]}V${point[1]}` : `L${point[0]} ${point[1]}`;
    };
    if (style === "points") drawPoints(canvas, role, points.filter(Boolean), 7);
    else canvas.stroke(points.map(move).join(""), role);
    return points.filter(Boolean);
  });
  for (const { y, role, shade } of levels) {
    const fill = canvas.roles[role].ink;
    if (shade) canvas.add("path", { d: `M${left} ${top}H${right}V${Y(y)}H${left}z`, fill, opacity: 0.08 });
    canvas.stroke(`M${left} ${Y(y)}H${right}`, role);
  }

  const points = markers.map((marker) => [X(marker.x), Y(marker.y)]);
  const taken = points.map((point) => around(point, 12, 12));
  // At the first place that is clear of other labels, and if possible of the lines too.
  const write = (label, fill, centresFor) => {
    if (!label) return;
    const text = wrap(label, right - left - 10, SMALL);
    const [w, h] = [widest(text, SMALL), text.length * LINE];
    const centres = centresFor(w / 2, h / 2).map(([x, y]) => [
      clamp(x, left + 2 + w / 2, canvas.width - w / 2),
      y,
    ]);
    const free = centres.filter((centre) => {
      const box = around(centre, w, h);
      return (
        within(box, [left, top - 14, canvas.width + 0.01, bottom]) &&
        !taken.some((other) => overlap(box, other))
      );
    });
    const clear = (centre) => !sum(paths.map((path) => lengthIn(path, around(centre, w, h))));
    const centre = free.slice(0, 6).find(clear) ?? free[0] ?? centres[0];
    taken.push(grown(around(centre, w + 4, h), -0.01));
    const [x, y] = around(centre, w + 2, h - 2);
    canvas.add("rect", { x, y, width: w + 2, height: h - 2, fill: PAPER, opacity: clear(centre) ? 0 : 0.85 });
    canvas.lines(centre[0], centre[1], text, { size: SMALL, fill });
  };
  markers.forEach(({ label, role }, number) => {
    const [x, y] = points[number];
    drawPoints(canvas, role, [[x, y]], 10);
    write(label, INK, (w, h) => {
      const rise = (number % 2 ? 1 : -1) * (h + 7);
      return [rise, -rise, 0, -3 * h - 7, 3 * h + 7].flatMap((dy) =>
        [0, w + 9, -w - 9].map((dx) => [x + dx, y + dy]),
      );
    });
  });
  for (const { label, role, y } of levels) {
    write(label, canvas.roles[role].ink, (w, h) =>
      [-h - 2, h + 2, -3 * h - 2].flatMap((dy) =>
        [left + 5 + w, right - w, (left + right) / 2].map((x) => [x, Y(y) + dy]),
      ),
    );
  }
}
