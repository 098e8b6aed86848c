// A reply from the worker, on the page. Every value is checked for its type, and goes into a text node.

import { html, spelt, withCode } from "../../../report/assets/dom.js";
import { MOST_PRINTED, python, sandbox } from "./python.js";
import { SITE } from "./site.js";
import { isRecord, list, text } from "./values.js";

const WHERE = "checker (CPU model), in your browser";
const MOST_FINDINGS = 100;
const TALLEST_VIEWER = 6000;

const lineNumber = (value) => (Number.isInteger(value) && value > 0 ? value : 0);

// Those in `lines`, which is a first and a last, come first. `index` is a finding's place in the reply.
function findingsOf(reply, [first, last]) {
  const inside = ({ line }) => line >= first && line <= last;
  const rank = (found) => (inside(found) ? 0 : found.lines.some((row) => row.ours && inside(row)) ? 1 : 2);
  return list(reply.findings, MOST_FINDINGS)
    .filter(isRecord)
    .map((found, index) => ({
      index,
      kind: text(found.kind, 40),
      severity: found.severity === "warning" ? "warning" : "error",
      message: text(found.message),
      cause: text(found.cause),
      seen: text(found.seen),
      line: lineNumber(found.line),
      lines: list(found.lines, 20)
        .filter(isRecord)
        .map((row) => ({ line: lineNumber(row.line), text: text(row.text, 300), ours: row.ours === true })),
    }))
    .sort((a, b) => rank(a) - rank(b));
}

// For the editor. The first is the one to scroll to.
export function marksOf(reply, linesOnShow) {
  const found = findingsOf(reply, linesOnShow).flatMap(({ kind, severity, message, line, lines }) => [
    { line, severity, text: `${kind}: ${message}` },
    ...lines.filter((row) => row.ours && row.line !== line).map((row) => ({ line: row.line, severity })),
  ]);
  const stopped = {
    line: lineNumber(reply.stopped?.line),
    severity: "error",
    text: text(reply.stopped?.error).split("\n")[0],
  };
  return [...found, stopped].filter(({ line }) => line);
}

// `goTo` takes the reader to a line of the editor, if there is one.
function findingNode({ kind, severity, message, cause, seen, lines }, goTo) {
  const meaning = new URL(`chapters/findings.html#${encodeURIComponent(kind)}`, SITE);
  const number = ({ line, ours }) =>
    goTo && ours
      ? html(
          "button",
          { type: "button", class: "cb-line", "aria-label": `Go to line ${line}`, onclick: () => goTo(line) },
          String(line),
        )
      : html("span", { class: "cb-number" }, String(line));
  return html(
    "div",
    { class: `cb-finding cb-${severity}` },
    html(
      "div",
      {},
      html("b", {}, html("a", { href: meaning }, kind), severity === "warning" ? " (warning)" : ""),
      `: ${message}`,
    ),
    html("div", { class: "cb-code" }, ...lines.map((row) => html("div", {}, number(row), row.text))),
    html("div", {}, ...withCode(cause)),
    html("div", { class: "cb-note" }, seen),
  );
}

class TraceFrame {
  made = null;

  constructor() {
    this.node = html(
      "details",
      { class: "cb-trace", hidden: "", ontoggle: () => this.deliver() },
      html("summary", {}, "Trace viewer"),
    );
    new MutationObserver(() => this.send()).observe(document.documentElement, {
      attributeFilter: ["data-theme"],
    });
  }

  async show(coming, finding) {
    this.node.classList.add("cb-stale");
    this.pack = await coming;
    this.finding = finding;
    this.node.classList.remove("cb-stale");
    this.node.hidden = !this.pack;
    this.deliver();
  }

  async deliver() {
    if (!this.pack || !this.node.open) return;
    const { pack } = this;
    this.pack = "";
    await (this.made ??= this.make());
    this.send(pack);
  }

  async make() {
    const { port1, port2 } = new MessageChannel(),
      source = await (await python.files())["viewer.html"].text();
    const frame = sandbox(source, { title: "Trace viewer" }, "", [port2]);
    port1.onmessage = ({ data }) => (frame.style.height = `${Math.min(Number(data) + 2, TALLEST_VIEWER)}px`);
    this.port = port1;
    this.node.append(frame);
  }

  send(pack = "") {
    const { backgroundColor, fontFamily } = getComputedStyle(document.body);
    this.port?.postMessage({
      pack,
      finding: this.finding,
      theme: document.documentElement.dataset.theme,
      look: { backgroundColor, fontFamily },
    });
  }
}

export class Results {
  constructor(goTo) {
    this.goTo = goTo;
    this.output = html("div", {
      class: "cb-code cb-output",
      tabindex: 0,
      role: "group",
      "aria-label": "What the program printed",
    });
    this.flood = html("div", { class: "cb-note" });
    this.report = html("div");
    this.trace = new TraceFrame();
    this.label = html("span", { class: "cb-where" }, WHERE);
    this.note = html("div");
    // It belongs beside the verdict, since a clean run can still print a wrong answer.
    this.head = html("div", { class: "cb-head", hidden: "" }, this.label, this.output, this.flood, this.note);
    this.node = html("div", { class: "cb-results", hidden: "" }, this.head, this.report, this.trace.node);
  }

  dim(stale) {
    for (const part of [this.head, this.node]) part.classList.toggle("cb-stale", stale);
  }

  // The last report stays, dimmed, until the next, so that the page does not jump.
  begin() {
    this.printed = "";
    this.dim(true);
  }

  print(more) {
    if (this.printed.length > MOST_PRINTED) return;
    this.printed += more.slice(0, MOST_PRINTED + 1);
    this.drawing ??= setTimeout(() => this.drawOutput(), 100);
  }

  drawOutput() {
    clearTimeout(this.drawing);
    this.drawing = null;
    this.node.hidden = this.head.hidden = false;
    this.output.textContent = this.printed.slice(0, MOST_PRINTED);
    this.output.scrollTop = this.output.scrollHeight; // where a program sums up
    this.flood.textContent =
      this.printed.length > MOST_PRINTED
        ? `It printed too much to show. These are the first ${spelt(MOST_PRINTED)} characters.`
        : "";
  }

  end(reply, linesOnShow) {
    const findings = findingsOf(reply, linesOnShow);
    const error = text(reply.stopped?.error),
      note = text(reply.note),
      left = list(reply.findings).length - MOST_FINDINGS;
    this.drawOutput();
    this.note.replaceChildren(...(note ? [html("p", { class: "cb-outcome" }, ...withCode(note))] : []));
    this.report.replaceChildren(
      ...(error.includes("\n") ? [html("div", { class: "cb-code" }, error)] : []),
      ...findings.map((found) => findingNode(found, this.goTo)),
      ...list(reply.asides, MOST_FINDINGS).map((aside) =>
        html("p", { class: "cb-note cb-aside" }, text(aside)),
      ),
      ...(left > 0 ? [html("p", { class: "cb-note" }, `${spelt(left)} more findings are not shown.`)] : []),
    );
    this.trace.show(reply.trace, findings[0]?.index ?? 0);
    this.dim(false);
    this.node.hidden = this.head.hidden = !reply.findings && !note && !this.printed;
  }
}
