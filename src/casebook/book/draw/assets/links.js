// A Links panel: arrows from the cells above it to the cells below.

const CROWD = 64; // more arrows than this are drawn faintly

export function drawLinks(canvas, { pairs }, above, below) {
  const shown = pairs.filter(([a, b]) => above.has(a) && below.has(b));
  for (const name of new Set(shown.map((pair) => pair[2]))) {
    const ends = shown.filter((pair) => pair[2] === name).map(([a, b]) => [above.get(a), below.get(b)]);
    const head = Math.min(6, Math.max(3, ends[0][1].w * 0.6));
    const curves = ends.map(([from, to]) => {
      const [x0, y0, x1, y1] = [from.x + from.w / 2, from.y + from.h - 1, to.x + to.w / 2, to.y + 1 - head];
      return `M${x0} ${y0}C${x0} ${(y0 + y1) / 2} ${x1} ${(y0 + y1) / 2} ${x1} ${y1}`;
    });
    canvas.stroke(curves.join(""), name, { "stroke-width": 1, opacity: pairs.length <= CROWD ? 0.75 : 0.25 });
    const targets = [...new Set(ends.map(([, to]) => to))];
    const heads = targets.map(({ x, y, w }) => [y, y + 1].map((height) => [x + w / 2, height]));
    canvas.arrowheads(name, heads, head);
  }
}
