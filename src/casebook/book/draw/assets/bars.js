// A Bars panel.

import { INK, SMALL } from "../../../report/assets/picture/canvas.js";
import { widest } from "../../../report/assets/picture/text.js";

export function drawBars(canvas, { bars, maximum }) {
  const room = (field) =>
    widest(
      bars.map((bar) => bar[field]),
      SMALL,
    ) + 10;
  // Long labels go above their bars, and long texts below.
  const above = room("label") > canvas.width * 0.4;
  const left = above ? 1 : room("label");
  const below = left + room("text") > canvas.width * 0.8;
  const longest = canvas.width - left - (below ? 1 : room("text"));
  const largest = Math.max(maximum, ...bars.map((bar) => bar.value)) || 1;
  for (const { label, value, role, text } of bars) {
    if (above) canvas.paragraph(label, SMALL, INK);
    else canvas.text(1, canvas.y + 9, label, { anchor: "start", fill: INK });
    const length = Math.max(1, (longest * value) / largest);
    canvas.boxes(role, [[left, canvas.y + 1, length, 17]]);
    if (length > 14) canvas.marks(role, [[left + 8, canvas.y + 9.5]], 8);
    if (!below) canvas.text(left + length + 5, canvas.y + 9, text, { anchor: "start" });
    canvas.y += below ? 20 : 0;
    if (below) canvas.paragraph(text);
    canvas.y += below ? 8 : above ? 24 : 22;
  }
}
