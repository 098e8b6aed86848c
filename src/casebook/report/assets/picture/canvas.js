// A picture in the making: a list of SVG elements as plain data. Panels are added from the top down.

import { measure, plain, wrapEvenly } from "./text.js";

export const INK = "#1f2328";
export const MUTED = "#59636e";
export const RULE = "#d5dae0";
export const PAPER = "#fff";
export const SMALL = 11; // the size of a label's type
const LARGE = 13;

const shortened = (value) =>
  typeof value === "number"
    ? String(Math.round(value * 100) / 100)
    : value.replace(/-?\d+\.\d{3,}(e-\d+)?/g, (number) => String(Math.round(number * 100) / 100));

export class Canvas {
  constructor(width, roles) {
    this.width = width;
    this.roles = roles;
    this.y = 2;
    this.elements = [];
    this.hits = []; // the cells that answer a pointer
  }

  add(tag, attributes, text = "", children = []) {
    const given = Object.entries(attributes).filter(([, value]) => value !== "");
    const short = given.map(([name, value]) => [name, name === "transform" ? value : shortened(value)]);
    this.elements.push({ tag, attributes: Object.fromEntries(short), text, children });
  }

  // One line, whose middle is at the height `y`.
  text(x, y, text, { anchor = "middle", size = SMALL, fill = MUTED, turned = false } = {}) {
    if (!text) return;
    const length = measure(text, size);
    if (anchor === "middle" && !turned) x = Math.min(Math.max(x, length / 2), this.width - length / 2);
    const attributes = {
      x,
      y: y + size * 0.35,
      fill,
      "text-anchor": anchor === "middle" ? "" : anchor,
      "font-size": size === SMALL ? "" : size,
      // This holds another font to the room that was measured.
      textLength: text.length > 4 ? length : "",
      lengthAdjust: text.length > 4 ? "spacingAndGlyphs" : "",
      transform: turned ? `rotate(-90 ${shortened(x)} ${shortened(y)})` : "",
    };
    this.add("text", attributes, plain(text));
  }

  // Lines about a middle.
  lines(x, y, lines, style) {
    lines.forEach((line, at) => {
      this.text(x, y + (at - (lines.length - 1) / 2) * leading(style.size), line, style);
    });
  }

  paragraph(text, size = SMALL, fill = MUTED) {
    for (const line of wrapEvenly(text, this.width - 2, size)) {
      this.text(1, this.y + leading(size) / 2, line, { anchor: "start", size, fill });
      this.y += leading(size);
    }
  }

  title(title) {
    this.paragraph(title, LARGE, INK);
    this.y += title ? 4 : 0;
  }

  stroke(d, name, style = {}) {
    const { ink, dashes } = this.roles[name];
    const usual = { d, fill: "none", stroke: ink, "stroke-width": 1.4, "stroke-dasharray": dashes.join(" ") };
    this.add("path", { ...usual, ...style });
  }

  // Each is [the point that it comes from, its tip].
  arrowheads(name, arrows, length) {
    const { ink, head } = this.roles[name];
    const heads = arrows.map(([[x0, y0], [x, y]]) => {
      const scale = length / (Math.hypot(x - x0, y - y0) || 1);
      const [u, v] = [(x - x0) * scale, (y - y0) * scale];
      const [left, right] = [`${-u - v * 0.42} ${-v + u * 0.42}`, `${-u + v * 0.42} ${-v - u * 0.42}`];
      if (head === "open") return `M${x} ${y}l${-u} ${-v}M${x} ${y}l${left}M${x} ${y}l${right}`;
      return `M${x} ${y}l${left}l${v * 0.84} ${-u * 0.84}z`;
    });
    const outline = {
      stroke: ink,
      "stroke-width": 1.3,
      "stroke-linejoin": "round",
      "stroke-linecap": "round",
    };
    const style = head === "solid" ? { fill: ink } : { fill: head === "open" ? "none" : PAPER, ...outline };
    this.add("path", { d: heads.join(""), ...style });
  }

  boxes(name, boxes) {
    if (name === "blank") return;
    const { fill } = this.roles[name];
    const stroke = ["idle", "slack", "unwritten"].includes(name) ? RULE : fill;
    const d = boxes.map(([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`).join("");
    this.add("path", { d, fill, stroke, "stroke-width": 0.7, "data-role": name, "data-count": boxes.length });
  }

  // A role's mark at each place.
  marks(name, places, size, colour = this.roles[name].markColour) {
    const { mark, solid } = this.roles[name];
    if (!mark || !places.length) return;
    this.add("path", {
      d: places.map(([x, y]) => `M${x / size} ${y / size}${mark}`).join(""),
      transform: `scale(${size.toFixed(5)})`,
      stroke: colour,
      fill: solid ? colour : "none",
      "stroke-width": Math.max(0.8 / size, 1 / 7),
      "stroke-linecap": "round",
      "stroke-linejoin": "round",
    });
  }
}

// From one line of type to the next.
export const leading = (size) => Math.ceil(size * 1.2);
