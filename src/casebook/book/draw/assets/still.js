// What renderer.py calls, with JSON and for JSON.

import { drawParts, legendOf } from "../../../report/assets/picture/picture.js";
import { DRAWERS } from "./drawers.js";

const byName = (roles) => Object.fromEntries(roles.map((role) => [role.name, role]));

Object.assign(globalThis, {
  picture: (panels, width, roles) => ({ ...drawParts(panels, width, byName(roles), DRAWERS)[0], hits: [] }),
  legend: (panels, words, roles) => legendOf(panels, byName(roles), words),
});
