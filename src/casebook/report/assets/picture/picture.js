// From panels and a width to SVG, as plain data. Nothing in this folder needs a browser, so the
// book's build draws its still figures with the same code; see book/draw/renderer.py.

import { Canvas, SMALL } from "./canvas.js";
import { FONT } from "./text.js";

const GAP = 12;
const LINK_ROOM = 46;
// A Diagram's boxes may be threads or steps, of which "holds data" or "untouched" would be false.
const PLAIN_IN_DIAGRAMS = ["idle", "data", "focus", "barrier", "slack", "a", "b", "c"];

// `drawers` has a function for each type of panel. A Table is left as it is, between two pictures.
export function drawParts(panels, width, roles, drawers) {
  const parts = [];
  const placed = [];
  const isLinks = (at) => panels[at]?.type === "Links";
  panels.forEach((panel, at) => {
    if (panel.type === "Table") {
      parts.push(panel);
      return;
    }
    if (!(parts.at(-1) instanceof Canvas)) parts.push(new Canvas(width, roles));
    const canvas = parts.at(-1);
    if (isLinks(at)) {
      canvas.y += LINK_ROOM - GAP;
      return;
    }
    // Under links, a title goes below its cells, out of the arrows' way.
    if (!isLinks(at - 1)) canvas.title(panel.title);
    placed[at] = drawers[panel.type](canvas, panel, isLinks(at - 1) || isLinks(at + 1));
    if (isLinks(at - 1)) {
      drawers.Links(canvas, panels[at - 1], placed[at - 2], placed[at]);
      canvas.title(panel.title);
    }
    canvas.y += GAP;
  });
  return parts.map((part) => (part instanceof Canvas ? finished(part) : part));
}

function finished({ width, y, elements, hits }) {
  const height = Math.ceil(Math.max(8, y - GAP + 4));
  const type = { "font-family": FONT, "font-size": SMALL, "text-anchor": "middle" };
  const attributes = { width, height, ...type, "text-rendering": "geometricPrecision" };
  return { type: "Picture", tag: "svg", attributes, text: "", children: elements, hits };
}

// What to explain: each entry has a swatch and a meaning. `words` replace a role's own.
export function legendOf(panels, roles, words) {
  const all = (type, field) => panels.flatMap((panel) => (panel.type === type ? panel[field] : []));
  const cells = new Set(all("Cells", "roles"));
  const boxes = new Set(all("Diagram", "boxes").map((box) => box.role));
  const bars = new Set(all("Bars", "bars").map((bar) => bar.role));
  const arrows = new Set(all("Diagram", "arrows").map((arrow) => arrow.role));
  const entries = Object.values(roles).map(({ name, meaning, swatch, arrowSwatch }) => {
    const usual = cells.has(name) || (boxes.has(name) && !PLAIN_IN_DIAGRAMS.includes(name));
    if (usual) return { swatch, meaning: words[name] ?? meaning };
    if (boxes.has(name) || bars.has(name)) return { swatch, meaning: words[name] };
    return { swatch: arrowSwatch, meaning: arrows.has(name) && words[name] };
  });
  return entries.filter((entry) => entry.meaning);
}
