// Points are [x, y], rectangles are [left, top, right, bottom], and a path is a list of points.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const upTo = (length) => Array.from({ length }, (_, at) => at);
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const between = (a, b, part) => [a[0] + (b[0] - a[0]) * part, a[1] + (b[1] - a[1]) * part];

export const around = (point, width, height) => [
  point[0] - width / 2,
  point[1] - height / 2,
  point[0] + width / 2,
  point[1] + height / 2,
];
export const middle = (r) => [(r[0] + r[2]) / 2, (r[1] + r[3]) / 2];
export const grown = (r, by) => [r[0] - by, r[1] - by, r[2] + by, r[3] + by];
export const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
export const within = (a, b) => a[0] >= b[0] && a[1] >= b[1] && a[2] <= b[2] && a[3] <= b[3];

export function bounds(path) {
  const [xs, ys] = [path.map((point) => point[0]), path.map((point) => point[1])];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export const lengthOf = (path) => sum(path.slice(1).map((point, at) => distance(path[at], point)));

// The part of a path up to `length` along it.
export function cut(path, length) {
  for (let at = 1; at < path.length; at++) {
    const step = distance(path[at - 1], path[at]);
    if (length < step)
      return [...path.slice(0, at), between(path[at - 1], path[at], Math.max(0, length) / step)];
    length -= step;
  }
  return path;
}

// How much of a path lies in a rectangle.
export function lengthIn(path, rectangle) {
  let length = 0;
  for (let at = 1; at < path.length; at++) {
    const a = path[at - 1];
    const b = path[at];
    let enters = 0;
    let leaves = 1;
    for (let axis = 0; axis < 2 && enters < leaves; axis++) {
      const step = b[axis] - a[axis] || 1e-9;
      const one = (rectangle[axis] - a[axis]) / step;
      const other = (rectangle[axis + 2] - a[axis]) / step;
      enters = Math.max(enters, Math.min(one, other));
      leaves = Math.min(leaves, Math.max(one, other));
    }
    if (enters < leaves) length += (leaves - enters) * distance(a, b);
  }
  return length;
}

const leftOf = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);

export function crosses(one, other) {
  for (let i = 1; i < one.length; i++) {
    for (let j = 1; j < other.length; j++) {
      const apart = leftOf(one[i - 1], one[i], other[j - 1]) !== leftOf(one[i - 1], one[i], other[j]);
      if (apart && leftOf(other[j - 1], other[j], one[i - 1]) !== leftOf(other[j - 1], other[j], one[i]))
        return true;
    }
  }
  return false;
}

// A Bézier curve of any degree, as a path. Its points are closest at its ends, where it bends most.
export function bezier(controls, steps) {
  const at = (points, part) =>
    points.length === 1
      ? points[0]
      : at(
          points.slice(1).map((point, i) => between(points[i], point, part)),
          part,
        );
  return upTo(steps + 1).map((step) => at(controls, (1 - Math.cos((Math.PI * step) / steps)) / 2));
}

export function rounded(path, radius, steps) {
  const corners = path.filter((point, at) => !at || distance(point, path[at - 1]) > 0.01);
  return corners.flatMap((corner, at) => {
    if (!at || at === corners.length - 1) return [corner];
    const neighbours = [corners[at - 1], corners[at + 1]];
    const reach = Math.min(radius, ...neighbours.map((point) => distance(corner, point) / 2));
    const [from, to] = neighbours.map((point) => between(corner, point, reach / distance(corner, point)));
    return bezier([from, corner, to], steps);
  });
}

export const pathData = (path) => `M${path.map((point) => point.join(" ")).join("L")}`;
