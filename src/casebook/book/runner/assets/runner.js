// A chapter's program with a Run button. Its text is the page's, and its options are its own.

import { button, html, withCode } from "../../../report/assets/dom.js";
import { EditorConsole, field, textBox } from "./console.js";
import { draftAt } from "./drafts.js";
import { EarlierVersions } from "./earlier.js";
import { KEYS, newEditor, Reset } from "./editing.js";
import { linkTo } from "./links.js";
import { OptionsForm } from "./options.js";
import { python } from "./python.js";
import { Saved, saveAs } from "./saved.js";
import { digest, isRecord } from "./values.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Runner extends EditorConsole {
  opened = null;
  unsavedOptions = {};

  build() {
    const { programs, chosen, interleavings, line, lastLine } = this.settings;
    const still = [...this.childNodes];
    this.hasListing = still.length > 0;
    this.linesOnShow = [line, lastLine ?? 0];
    this.programs = programs;
    this.first = programs.find(({ name }) => name === chosen);
    this.saved = new Saved(this.savedName());
    this.options = new OptionsForm(interleavings, () => this.optionsChanged());
    this.earlier = new EarlierVersions((source) => this.replaceText(source, "Before Restore"));
    this.reset = new Reset(this, () => ({
      source: this.program.source,
      options: this.firstOptions(this.program),
    }));
    this.edit = button("Edit", () => this.open().then(() => this.editor.focus()));
    this.choice = html("select", {
      "aria-label": this.choiceLabel,
      onchange: () => this.choose(this.programs[this.choice.value]),
    });
    this.tools = html(
      "span",
      { class: "cb-tools", hidden: "" },
      this.reset.node,
      button("Download", () => saveAs(this.program.name, this.editor.text)),
      button("Share", () => this.share()),
    );
    this.hint = html("span", { class: "cb-note" });
    const run = this.starter(this.hasListing ? "Run" : "Run this here", () => this.run());
    this.bar.append(run, this.stopper, this.edit, this.hint, this.tools);
    this.note = html("div", { class: "cb-variant" });
    this.page = html("div", { class: "cb-still" }, ...still);
    this.link = html("div", { class: "cb-fields", hidden: "" });
    const keys = html("div", { class: "cb-note cb-keys" }, KEYS);
    this.form = html("div", { hidden: "" }, this.options.node, keys, this.earlier.node);
    const above = [this.bar, this.link, this.note, this.warning, this.status, this.results.head];
    this.append(html("div", { class: "cb-console" }, ...above, this.page, this.form, this.results.node));
    this.results.trace.node.open = true;
    this.begin();
  }

  begin() {
    for (const program of this.programs) this.draftOf(program).adoptDraftsOfButtons(program.name);
    const { chosen } = this.saved.read();
    this.show(this.programs.find(({ name }) => name === chosen) ?? this.first);
  }

  get choiceLabel() {
    return "Variant";
  }

  // By what the button runs, so that its settings outlast a change to the page around it.
  savedName() {
    const { chosen, line, options } = this.settings;
    const alike = [...document.querySelectorAll("casebook-runner")].filter(
      (other) => other.getAttribute("data-settings") === this.dataset.settings,
    );
    return `settings:${chosen}:${digest(JSON.stringify([this.hasListing, line, options]))}-${alike.indexOf(this)}`;
  }

  draftOf(program) {
    return draftAt(`book:${program.name}`);
  }

  // Variants that need the same options share them, so that a fix is tried on the input that failed.
  optionsName(program) {
    return `options-${digest(JSON.stringify(program.options))}`;
  }

  // This button's arguments and its order of threads, each unless the variant needs another.
  firstOptions(program) {
    if (program === this.first) return this.settings.options;
    const [ours, usual, needed] = [this.settings, this.first, program].map(({ options }) => {
      const { arguments: typed, ...order } = options;
      return [{ arguments: typed }, order];
    });
    const serves = (part, at) => Object.values(part).some(Boolean) && same(usual[at], needed[at]);
    return Object.assign({}, ...ours.map((part, at) => (serves(part, at) ? part : needed[at])));
  }

  get source() {
    return this.draft.source ?? this.program.source;
  }

  get work() {
    return { source: this.editor.text, options: this.options.values };
  }

  set work({ source, options }) {
    const before = this.options.values;
    this.replaceText(source, "Before Reset");
    this.options.values = options;
    if (!same(before, this.options.values)) this.optionsChanged();
  }

  replaceText(source, why) {
    if (source === this.editor.text) return;
    this.draft.setAside(this.draft.source, why);
    this.editor.replace(source);
  }

  open() {
    return (this.opened ??= (async () => {
      this.editor = await newEditor(this.page, { label: "Program", onchange: () => this.edited() });
      this.tools.hidden = this.form.hidden = false;
      this.hint.replaceWith(...(this.programs.length > 1 ? [this.choice] : []));
      this.edit.remove();
      this.show(this.program);
    })());
  }

  choose(program) {
    if (this.busy) python.stop("Stopped, since you chose another program.");
    this.saved.write({ chosen: program.key ?? program.name });
    this.show(program);
    this.changed();
  }

  show(program) {
    this.program = program;
    this.draft?.removeEventListener("change", this.follow);
    this.draft = this.draftOf(program);
    this.draft.addEventListener("change", this.follow);
    const kept = { ...this.saved.read(), ...this.unsavedOptions }[this.optionsName(program)];
    this.options.values = isRecord(kept) ? kept : this.firstOptions(program);
    this.choice.replaceChildren(...this.programs.map(({ label }, value) => html("option", { value }, label)));
    this.choice.value = this.programs.indexOf(program);
    if (this.editor) {
      this.note.replaceChildren(...withCode(program.note ?? ""));
      this.editor.open(this.source);
      this.editor.reveal(this.settings.line);
      this.shown = this.draft.source;
    }
    this.follow();
  }

  // After a change to the draft, made here or in any other editor.
  follow = () => {
    if (!this.isConnected) return;
    const { source, warning } = this.draft;
    this.warning.textContent = warning;
    if (!this.editor) {
      const own = source !== undefined || this.program !== this.first;
      this.hint.textContent = own
        ? `It runs ${source === undefined ? "" : "your version of "}${this.program.name}.`
        : "Runs in your browser, with nothing to install.";
      // Or the listing would show one text while Run ran another.
      if (own && this.hasListing) this.open();
      return;
    }
    this.earlier.show(this.draft);
    if (source === this.shown) return;
    this.shown = source;
    this.following = true;
    this.editor.replace(this.source);
    this.following = false;
  };

  edited() {
    if (!this.following) {
      const { shown, editor } = this;
      this.shown = editor.text === this.program.source ? undefined : editor.text;
      this.draft.write(this.shown, shown);
    }
    this.changed();
  }

  optionsChanged() {
    const kept = { [this.optionsName(this.program)]: this.options.values };
    const refused = this.saved.write(kept);
    if (refused) Object.assign(this.unsavedOptions, kept);
    this.warning.textContent = refused || this.draft.warning;
    this.changed();
  }

  changed() {
    this.reset.forget();
    this.link.hidden = true;
    this.outdate();
  }

  async run() {
    python.files().catch(() => {}); // beside the editor's download; ask() reports a failure
    await this.open();
    await this.ask({
      call: "check",
      name: this.program.name,
      source: this.editor.text,
      ...this.options.values,
    });
  }

  async share() {
    let value;
    try {
      value = await linkTo({ name: this.program.name, ...this.work });
    } catch (error) {
      this.warning.textContent = error.message;
      return;
    }
    const box = textBox({ readonly: "", value });
    const copied = await navigator.clipboard?.writeText(value).then(
      () => true,
      () => false,
    );
    const said = `${copied ? "Copied. " : ""}This link holds the program, and opens it in the playground`;
    this.link.replaceChildren(field(said, box));
    this.link.hidden = false;
    box.focus();
    box.select();
  }
}
