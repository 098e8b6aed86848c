// A runner for any program. A link or a file gets its own entry in the menu, and so replaces nothing.

import { button, html } from "../../../report/assets/dom.js";
import { draftAt, draftsOfButtons } from "./drafts.js";
import { fileName, fromLink, MOST_SOURCE } from "./links.js";
import { Runner } from "./runner.js";
import { Saved, savedUnder } from "./saved.js";
import { Trouble } from "./site.js";
import { digest, isRecord, text } from "./values.js";

const keyOf = (program) => program.key ?? program.name;
const isFile = ({ key }) => key.startsWith("file-");

// The links and files of earlier visits. A link's draft may be all that was kept of it.
function added() {
  const keysUnder = (prefix) => savedUnder(prefix).map(({ name }) => name.slice(prefix.length));
  const edited = keysUnder("draft:playground:").filter((key) => /^link-\d+$/.test(key));
  return [...new Set([...keysUnder("added:"), ...edited])].flatMap((key) => {
    const { name, source, options } = new Saved(`added:${key}`).read();
    if (typeof source !== "string" && draftAt(`playground:${key}`).source === undefined) return [];
    return [
      {
        key,
        name: fileName(name),
        source: text(source, Infinity),
        options: isRecord(options) ? options : {},
      },
    ];
  });
}

// A chapter takes these over when it is opened, unless it no longer has the file.
const leftInChapters = () =>
  draftsOfButtons().map(({ saved, button, file }) => ({
    key: saved.name,
    place: saved.name.slice("draft:".length),
    name: fileName(file),
    label: `${file}, from “${button}”`,
    source: "",
    options: {},
  }));

export class Playground extends Runner {
  async begin() {
    this.linesOnShow = [];
    this.own = { key: "own", name: "program.py", label: "Your own program", source: "", options: {} };
    this.programs.unshift(this.own, ...leftInChapters());
    for (const program of added()) this.list(program);
    const picker = html("input", {
      type: "file",
      accept: ".py",
      hidden: "",
      onchange: () => this.openFile(picker.files[0]).then(() => (picker.value = "")),
    });
    this.remover = button("Remove", () => this.removeProgram());
    this.tools.prepend(
      button("Open a file", () => picker.click()),
      picker,
      this.remover,
    );
    const { chosen } = this.saved.read();
    this.show(
      this.programs.find((program) => [keyOf(program), program.label].includes(chosen)) ?? this.first,
    );
    await this.open();
    await this.followLink();
    addEventListener("hashchange", () => this.isConnected && this.followLink());
    this.dataset.ready = "";
  }

  get choiceLabel() {
    return "Example";
  }

  savedName() {
    return "playground";
  }

  draftOf(program) {
    return draftAt(program.place ?? `playground:${keyOf(program)}`);
  }

  optionsName(program) {
    return `options-${keyOf(program)}`;
  }

  firstOptions(program) {
    return program.options;
  }

  show(program) {
    super.show(program);
    this.remover.hidden = !program.added;
    if (program === this.own && !this.source)
      this.note.textContent = "Paste a numba.cuda program, or open a file.";
  }

  edited() {
    super.edited();
    if (this.program === this.own) this.note.textContent = "";
  }

  choose(program) {
    super.choose(program);
    // While the address holds a link's program, a reload comes back to that.
    if (this.linkInAddress && program.key !== `link-${digest(location.hash)}`)
      history.replaceState(null, "", location.pathname);
  }

  get linkInAddress() {
    return location.hash.startsWith("#program-");
  }

  // Puts it in the menu, in place of any of the same key, and returns its entry.
  list(program) {
    this.programs = this.programs.filter(({ key }) => key !== program.key);
    const plain = `${isFile(program) ? "Your file" : "From a link"}: ${program.name}`;
    let label = plain;
    for (let number = 2; this.programs.some((other) => other.label === label); number++)
      label = `${plain} (${number})`;
    this.programs.unshift({ ...program, label, added: true });
    return this.programs[0];
  }

  add({ key, name, source, options }) {
    const refused = new Saved(`added:${key}`).write({ name, source, options });
    this.choose(this.list({ key, name, source, options }));
    this.warning.textContent ||= refused;
  }

  removeProgram() {
    const { program } = this;
    if (!confirm(`Remove ${program.name} from this browser, with your changes to it?`)) return;
    this.draft.discardAll();
    new Saved(`added:${program.key}`).remove();
    this.saved.write({ [this.optionsName(program)]: undefined });
    this.programs = this.programs.filter((other) => other !== program);
    this.choose(this.own);
    this.choice.focus();
  }

  async followLink() {
    if (!this.linkInAddress) return;
    try {
      const { hash } = location;
      this.add({ key: `link-${digest(hash)}`, ...(await fromLink(hash)) });
      this.say(
        "",
        this.draft.source === undefined
          ? "This program came with the link. Read it, then press Run."
          : "This is the link's program as you left it. Reset takes your changes out.",
      );
    } catch (error) {
      this.say("unchecked", error.message);
    }
  }

  async openFile(file) {
    if (!file) return;
    let source;
    try {
      if (file.size > MOST_SOURCE) throw new Trouble("it is larger than a megabyte");
      source = new TextDecoder("utf-8", { fatal: true })
        .decode(await file.arrayBuffer())
        .replace(/\r\n?/g, "\n");
    } catch (error) {
      const why = error instanceof Trouble ? error.message : "it is not UTF-8 text";
      return this.say("unchecked", `${file.name} cannot be opened: ${why}.`);
    }
    const name = fileName(file.name);
    const program = { key: `file-${name}`, name, source, options: {} };
    const draft = this.draftOf(program);
    const before = draft.source ?? this.programs.find(({ key }) => key === program.key)?.source;
    if (before !== source) draft.setAside(before, "Before the file was opened again");
    draft.write(undefined, draft.source);
    this.add(program);
    this.say("", `Opened ${file.name}. It stays in your browser.`);
  }
}
