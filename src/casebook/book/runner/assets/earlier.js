// The list of a draft's texts that were set aside, each of which can be brought back.

import { button, html, spelt } from "../../../report/assets/dom.js";
import { text } from "./values.js";

const WHEN = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});

export class EarlierVersions {
  // `restore` puts a text in the editor.
  constructor(restore) {
    this.restore = restore;
    this.summary = html("summary");
    this.rows = html("div");
    this.node = html("details", { class: "cb-earlier", hidden: "" }, this.summary, this.rows);
  }

  show(draft) {
    const { earlier } = draft;
    const names = earlier.map(({ saved }) => saved.name).join();
    if (names === this.names) return;
    this.names = names;
    this.node.hidden = !earlier.length;
    this.summary.textContent = `Earlier versions (${earlier.length})`;
    this.rows.replaceChildren(...earlier.map((version) => this.row(draft, version)));
  }

  row(draft, version) {
    const { source, why, when } = version;
    const lines = source.trimEnd().split("\n").length;
    const facts = [
      text(why, 200),
      WHEN.format(Number(when) || 0),
      lines === 1 ? "1 line" : `${spelt(lines)} lines`,
    ];
    const discard = () => confirm("Delete this version for good?") && draft.discard(version);
    return html(
      "div",
      { class: "cb-bar" },
      html("span", { class: "cb-note" }, facts.join(" · ")),
      html(
        "span",
        { class: "cb-tools" },
        button("Restore", () => this.restore(source)),
        button("Delete", discard),
      ),
    );
  }
}
