// The editor of pinned/editor.js, or a plain box where the site lacks it or it fails to load.

import { button, html } from "../../../report/assets/dom.js";
import { download, kept, manifest } from "./site.js";

class PlainEditor {
  constructor(parent, { label, onchange }) {
    this.onchange = onchange;
    this.box = html("textarea", {
      "aria-label": label,
      wrap: "off",
      spellcheck: false,
      autocapitalize: "off",
      oninput: onchange,
    });
    parent.append(this.box);
  }

  get text() {
    return this.box.value;
  }

  open(source) {
    this.box.value = source;
  }

  replace(source) {
    this.open(source);
    this.onchange();
  }

  mark() {}

  reveal(line) {
    const start = this.text
      .split("\n")
      .slice(0, line - 1)
      .reduce((sum, each) => sum + each.length + 1, 0);
    this.box.setSelectionRange(start, start);
    this.box.scrollTop = (line - 8) * parseFloat(getComputedStyle(this.box).lineHeight);
  }

  focus() {
    this.box.focus();
  }
}

// Through a blob, since a browser never tries again to import an address that failed.
const bestEditor = kept(async () => {
  const { editor } = await manifest();
  if (!editor) return PlainEditor;
  const code = new Blob([await download(editor)], { type: "text/javascript" });
  return (await import(URL.createObjectURL(code))).CodeEditor;
});

// Either kind, so that the plain box can give way once the editor has arrived.
class Editor {
  constructor(parent, options, Kind) {
    this.parent = parent;
    this.options = options;
    parent.className = "cb-editor";
    this.become(Kind);
    addEventListener("online", () => this.improve());
  }

  become(Kind) {
    this.parent.replaceChildren();
    this.shown = new Kind(this.parent, this.options);
  }

  async improve() {
    const Kind = await bestEditor().catch(() => PlainEditor);
    if (this.shown instanceof Kind) return;
    const { text } = this;
    const focused = this.parent.contains(document.activeElement);
    this.become(Kind);
    this.open(text);
    if (focused) this.focus();
  }

  get text() {
    return this.shown.text;
  }

  open = (source) => this.shown.open(source);
  replace = (source) => this.shown.replace(source);
  mark = (marks) => this.shown.mark(marks);
  reveal = (line) => this.shown.reveal(line);
  focus = () => this.shown.focus();
}

export async function newEditor(parent, options) {
  return new Editor(parent, options, await bestEditor().catch(() => PlainEditor));
}

export const KEYS = "Ctrl+Enter runs. Ctrl+] and Ctrl+[ indent. Tab leaves the editor. On a Mac, use ⌘.";

// Resets the owner's `work`: its source, and any options. Until the next edit, a second press takes it back.
export class Reset {
  constructor(owner, originalOf) {
    this.owner = owner;
    this.node = button("Reset", () =>
      this.before === undefined ? this.replace(originalOf(), "Undo reset") : (owner.work = this.before),
    );
  }

  replace(work, undo) {
    const before = this.owner.work;
    this.owner.work = work;
    if (!before.source || JSON.stringify(before) === JSON.stringify(this.owner.work)) return;
    this.before = before;
    this.node.textContent = undo;
  }

  forget() {
    this.before = undefined;
    this.node.textContent = "Reset";
  }
}
