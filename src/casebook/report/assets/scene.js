// Draws a scene's panels as SVG. tests/book/test_layout.py holds it to layout.py and painter.py,
// which draw the static figures.

import { fill, html, svg, withCode } from "./dom.js";

export const CHARACTER = 6.2;
const LARGEST = 34;
const SMALLEST = 9.5;
const SMALLEST_LANE = 6;
const SMALLEST_TURNED = 7;
const SPAN_ROOM = 20;
const TICK_ROOM = 15;
export const LANES = 32;
const GAP = 12;
const LINK_ROOM = 30;
export const INK = "#1f2328";
export const MUTED = "#59636e";
const RULE = "#d5dae0";

const longest = (texts) => texts.reduce((most, text) => Math.max(most, text.length), 0);

// How many cells go on a line.
function cellsAcross(columns, room, needed, labelled) {
  const lanes = labelled ? 1 : Math.min(LANES, Math.floor(room / SMALLEST_LANE));
  const most = Math.max(1, lanes, Math.floor(room / needed));
  if (columns <= most) return columns;
  if (columns >= LANES) return 2 ** Math.floor(Math.log2(most));
  return Math.ceil(columns / Math.ceil(columns / most));
}

class Canvas {
  constructor(widget) {
    this.widget = widget;
    this.width = widget.width;
    this.y = 2;
    this.hits = [];
    this.node = svg("svg", { class: "cb-art", role: "img", "aria-label": widget.sentence.textContent });
    const hit = (event) => {
      const box = this.node.getBoundingClientRect();
      const x = event.clientX - box.left,
        y = event.clientY - box.top;
      return this.hits.find((h) => x >= h.x && x < h.x + h.w && y >= h.y && y < h.y + h.h);
    };
    this.node.addEventListener("pointermove", (event) => {
      const found = hit(event);
      widget.tip.textContent = found?.tip ?? "";
      this.node.style.cursor = found?.pick ? "pointer" : "";
    });
    this.node.addEventListener("click", (event) => hit(event)?.pick?.());
  }

  finish() {
    return fill(this.node, { width: this.width, height: Math.max(8, this.y - GAP + 4) }, []);
  }

  add(tag, attributes, ...children) {
    return this.node.appendChild(svg(tag, attributes, ...children));
  }

  text(x, y, text, anchor = "middle", style = {}) {
    const half = (text.length * CHARACTER) / 2;
    if (anchor === "middle") x = Math.min(Math.max(x, half), this.width - half);
    const usual = { x, y: y + 3.5, "text-anchor": anchor, "font-size": 10, fill: MUTED };
    if (text) this.add("text", { ...usual, ...style }, text);
  }

  title(title) {
    const wrap = new RegExp(`\\S.{0,${Math.floor(this.width / 6.6) - 1}}(?=\\s|$)|\\S+`, "g");
    for (const line of title.match(wrap) ?? []) {
      this.text(1, this.y + 8, line, "start", { "font-size": 12, fill: INK });
      this.y += 17;
    }
    this.y += title ? 3 : 0;
  }

  stroke(d, name, style = {}) {
    const { ink, dashes } = this.widget.roles[name];
    const usual = { d, fill: "none", stroke: ink, "stroke-width": 1.4, "stroke-dasharray": dashes.join(" ") };
    this.add("path", { ...usual, ...style });
  }

  boxes(name, boxes) {
    if (name === "blank") return;
    const { fill } = this.widget.roles[name];
    const stroke = ["idle", "slack", "unwritten"].includes(name) ? RULE : fill;
    const d = boxes.map(([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`).join("");
    this.add("path", { d, fill, stroke, "stroke-width": 0.7, "data-role": name, "data-count": boxes.length });
  }

  marks(name, places, size, colour) {
    const role = this.widget.roles[name];
    const stroke = colour ?? role.markColour;
    // In relative moves, so that one string serves for every place.
    let [u0, v0] = [0.5, 0.5];
    const shape = role.mark.replace(/([ML])([\d.]+) ([\d.]+)/g, (_, move, u, v) => {
      const step = `${move.toLowerCase()}${((u - u0) * size).toFixed(2)} ${((v - v0) * size).toFixed(2)}`;
      [u0, v0] = [u, v];
      return step;
    });
    const d = shape && places.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}${shape}`).join("");
    const style = { "stroke-width": Math.max(0.8, size / 7), "stroke-linecap": "round" };
    if (d) this.add("path", { d, stroke, fill: role.solid ? stroke : "none", ...style });
  }

  // Returns each index's cell, for links.
  cells(cells, linked) {
    const { roles, labels, rows } = cells,
      count = roles.length;
    const indices = cells.indices.length ? cells.indices : roles.map((_, at) => at);
    const left = rows.length ? longest(rows) * CHARACTER + 10 : 1,
      room = Math.max(this.width - left - 1, 1);
    const label = longest(labels),
      needed = label ? label * CHARACTER + 7 : SMALLEST;
    const columns = Math.max(1, Math.min(cells.columns, count));
    const across = linked ? columns : cellsAcross(columns, room, needed, label > 0);
    const w = Math.min(Math.max(LARGEST, needed + 8), room / across);
    const turned = linked && label > 0 && w < needed;
    const h = turned ? needed + 9 : label ? 26 : Math.min(Math.max(w, 13), cells.tallest ?? 26);
    const digits = Math.min(6, longest(indices.map((index) => String(index ?? 0))));
    const every = 2 ** Math.max(0, Math.ceil(Math.log2((digits * CHARACTER + 22) / w)));
    const placed = [],
      labelled = new Set();
    const addLine = (row, column) => {
      const line = indices.slice(row + column, row + Math.min(column + across, columns));
      this.spans(cells.spans, line, left, w, labelled);
      line.forEach((index, at) => (placed[row + column + at] = { x: left + at * w, y: this.y, w, h, index }));
      this.y += h;
      return line;
    };
    const addTicks = (numbers) => {
      numbers.forEach((number, at) => this.text(left + (at + 0.5) * w, this.y + 7, String(number ?? "")));
      this.y += TICK_ROOM;
    };
    if (rows.length) {
      for (let column = 0; column < columns; column += across) {
        if (column) this.text(1, this.y + 10, "continued", "start");
        this.y += column ? SPAN_ROOM : 0;
        rows.forEach((name, row) => {
          addLine(row * columns, column);
          this.text(1, this.y - h / 2, name, "start");
        });
        const length = Math.min(across, columns - column);
        if (cells.ticks)
          addTicks(
            Array.from({ length }, (_, at) =>
              at % every ? null : (cells.heads?.[column + at] ?? column + at),
            ),
          );
      }
    } else {
      for (let row = 0; row < count; row += columns) {
        for (let column = 0; column < Math.min(columns, count - row); column += across) {
          const ticked = (index, at) =>
            index % every === 0 || indices[row + column + at - 1] === null ? index : null;
          const line = addLine(row, column);
          if (cells.ticks || across < columns) addTicks(line.map(ticked));
        }
      }
    }
    this.paintCells(cells, placed, w, h, turned);
    return new Map(placed.map((cell) => [cell.index, cell]));
  }

  spans(spans, line, left, w, labelled) {
    const over = spans
      .map((span) => [
        span,
        line.flatMap((i, at) => (i !== null && i >= span.start && i < span.stop ? [at] : [])),
      ])
      .filter(([, inside]) => inside.length);
    this.y += over.length ? SPAN_ROOM : 0;
    for (const [span, inside] of over) {
      const from = left + inside[0] * w + 1,
        to = left + (inside.at(-1) + 1) * w - 1;
      this.add("path", {
        d: `M${from} ${this.y - 2}v-3H${to}v3`,
        fill: "none",
        stroke: MUTED,
        "stroke-width": 0.8,
      });
      const fits = span.label.length * CHARACTER <= to - from + 14;
      if (fits || !labelled.has(span)) this.text((from + to) / 2, this.y - 12, span.label);
      labelled.add(span);
    }
  }

  label({ x, y, w, h, label }, fill, turned) {
    [x, y] = [x + w / 2, y + h / 2];
    if (!turned) return this.text(x, y + 2.5, label, "middle", { fill });
    const style = {
      "text-anchor": "middle",
      "dominant-baseline": "central",
      "font-size": Math.min(10, w),
      fill,
    };
    if (w >= SMALLEST_TURNED)
      this.add("text", { x, y: y + 4, transform: `rotate(-90 ${x} ${y + 4})`, ...style }, label);
  }

  paintCells({ roles, labels, tips, pick, picked }, placed, w, h, turned) {
    const edge = Math.min(1, w / 8);
    for (const name of new Set(roles)) {
      const own = placed
        .map((cell, at) => ({ ...cell, label: labels[at] }))
        .filter((_, at) => roles[at] === name);
      this.boxes(
        name,
        own.map(({ x, y }) => [x + edge, y + 1, w - 2 * edge, h - 2]),
      );
      this.marks(
        name,
        own.filter((c) => c.label).map(({ x, y }) => [x + Math.min(5.5, w / 2), y + 5.5]),
        5,
      );
      this.marks(
        name,
        own.filter((c) => !c.label).map(({ x, y }) => [x + w / 2, y + h / 2]),
        Math.min(w, h) * 0.42,
      );
      for (const cell of own) if (cell.label) this.label(cell, this.widget.roles[name].text, turned);
    }
    placed.forEach((cell, at) => {
      if (cell.index === null) return;
      this.hits.push({ ...cell, tip: tips[at], pick: pick && (() => pick(cell.index)) });
      if (cell.index === picked) {
        this.add("rect", {
          x: cell.x,
          y: cell.y,
          width: w,
          height: h,
          fill: "none",
          stroke: INK,
          "stroke-width": 2,
        });
      }
    });
  }

  links({ pairs }, above, below) {
    for (const name of new Set(pairs.map((pair) => pair[2]))) {
      const curves = pairs
        .filter(([a, b, role]) => role === name && above.has(a) && below.has(b))
        .map(([a, b]) => {
          const from = above.get(a),
            to = below.get(b);
          const x0 = from.x + from.w / 2,
            y0 = from.y + from.h - 1,
            x1 = to.x + to.w / 2,
            y1 = to.y + 1;
          return `M${x0} ${y0}C${x0} ${(y0 + y1) / 2} ${x1} ${(y0 + y1) / 2} ${x1} ${y1}`;
        });
      this.stroke(curves.join(""), name, { "stroke-width": 1, opacity: pairs.length <= 64 ? 0.75 : 0.25 });
    }
  }

  bars({ bars, maximum }) {
    const wanted = longest(bars.map((bar) => bar.label)) * CHARACTER + 10,
      stacked = wanted > this.width * 0.4;
    const left = stacked ? 1 : wanted,
      right = longest(bars.map((bar) => bar.text)) * CHARACTER + 10;
    const largest = Math.max(maximum, ...bars.map((bar) => bar.value)) || 1;
    for (const bar of bars) {
      this.text(1, this.y + 9, bar.label, "start", { fill: INK });
      this.y += stacked ? 17 : 0;
      const length = Math.max(1, ((this.width - left - right) * bar.value) / largest);
      this.boxes(bar.role, [[left, this.y + 1, length, 17]]);
      if (length > 14) this.marks(bar.role, [[left + 8, this.y + 9.5]], 8);
      this.text(left + length + 5, this.y + 9, bar.text, "start");
      this.y += 22;
    }
  }
}

const tag = (role, text) =>
  html(
    "span",
    { class: "cb-tag" },
    html("img", { class: "cb-swatch cb-art dark-light", alt: "", src: role.swatch }),
    text,
  );

export function table(widget, { title, header, rows }) {
  const entry = (value) =>
    typeof value === "string" ? withCode(value) : [tag(widget.roles[value.role], value.text)];
  const row = (cell, values) => html("tr", {}, ...values.map((value) => html(cell, {}, ...entry(value))));
  const body = html(
    "table",
    { class: "cb-table" },
    row("th", header),
    ...rows.map((values) => row("td", values)),
  );
  return html("div", { class: "cb-scroll" }, html("div", { class: "cb-title" }, title), body);
}

export function drawScene(widget, sentence, panels, words) {
  widget.sentence.replaceChildren(...withCode(sentence));
  const parts = [],
    placed = [],
    used = new Set();
  let canvas = null;
  panels.forEach((panel, at) => {
    if (panel.type === "Table") {
      canvas = null;
      return parts.push(table(widget, panel));
    }
    if (!canvas) parts.push((canvas = new Canvas(widget)));
    if (panel.type === "Links") return (canvas.y += LINK_ROOM - GAP);
    const links = panels[at - 1]?.type === "Links" && panels[at - 1];
    if (!links) canvas.title(panel.title);
    if (panel.type === "Cells") {
      placed[at] = canvas.cells(panel, Boolean(links) || panels[at + 1]?.type === "Links");
      panel.roles.forEach((name) => used.add(name));
    } else if (panel.type === "Bars") canvas.bars(panel);
    else widget.drawPlot(canvas, panel);
    if (links) {
      canvas.links(links, placed[at - 2], placed[at]);
      canvas.title(panel.title);
    }
    canvas.y += GAP;
  });
  const entries = Object.values(widget.roles)
    .map((role) => [role, words[role.name] ?? role.meaning])
    .filter(([role, meaning]) => used.has(role.name) && meaning);
  widget.stage.replaceChildren(
    ...parts.map((part) => (part instanceof Canvas ? part.finish() : part)),
    html("div", { class: "cb-legend" }, ...entries.map((entry) => tag(...entry))),
  );
}
