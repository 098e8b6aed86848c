// A chapter's program with a Run button, and the playground.

import { button, html } from "../../../report/assets/dom.js";
import { EditorConsole, field, textBox } from "./console.js";
import { KEYS, newEditor, Reset } from "./editing.js";
import { fromLink, linkTo, MOST_SOURCE } from "./links.js";
import { python } from "./python.js";
import { Saved, saveAs } from "./saved.js";
import { Trouble } from "./site.js";
import { text } from "./values.js";

const INTERLEAVINGS = {
  "": "all in step",
  warps: "warps: a block in step",
  lanes: "lanes: a warp at a time",
  none: "none: a thread at a time",
};

export class Runner extends EditorConsole {
  opened = null;

  build() {
    const { programs, chosen, options } = this.settings,
      still = [...this.childNodes];
    this.programs = programs;
    this.program = programs.find(({ name }) => name === chosen);
    const outdate = () => this.optionsChanged();
    this.inputs = {
      arguments: textBox({ placeholder: "--help lists them", oninput: outdate }),
      interleave: html(
        "select",
        { onchange: outdate },
        ...Object.entries(INTERLEAVINGS).map(([value, label]) => html("option", { value }, label)),
      ),
      warp_order: textBox({ placeholder: "reverse, or 2,0,1", oninput: outdate }),
      orders: textBox({ placeholder: "how many, such as 4", oninput: outdate }),
      flags: textBox({ placeholder: "--order, --steps or --blocks", oninput: outdate }),
    };
    this.setOptions(options);
    this.reset = new Reset(this, () => ({ source: this.program.source, options: this.firstOptions }));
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
    this.hint = html(
      "span",
      { class: "cb-note" },
      this.draft().read().source
        ? "You have edited this. Your version is kept."
        : "Runs in your browser, with nothing to install.",
    );
    this.bar.append(
      this.starter(still.length ? "Run" : "Run this here", () => this.run()),
      this.stopper,
      this.edit,
      this.hint,
      this.tools,
    );
    this.page = html("div", { class: "cb-still" }, ...still);
    this.link = html("div", { class: "cb-fields", hidden: "" });
    this.form = html(
      "div",
      { hidden: "" },
      html(
        "div",
        { class: "cb-fields" },
        field("Arguments", this.inputs.arguments),
        field("Threads take turns", this.inputs.interleave),
        field("Order of warps", this.inputs.warp_order),
        field("Random orders", this.inputs.orders),
        field("Checker's flags", this.inputs.flags),
      ),
      html("div", { class: "cb-note cb-keys" }, KEYS),
    );
    this.append(
      html(
        "div",
        { class: "cb-console" },
        this.bar,
        this.link,
        this.warning,
        this.status,
        this.page,
        this.form,
        this.results.node,
      ),
    );
    this.results.trace.node.open = true;
  }

  get choiceLabel() {
    return "Variant";
  }

  get options() {
    return Object.fromEntries(Object.entries(this.inputs).map(([name, input]) => [name, input.value]));
  }

  setOptions(options) {
    for (const [name, input] of Object.entries(this.inputs)) input.value = text(options[name]);
    if (this.inputs.interleave.selectedIndex < 0) this.inputs.interleave.value = "";
    this.nameDefault();
  }

  // The checker's default changes with an order of warps, which would mean little if all ran in step.
  nameDefault() {
    this.inputs.interleave.options[0].text = `${this.inputs.warp_order.value.trim() ? "a thread at a time" : INTERLEAVINGS[""]} (default)`;
  }

  optionsChanged() {
    this.nameDefault();
    this.reset.forget();
    this.link.hidden = true;
    this.outdate();
  }

  get firstOptions() {
    return this.settings.options;
  }

  get work() {
    return { source: this.editor.text, options: this.options };
  }

  set work({ source, options }) {
    const before = JSON.stringify(this.options);
    if (source !== this.editor.text) this.editor.replace(source);
    this.setOptions(options);
    if (before !== JSON.stringify(this.options)) this.optionsChanged();
  }

  draft(program = this.program) {
    return new Saved(`draft:${this.settings.place}:${program.key ?? program.name}`);
  }

  open() {
    return (this.opened ??= (async () => {
      this.editor = await newEditor(this.page, { label: "Program", onchange: () => this.changed() });
      this.tools.hidden = this.form.hidden = false;
      this.hint.replaceWith(...(this.programs.length > 1 ? [this.choice] : []));
      this.edit.remove();
      this.choose(this.program);
    })());
  }

  choose(program) {
    if (this.busy) python.stop("Stopped, since you chose another program.");
    this.program = program;
    this.choice.replaceChildren(...this.programs.map(({ label }, value) => html("option", { value }, label)));
    this.choice.value = this.programs.indexOf(program);
    const { source } = this.draft().read();
    this.editor.open(program.edited ?? (typeof source === "string" ? source : program.source));
    this.editor.reveal(this.settings.line);
    this.reset.forget();
    this.link.hidden = true;
    this.outdate();
  }

  changed() {
    const source = (this.program.edited = this.editor.text);
    // With no draft, a later edition's program shows.
    this.warning.textContent = this.draft().write({
      source: source === this.program.source ? undefined : source,
    });
    this.reset.forget();
    this.link.hidden = true;
    this.outdate();
  }

  async run() {
    python.files().catch(() => {}); // beside the editor's download; ask() reports a failure
    await this.open();
    await this.ask({ call: "check", name: this.program.name, source: this.editor.text, ...this.options });
  }

  async share() {
    const box = textBox({
      readonly: "",
      value: await linkTo({ name: this.program.name, source: this.editor.text, options: this.options }),
    });
    const copied = await navigator.clipboard?.writeText(box.value).then(
      () => true,
      () => false,
    );
    this.link.replaceChildren(
      field(`${copied ? "Copied. " : ""}This link holds the program, and opens it in the playground`, box),
    );
    this.link.hidden = false;
    box.focus();
    box.select();
  }
}

export class Playground extends Runner {
  async build() {
    super.build();
    this.last = new Saved("playground");
    this.own = { key: "own", name: "program.py", label: "Your own program", source: "", options: {} };
    this.programs.unshift(this.own);
    this.program = this.programs.find(({ label }) => label === this.last.read().chosen) ?? this.program;
    this.setOptions(this.firstOptions);
    const picker = html("input", {
      type: "file",
      accept: ".py",
      hidden: "",
      onchange: () => this.openFile(picker.files[0]).then(() => (picker.value = "")),
    });
    this.tools.prepend(
      button("Open a file", () => picker.click()),
      picker,
    );
    await this.open();
    await this.followLink();
    addEventListener("hashchange", () => this.followLink());
    this.dataset.ready = "";
  }

  get choiceLabel() {
    return "Example";
  }

  get firstOptions() {
    return this.program.options;
  }

  choose(program) {
    if (program !== this.program) this.setOptions(program.options);
    super.choose(program);
    if (program.fromLink) return;
    // While the address holds a link's program, a reload comes back to that.
    if (this.linked) history.replaceState(null, "", location.pathname);
    this.last.write({ chosen: program.label });
    if (program === this.own && !this.editor.text)
      this.say("", "Paste a numba.cuda program, or open a file.");
  }

  // A program from outside has a place of its own, and so replaces nothing that the reader typed.
  async followLink() {
    const fragment = location.hash;
    if (!fragment.startsWith("#program-")) return;
    try {
      const program = await fromLink(fragment);
      const digest = [...fragment].reduce((sum, sign) => (Math.imul(sum, 31) + sign.charCodeAt(0)) >>> 0, 0);
      this.linked = {
        ...program,
        fromLink: true,
        key: `link-${digest}`,
        label: `From a link: ${program.name}`,
      };
      this.programs.unshift(this.linked);
      this.choose(this.linked);
      const edited = this.editor.text !== program.source && this.draft().read().source !== undefined;
      this.say(
        "",
        edited
          ? "This is the link's program as you left it. Reset takes your changes out."
          : "This program came with the link. Read it, then press Run.",
      );
    } catch (error) {
      this.say("unchecked", error.message);
    }
  }

  async openFile(file) {
    if (!file) return;
    try {
      if (file.size > MOST_SOURCE) throw new Trouble("it is larger than a megabyte");
      const source = new TextDecoder("utf-8", { fatal: true })
        .decode(await file.arrayBuffer())
        .replace(/\r\n?/g, "\n");
      this.choose(this.own);
      this.reset.replace({ source, options: this.options }, "Undo open");
      this.say("", `Opened ${file.name}. It stays in your browser.`);
    } catch (error) {
      this.say(
        "unchecked",
        `${file.name} cannot be opened: ${error instanceof Trouble ? error.message : "it is not UTF-8 text"}.`,
      );
    }
  }
}
