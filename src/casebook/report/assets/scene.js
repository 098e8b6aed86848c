// Shows a scene in a widget: its sentence, pictures, tables and legend.

import { html, svg, withCode } from "./dom.js";
import { drawParts, legendOf } from "./picture/picture.js";

const TOUCH = "(pointer: coarse), (max-width: 560px)"; // as in live.css

const tag = (swatch, text) =>
  html(
    "span",
    { class: "cb-tag" },
    html("img", { class: "cb-swatch cb-art dark-light", alt: "", src: swatch }),
    text,
  );

export function table(widget, { title, header, rows }) {
  const entry = (value) =>
    typeof value === "string" ? withCode(value) : [tag(widget.roles[value.role].swatch, value.text)];
  const row = (cell, values) => html("tr", {}, ...values.map((value) => html(cell, {}, ...entry(value))));
  const body = html(
    "table",
    { class: "cb-table" },
    row("th", header),
    ...rows.map((values) => row("td", values)),
  );
  return html("div", { class: "cb-scroll" }, html("div", { class: "cb-title" }, title), body);
}

const element = ({ tag, attributes, text, children }) =>
  svg(tag, attributes, ...(text ? [text] : children.map(element)));

function picture(widget, part) {
  const hit = (event) => {
    const box = node.getBoundingClientRect();
    const scale = part.attributes.width / box.width;
    const [x, y] = [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
    return part.hits.find((h) => x >= h.x && x < h.x + h.w && y >= h.y && y < h.y + h.h);
  };
  const attributes = {
    ...part.attributes,
    viewBox: `0 0 ${part.attributes.width} ${part.attributes.height}`,
    class: "cb-art",
    role: "img",
    "aria-label": widget.sentence.textContent,
    onpointermove: (event) => {
      widget.tip.textContent = hit(event)?.tip ?? "";
      node.style.cursor = hit(event)?.pick ? "pointer" : "";
    },
    // A finger does not hover, so a tap shows the tip too.
    onclick: (event) => {
      const found = hit(event);
      found?.pick?.();
      widget.tip.textContent = found?.tip ?? "";
    },
  };
  const node = element({ ...part, attributes });
  return node;
}

// `widget.drawers` has a function for each type of panel that it shows.
export function drawScene(widget, sentence, panels, words) {
  widget.sentence.replaceChildren(...withCode(sentence));
  const touch = matchMedia(TOUCH).matches;
  const sized = panels.map((panel) => ({ ...panel, touch: touch && Boolean(panel.pick) }));
  const parts = drawParts(sized, widget.width, widget.roles, widget.drawers);
  const legend = legendOf(panels, widget.roles, words).map(({ swatch, meaning }) => tag(swatch, meaning));
  widget.stage.replaceChildren(
    ...parts.map((part) => (part.type === "Table" ? table : picture)(widget, part)),
    html("div", { class: "cb-legend" }, ...legend),
  );
  showPicked(widget.stage);
}

// Cells that are large enough to tap scroll within the stage.
function showPicked(stage) {
  const picked = stage.querySelector(".cb-picked")?.getBoundingClientRect();
  const { top, bottom, height } = stage.getBoundingClientRect();
  if (picked && (picked.bottom < top || picked.top > bottom))
    stage.scrollTop += picked.top - top - height / 2;
}
