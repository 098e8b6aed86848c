// What a lab's boxes hold, as Python, and the lab's notebook with the reader's answers in it.

import { SITE } from "./site.js";

// The result can stand as an argument. `first` is the box's first value, if it has one.
export function asPython(typed, first = "") {
  const bare = typed.trim();
  // Where text is wanted, its quotes may be left out.
  if (first.startsWith('"') && /^[a-z][\w -]*$/i.test(bare)) return `"${bare}"`;
  // A number may be typed as the book prints it: 3,840, NaN or inf.
  if (/^-?\d{1,3}(,\d{3})+(\.\d+)?$/.test(bare)) return bare.replaceAll(",", "");
  if (bare.includes("#")) return `(${bare}\n)`;
  if (bare.includes(",") && !/^(\[[^[\]]*\]|\([^()]*\))$/.test(bare)) return `(${bare})`;
  return bare.replace(/^(-?)(nan|inf)(?:inity)?$/i, (_, sign, name) => `${sign}math.${name.toLowerCase()}`);
}

// A box may use these two modules, which the notebook does not import.
const withImports = (code) =>
  (/\bmath\./.test(code) ? "import math\n" : "") + (/\bnp\./.test(code) ? "import numpy as np\n" : "") + code;

const linked = (prose) =>
  prose.replace(/\]\(\.\.\/(chapters\/\w+)\.\w+\)/g, (_, page) => `](${SITE}${page}.html)`);

// `fix` is a program. Each of the others has Python for each of its boxes, or "" for an empty one.
export function filledIn(blank, { reproduce, predict, fix, expose }) {
  const inputs = Object.entries(expose).map(([name, value]) => `${name}=${value || "None"}`);
  const chosen = (line, name) => (reproduce[name] ? `${name} = ${reproduce[name]}` : line);
  return withAnswers(blank, {
    parameters: (code) => withImports(code.replace(/^(\w+) = .*?(?= {2}# |$)/gm, chosen)),
    predict: () => withImports(`lab.predict(${predict.answer || "None"})`),
    fix: () => `%%casebook\n${fix}`,
    expose: () => withImports(`lab.expose(${inputs.join(", ")})`),
  });
}

// `filled` has a function for each tag, from that cell's code to what should stand in its place.
export function withAnswers(blank, filled) {
  const notebook = JSON.parse(blank);
  for (const cell of notebook.cells) {
    const rewrite = cell.cell_type === "markdown" ? linked : filled[cell.metadata.tags?.[0]];
    if (rewrite) cell.source = rewrite(cell.source.join("")).split(/(?<=\n)/);
  }
  return `${JSON.stringify(notebook, null, 1)}\n`;
}
