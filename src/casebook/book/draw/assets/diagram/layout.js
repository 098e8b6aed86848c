// Lays a diagram out: the grid, then the arrows, then their labels. Where an arrow is blocked or a
// label has no place, it tries again with another route or a wider gutter.

import { SMALL } from "../../../../report/assets/picture/canvas.js";
import { widestLine, widestWord } from "../../../../report/assets/picture/text.js";
import { bounds, clamp, cut, lengthOf, upTo } from "../geometry.js";
import { isNarrow, layGrid } from "./grid.js";
import { placeLabels } from "./labels.js";
import { assignLanes, CLEARANCE, chooseRoutes, isBlocked, isDirect, LANE, pathsOf } from "./routes.js";

const ATTEMPTS = 10;
const SHORTEST = 24; // of an arrow
const GROWTH = 14; // of a gutter, for another line of a label

function prepared({ boxes, arrows, columns, rows }, width) {
  const placed = boxes.map(({ text, role, column, row, width: across, height: down }) => ({
    text,
    role,
    isBar: role === "barrier" && across > 1, // arrows may cross it
    from: [column, row],
    to: [column + across, row + down],
  }));
  const numbers = new Map(boxes.map((box, at) => [box.name, at]));
  return {
    boxes: placed,
    arrows: arrows.map(({ start, end, label, role }) => ({
      ends: [numbers.get(start), numbers.get(end)],
      label,
      role,
      failed: new Map(), // a cost for each route that was tried in vain
      tries: 0,
    })),
    columns,
    rows,
    count: [columns, rows].map((headings, axis) =>
      Math.max(headings.length, ...placed.map((box) => box.to[axis])),
    ),
    size: isNarrow(width) ? 12 : 13,
  };
}

// What each gutter needs, for the arrows that cross it and those that follow it.
function guttersFor({ arrows, boxes, count }, routes, extra, width) {
  const isInner = (axis, at) => at > 0 && at < count[axis];
  const usual = isNarrow(width) ? 6 : 10;
  const across = upTo(count[0] + 1).map((at) =>
    isInner(0, at)
      ? { bare: 2, least: 3, even: count[0] > 4 ? 3 : 6, most: usual }
      : { bare: 0, least: 0, even: 0, most: 0 },
  );
  const down = upTo(count[1] + 1).map((at) => Number(isInner(1, at)) * 8);
  const need = (axis, at, least, even = least, most = even) => {
    if (axis) down[at] = Math.max(down[at], most);
    else {
      for (const [limit, size] of Object.entries({ bare: least * 0.7, least, even, most })) {
        across[at][limit] = Math.max(across[at][limit], size);
      }
    }
  };
  for (const { axis, at, count: lanes } of assignLanes(routes)) {
    const room = CLEARANCE + (lanes - 1) * LANE + (isInner(axis, at) ? CLEARANCE : 4);
    need(axis, at, axis ? room : room - (isInner(axis, at) ? 8 : 2), room);
  }
  const slanted = down.map(() => 0);
  routes.forEach((route, n) => {
    const { ends, label } = arrows[n];
    const [a, b] = ends.map((at) => boxes[at]);
    if (route.sides[1] % 2) need(1, (route.sides[1] === 1 ? b.from : b.to)[1], 15); // for its head
    const axis = route.sides[0] % 2;
    const at = Math.min(a.to[axis], b.to[axis]);
    const isBetween = (box) => box.from[axis] >= at && box.to[axis] <= Math.max(a.from[axis], b.from[axis]);
    if (!isDirect(route) || boxes.some(isBetween)) return;
    if (axis) {
      // The further an arrow goes across, and the more that do, the more height they need.
      const [left, , right] = bounds(route.path);
      slanted[at] += right - left > 20 ? 1 : 0;
      need(1, at, clamp(SHORTEST + (right - left) * 0.13 + slanted[at] * 3, label ? 36 : 0, 84));
    } else if (label) {
      const word = widestWord(label, SMALL) + 10;
      need(0, at, SHORTEST, word, Math.max(word, 44, Math.min(widestLine(label, SMALL) + 20, 116)));
    } else need(0, at, SHORTEST - 4, SHORTEST, isNarrow(width) ? SHORTEST : 38);
  });
  // Where there is room, the columns stand evenly.
  const inner = across.slice(1, -1);
  const usualMost = isNarrow(width) ? 0 : Math.min(38, Math.max(0, ...inner.map((gutter) => gutter.most)));
  for (const gutter of inner) gutter.most = Math.max(gutter.most, usualMost);
  return [across, down.map((height, at) => height + extra[at])];
}

// The row gutter that is nearest to the middle of a path.
function gutterNear(path, grid) {
  const [, y] = cut(path, lengthOf(path) / 2).at(-1);
  const distances = grid.gutters[1].map(([top, bottom]) => Math.round(Math.max(top - y, y - bottom)));
  return distances.indexOf(Math.min(...distances));
}

export function layOut(panel, width) {
  const diagram = prepared(panel, width);
  const { arrows, count } = diagram;
  // Routes are chosen on a grid that has room in every gutter.
  const gap = Math.min(16, width / count[0] / 4);
  const roomy = layGrid(
    diagram,
    [upTo(count[0] + 1).map(() => ({ bare: gap, least: gap, most: gap })), upTo(count[1] + 1).map(() => 26)],
    width,
  );
  const fail = (arrow, route, cost) => arrow.failed.set(route.id, (arrow.failed.get(route.id) ?? 0) + cost);
  let routes = chooseRoutes(arrows, roomy);
  let extra = upTo(count[1] + 1).map(() => 0);
  let best = null;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const grid = layGrid(diagram, guttersFor(diagram, routes, extra, width), width);
    const paths = pathsOf(arrows, routes, grid);
    const labels = placeLabels(arrows, paths, grid);
    const all = [...arrows.keys()];
    const blocked = all.filter((n) => isBlocked(paths[n], arrows[n], grid));
    const homeless = all.filter((n) => arrows[n].label && !labels[n]);
    const crowded = all.filter((n) => labels[n]?.crowded);
    const faults = 100 * blocked.length + 10 * homeless.length + crowded.length;
    if (!best || faults < best.faults) best = { faults, grid, paths, labels, arrows, size: diagram.size };
    if (!faults || (faults === crowded.length && attempt >= 3)) break;

    // A label that is too wide for the gap between two boxes takes its arrow over their tops.
    const isSideways = (n) => isDirect(routes[n]) && routes[n].sides[0] % 2 === 0;
    const stuck = homeless.filter((n) => ++arrows[n].tries % (isSideways(n) ? 2 : 4) === 0);
    for (const n of blocked) fail(arrows[n], routes[n], 2000);
    for (const n of stuck) fail(arrows[n], routes[n], 500);
    const tight = new Set(
      [...homeless, ...crowded].filter((n) => !stuck.includes(n)).map((n) => gutterNear(paths[n], grid)),
    );
    extra = extra.map((height, at) => height + (tight.has(at) ? GROWTH : 0));
    if (blocked.length || stuck.length) routes = chooseRoutes(arrows, roomy);
  }
  return best;
}
