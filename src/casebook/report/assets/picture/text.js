// Measures and wraps text with no browser's help, so that a picture is the same wherever it is drawn.

export const FONT = "Arial, Helvetica, Liberation Sans, sans-serif";

// The widths of ASCII from the space onwards, which those fonts share, in thousandths of their size.
// biome-ignore format: a table
const WIDTHS = [
  278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278,
  556, 556, 556, 556, 556, 556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556,
  1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833, 722, 778,
  667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556,
  333, 556, 556, 500, 556, 556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556,
  556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334, 260, 334, 584,
];
const OTHERS = [
  { letters: "…—←→↔⇒", width: 1000 },
  { letters: "·‘’“”⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉\u00a0", width: 333 },
];
const USUAL = 600;

// A picture has one font, so the backticks that mark `code` are dropped.
export const plain = (text) => text.replace(/`([^`]+)`/g, "$1");

export function measure(text, size) {
  let sum = 0;
  for (const letter of plain(text)) {
    sum +=
      WIDTHS[letter.codePointAt(0) - 32] ?? OTHERS.find((o) => o.letters.includes(letter))?.width ?? USUAL;
  }
  return (sum * size) / 1000;
}

export const widest = (texts, size) => Math.max(0, ...[...new Set(texts)].map((text) => measure(text, size)));

// The room that a text needs if no word is to break, and if no line is to.
export const widestWord = (text, size) => widest(plain(text).split(/[ \n]/), size);
export const widestLine = (text, size) => widest(text.split("\n"), size);

// A word that is too long breaks at its punctuation, and failing that anywhere.
function pieces(word, room, size) {
  const fits = (text) => measure(text, size) <= room;
  if (fits(word)) return [word];
  return word.split(/(?<=[_,/-])|(?=[[(])/).flatMap((part) => (fits(part) ? [part] : [...part]));
}

// A short number stays with the word before it, as in "slot 8", if there is room for both.
const wordsOf = (text, room, size) =>
  (text.match(/[^ ]*[a-z] \d{1,3}[,.:]?(?= |$)|[^ ]+/g) ?? []).flatMap((word) =>
    measure(word, size) <= room ? [word] : word.split(" "),
  );

export function wrap(text, width, size) {
  const room = width + 0.01;
  const lines = [];
  for (const paragraph of plain(text).split("\n")) {
    let line = "";
    for (const word of wordsOf(paragraph, room, size)) {
      pieces(word, room, size).forEach((piece, at) => {
        const longer = line && !at ? `${line} ${piece}` : line + piece;
        const full = line && measure(longer, size) > room;
        if (full) lines.push(line);
        line = full ? piece : longer;
      });
    }
    if (line) lines.push(line);
  }
  return lines;
}

// As `wrap`, with lines that end at punctuation, or else are of about one length.
export function wrapEvenly(text, width, size) {
  let lines = wrap(text, width, size);
  const clauses = plain(text).split(/(?<=[:,.]) |\n/);
  const widths = clauses.map((clause) => measure(clause, size));
  const fit = Math.max(...widths) <= Math.min(width, 3 * Math.min(...widths));
  if (fit && clauses.length === lines.length) return clauses;
  const least = widestWord(text, size);
  while (lines.length > 1 && widest(lines, size) - 1 >= least) {
    const narrower = wrap(text, widest(lines, size) - 1, size);
    if (narrower.length > lines.length) break;
    lines = narrower;
  }
  return lines;
}
