// The function that draws each type of panel in scene.py.

import { drawCells } from "../../../report/assets/picture/cells.js";
import { drawBars } from "./bars.js";
import { drawDiagram } from "./diagram/diagram.js";
import { drawLinks } from "./links.js";
import { drawPlot } from "./plot.js";

export const DRAWERS = {
  Bars: drawBars,
  Cells: drawCells,
  Diagram: drawDiagram,
  Links: drawLinks,
  Plot: drawPlot,
};
