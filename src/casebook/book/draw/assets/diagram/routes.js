// Chooses each arrow's way past the boxes, and then the exact path.
//
// A route has the side by which it meets each of its two boxes, and the gutters that it follows in
// between. A side is an index into a rectangle: 0 is left, 1 top, 2 right and 3 bottom.

import {
  bezier,
  bounds,
  clamp,
  crosses,
  grown,
  lengthIn,
  lengthOf,
  middle,
  overlap,
  rounded,
  sum,
} from "../geometry.js";

export const CLEARANCE = 17; // from a box to the nearest lane, with room for an arrowhead
export const LANE = 9;
const PORT = 14; // between two arrows on one side of a box
const COSTS = { bend: 45, crossing: 45, bar: 20, box: 2000 }; // each as a length of path

const axisOf = (side) => side % 2;
const gutterAt = (box, side) => ({ axis: axisOf(side), at: (side < 2 ? box.from : box.to)[axisOf(side)] });

// The side of `box` that faces `other` on an axis, or null if they are level.
const facing = (box, other, axis) =>
  box.to[axis] <= other.from[axis] ? axis + 2 : other.to[axis] <= box.from[axis] ? axis : null;

function routesBetween(a, b, columns) {
  const routes = [];
  const add = (from, gutters, to) => {
    if (from !== null && to !== null) routes.push({ sides: [from, to], gutters });
  };
  const [acrossA, acrossB, downA, downB] = [
    facing(a, b, 0),
    facing(b, a, 0),
    facing(a, b, 1),
    facing(b, a, 1),
  ];
  if (downA === null) add(acrossA, [], acrossB);
  else {
    add(downA, [], downB);
    // Nothing can come between neighbouring rows, unless an end is text that does not fill its row.
    const fill = a.role !== "blank" && b.role !== "blank";
    if (fill && gutterAt(a, downA).at === gutterAt(b, downB).at) return routes;
    if (acrossA !== null) {
      add(downA, [], acrossB);
      add(acrossA, [], downB);
      add(downA, [gutterAt(a, downA)], downB);
      add(downA, [gutterAt(b, downB)], downB);
    }
  }
  add(1, [{ axis: 1, at: Math.min(a.from[1], b.from[1]) }], 1);
  add(3, [{ axis: 1, at: Math.max(a.to[1], b.to[1]) }], 3);
  for (const at of new Set([a.to[0], b.to[0], a.from[0], b.from[0], columns, 0])) {
    const gutter = { axis: 0, at };
    const [sideA, sideB] = [a, b].map((box) => facing(box, { from: [at], to: [at] }, 0));
    if (downA === null) continue;
    add(sideA, [gutter], sideB);
    add(downA, [gutterAt(a, downA), gutter], sideB);
    add(sideA, [gutter, gutterAt(b, downB)], downB);
    add(downA, [gutterAt(a, downA), gutter, gutterAt(b, downB)], downB);
  }
  return routes;
}

export const isDirect = ({ sides, gutters }) => !gutters.length && axisOf(sides[0]) === axisOf(sides[1]);

// Where along its side each end of a route would lie, if it were alone there. `order` sorts ends
// that would coincide, so that their arrows need not cross.
function portsOf(route, boxes) {
  return route.sides.map((side, end) => {
    const along = 1 - axisOf(side);
    const [own, other] = [boxes[end], boxes[1 - end]];
    const [low, high] = [own.edges[along], own.edges[along + 2]];
    const [centre, far] = [middle(own.edges)[along], middle(other.edges)[along]];
    const level = facing(own, other, along) === null;
    const turns = route.gutters.length && route.sides[0] === route.sides[1];
    const away = Math.abs(middle(other.edges)[1 - along] - middle(own.edges)[1 - along]);
    const isElbow = axisOf(route.sides[0]) !== axisOf(route.sides[1]);
    const order = turns ? 1e4 / (far - centre || 1) : isElbow ? Math.sign(centre - far) * away : far - centre;
    const port = { side, low, high, order, weight: 1 };
    if (level && isDirect(route)) {
      const shared = (Math.max(low, other.edges[along]) + Math.min(high, other.edges[along + 2])) / 2;
      return { ...port, weight: 30, position: clamp(shared, low + 4, high - 4) };
    }
    // An end leans towards the other box. That of a long box goes as near to it as it can.
    const isLong = own.to[along] - own.from[along] > 1;
    const reach = isLong ? (high - low) / 2 - 14 : along ? 0 : (high - low) * 0.14;
    return { ...port, position: clamp(far, centre - Math.max(0, reach), centre + Math.max(0, reach)) };
  });
}

// The corners of a route, or the controls of its curve.
function cornersOf(route, boxes, ports, lanes) {
  const [start, end] = ports.map(({ side, position }, n) =>
    axisOf(side) ? [position, boxes[n].edges[side]] : [boxes[n].edges[side], position],
  );
  const first = axisOf(route.sides[0]);
  if (isDirect(route)) {
    const pull = (end[first] - start[first]) * 0.42;
    return [start, start.with(first, start[first] + pull), end.with(first, end[first] - pull), end];
  }
  const corners = [start];
  for (const [n, { axis }] of route.gutters.entries()) corners.push(corners.at(-1).with(axis, lanes[n]));
  const last = 1 - axisOf(route.sides[1]);
  return [...corners, corners.at(-1).with(last, end[last]), end];
}

function smoothed(route, corners, steps) {
  if (!isDirect(route)) return rounded(corners, route.gutters.length ? 10 : 22, steps);
  const [left, top, right, bottom] = bounds(corners);
  return Math.min(right - left, bottom - top) < 0.01 ? [corners[0], corners[3]] : bezier(corners, steps * 4);
}

function boxesInTheWay(path, arrow, grid) {
  const reach = grown(bounds(path), 2);
  const isHit = ({ solid }, at) =>
    solid && overlap(reach, solid) && lengthIn(path, grown(solid, arrow.ends.includes(at) ? -2.5 : 1.5)) > 0;
  return grid.boxes.filter(isHit).length;
}

export const isBlocked = (path, arrow, grid) => boxesInTheWay(path, arrow, grid) > 0;

// An arrow should cross a barrier squarely, and not run along it.
function barsCost(path, grid) {
  const cost = ({ edges }) => {
    const length = lengthIn(path, edges);
    return length > 1 ? COSTS.bar + Math.max(0, length - (edges[3] - edges[1])) * 8 : 0;
  };
  return sum(grid.boxes.filter((box) => box.isBar).map(cost));
}

// The cheapest route for each arrow. One that has `failed` is a last resort.
export function chooseRoutes(arrows, grid) {
  const drawn = [];
  const chosen = [];
  const options = arrows.map((arrow, number) => {
    const boxes = arrow.ends.map((at) => grid.boxes[at]);
    const routes = routesBetween(boxes[0], boxes[1], grid.gutters[0].length - 1).map((route, id) => {
      const lanes = route.gutters.map(({ axis, at }) => sum(grid.gutters[axis][at]) / 2);
      const corners = cornersOf(route, boxes, portsOf(route, boxes), lanes);
      const path = isDirect(route) ? smoothed(route, corners, 2) : corners;
      const bends = isDirect(route) ? 0 : route.gutters.length + 1;
      return { ...route, id, path, cost: lengthOf(path) + bends * COSTS.bend + (arrow.failed.get(id) ?? 0) };
    });
    return { arrow, number, routes: routes.sort((a, b) => a.cost - b.cost) };
  });
  // Short arrows choose first, since long ones have more ways to go round.
  for (const { arrow, number, routes } of options.sort((a, b) => a.routes[0].cost - b.routes[0].cost)) {
    let least = Infinity;
    for (const route of routes) {
      if (route.cost >= least) break;
      let cost = route.cost;
      const reach = grown(bounds(route.path), 1);
      if (routes.length > 1) {
        cost += boxesInTheWay(route.path, arrow, grid) * COSTS.box;
        if (cost >= least) continue;
        cost += barsCost(route.path, grid);
        cost +=
          drawn.filter((other) => overlap(reach, other.reach) && crosses(route.path, other.path)).length *
          COSTS.crossing;
      }
      if (cost < least) [least, chosen[number]] = [cost, { ...route, reach }];
    }
    drawn.push(chosen[number]);
  }
  return chosen;
}

// Routes that share a stretch of a gutter each get a lane of it. Returns each gutter that is used.
export function assignLanes(routes) {
  const used = new Map();
  for (const route of routes) {
    route.lanes = route.gutters.map(({ axis, at }, n) => {
      const key = `${axis} ${at}`;
      if (!used.has(key)) used.set(key, { axis, at, runs: [], count: 0 });
      const [low, high] = [n + 1, n + 2].map((corner) => route.path[corner][1 - axis]).sort((a, b) => a - b);
      // A route that goes out and back keeps close to its boxes.
      const hugs =
        route.gutters.length === 1 && route.sides[0] === route.sides[1] ? (route.sides[0] < 2 ? 1 : -1) : 0;
      const run = { low, high, hugs, gutter: used.get(key), lane: 0 };
      used.get(key).runs.push(run);
      return run;
    });
  }
  for (const gutter of used.values()) {
    gutter.runs.sort((a, b) => a.high - a.low - (b.high - b.low));
    gutter.runs.forEach((run, at) => {
      const beside = gutter.runs
        .slice(0, at)
        .filter((other) => other.low < run.high + 4 && run.low < other.high + 4);
      while (beside.some((other) => other.lane === run.lane)) run.lane++;
      gutter.count = Math.max(gutter.count, run.lane + 1);
    });
  }
  return [...used.values()];
}

function lanePosition({ gutter, lane }, grid) {
  const { axis, at, runs, count } = gutter;
  const [low, high] = grid.gutters[axis][at];
  const outer = at === 0 ? 1 : at === grid.gutters[axis].length - 1 ? -1 : 0;
  const hugs = outer || Math.trunc(sum(runs.map((run) => run.hugs)) / runs.length);
  const step = Math.min(LANE, (high - low) / (count + 1));
  const clearance = Math.min(CLEARANCE, (high - low - (count - 1) * step) * (outer ? 0.9 : 0.5));
  if (hugs) return (hugs > 0 ? high : low) - hugs * (clearance + lane * step);
  return (low + high) / 2 + (lane - (count - 1) / 2) * step;
}

// Moves the ports on one side of a box apart, each as little as it can be, and a straight arrow's least.
function spread(ports) {
  const { low, high } = ports[0];
  const step = Math.min(PORT, (high - low) / (ports.length + 0.5));
  ports.sort((a, b) =>
    Math.abs(a.position - b.position) > 0.01 ? a.position - b.position : a.order - b.order,
  );
  const groups = [];
  const startOf = (group) => {
    const wanted =
      sum(group.map(({ position, weight }, at) => (position - at * step) * weight)) /
      sum(group.map((port) => port.weight));
    return clamp(wanted, low + step * 0.6, high - step * (group.length - 0.4));
  };
  for (const port of ports) {
    let group = [port];
    while (groups.length && startOf(groups.at(-1)) + groups.at(-1).length * step > startOf(group)) {
      group = [...groups.pop(), ...group];
    }
    groups.push(group);
  }
  for (const group of groups) {
    const start = startOf(group);
    for (const [at, port] of group.entries()) port.position = start + at * step;
  }
}

export function pathsOf(arrows, routes, grid) {
  const boxes = arrows.map((arrow) => arrow.ends.map((at) => grid.boxes[at]));
  const ports = routes.map((route, n) => portsOf(route, boxes[n]));
  const sides = new Map();
  ports.forEach((pair, n) => {
    for (const [end, port] of pair.entries()) {
      const key = `${arrows[n].ends[end]} ${port.side}`;
      sides.set(key, [...(sides.get(key) ?? []), port]);
    }
  });
  const wereLevel = ports.map(([a, b], n) => isDirect(routes[n]) && Math.abs(a.position - b.position) < 0.01);
  for (const side of sides.values()) spread(side);
  // An arrow that was straight stays so, if its other end is free to follow.
  ports.forEach((pair, n) => {
    for (const [end, port] of pair.entries()) {
      const alone = sides.get(`${arrows[n].ends[end]} ${port.side}`).length === 1;
      if (wereLevel[n] && alone) port.position = clamp(pair[1 - end].position, port.low + 4, port.high - 4);
    }
  });
  return routes.map((route, n) => {
    const lanes = route.lanes.map((run) => lanePosition(run, grid));
    return smoothed(route, cornersOf(route, boxes[n], ports[n], lanes), 5);
  });
}
