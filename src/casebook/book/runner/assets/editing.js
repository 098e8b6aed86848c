// The editor of pinned/editor.js, or a plain box where the site lacks it or it fails to load.

import { button, html } from "../../../report/assets/dom.js";
import { manifest, RUNTIME } from "./site.js";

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

export async function newEditor(parent, options) {
  const bundled = async ({ editor }) =>
    editor ? (await import(new URL(editor, RUNTIME).href)).CodeEditor : PlainEditor;
  const Editor = await manifest()
    .then(bundled)
    .catch(() => PlainEditor);
  parent.replaceChildren();
  parent.className = "cb-editor";
  return new Editor(parent, options);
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
