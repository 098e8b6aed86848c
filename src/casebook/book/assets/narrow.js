// Fits tables and commands to a narrow screen. casebook.css holds the styles that it switches on.

const MOST_LINES = 5.5;

function isCramped(cell) {
  const text = document.createRange();
  text.selectNodeContents(cell);
  return text.getBoundingClientRect().height > MOST_LINES * parseFloat(getComputedStyle(cell).lineHeight);
}

// A table that would hide a column, or squeeze one, shows each row as a block of labelled entries.
function fit(table) {
  const [header, ...rows] = table.rows,
    cells = rows.flatMap((row) => [...row.cells]);
  for (const cell of cells) {
    cell.dataset.label = header.cells[cell.cellIndex]?.textContent.trim() ?? "";
    cell.classList.toggle("casebook-empty", !cell.textContent.trim());
    // Half a row is too narrow for a sentence, and would break a name such as cudaErrorInvalidDevice.
    cell.classList.toggle("casebook-long", cell.textContent.length > 30 || /\w{16}/.test(cell.textContent));
  }
  table.classList.remove("casebook-stacked");
  const frame = table.parentElement;
  const squeezed = matchMedia("(max-width: 560px)").matches && cells.some(isCramped);
  table.classList.toggle("casebook-stacked", squeezed || frame.scrollWidth > frame.clientWidth + 1);
}

// A browser would break a line at any hyphen, even inside --a-flag.
function keepWordsWhole(code) {
  const walker = document.createTreeWalker(code, NodeFilter.SHOW_TEXT),
    texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  const whole = (word) =>
    Object.assign(document.createElement("span"), { className: "casebook-word", textContent: word });
  for (const text of texts) {
    text.replaceWith(...text.data.split(/(\S*-\S+)/).map((part, at) => (at % 2 ? whole(part) : part)));
  }
}

// So that the rest of a wrapped command is indented, and not taken for the next command.
function separateLines(block) {
  block.innerHTML = block.innerHTML
    .trimEnd()
    .split("\n")
    .map((line) => `<span class="casebook-line">${line}\n</span>`)
    .join("");
}

addEventListener("load", () => {
  const article = document.getElementById("main-content");
  const fitAll = (part) => part.querySelectorAll("table").forEach(fit);
  article.querySelectorAll(".highlight-sh pre").forEach(separateLines);
  article
    .querySelectorAll("code, .cb-code:not(.cb-command), div:is(.highlight-sh, .highlight-text) pre")
    .forEach(keepWordsWhole);
  fitAll(article);
  addEventListener("resize", () => fitAll(article));
  article.addEventListener("toggle", (event) => fitAll(event.target), true);
  for (const explorer of article.querySelectorAll("[data-pack]")) {
    new MutationObserver(() => fitAll(explorer)).observe(explorer, { childList: true, subtree: true });
  }
});
