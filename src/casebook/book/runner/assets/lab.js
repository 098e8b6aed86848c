// A lab's forms. casebook/lab/in_page.py answers them, with the code that grades the notebook.

import { button, html } from "../../../report/assets/dom.js";
import { Console, EditorConsole, field, textBox } from "./console.js";
import { KEYS, newEditor, Reset } from "./editing.js";
import { asPython, filledIn } from "./lab_notebook.js";
import { EXERCISES, LabWork, same } from "./lab_work.js";
import { MOST_SOURCE } from "./links.js";
import { saveAs } from "./saved.js";
import { text } from "./values.js";

const GRADER = "casebook.lab.in_page";
const PARTS = ["reproduce", ...EXERCISES];
// The grader stops an endless loop by itself, but not one call that never returns.
const LIMIT = {
  seconds: 180,
  late: "Not yet. The program was still running after three minutes, so it was stopped.",
};
const UNCONFIRMED = "You passed this before. Submit this answer to see whether it passes too.";
const SECOND_START =
  "Your present answers will be put aside, and those from before you last started again will be deleted.";

export const formOf = (part) => /** @type {any} */ (document.querySelector(`casebook-${part}`));

const addressOf = ({ settings: { lab, module = GRADER } }) => ({ module, lab });

// Keeps a form's answer saved, and its tick true. The form has `answer`, which is set to undefined
// for its first value, and `restore(answer)`.
export class Keeper {
  loading = false;

  constructor(form) {
    this.form = form;
    this.part = form.localName.replace("casebook-", "");
    this.work = new LabWork(form.settings.lab);
    this.restorer = button("Restore the answer that passed", () => {
      form.starters[0].focus(); // this button is about to go
      form.restore(this.work.earned(this.part));
    });
    // Two tabs show one answer, so that neither writes over what the other has typed.
    for (const type of ["storage", "pageshow"])
      addEventListener(type, () => form.isConnected && !form.warning.textContent && this.load());
  }

  get saved() {
    return this.work.answer(this.part);
  }

  load() {
    const before = this.form.answer;
    this.loading = true;
    this.form.answer = this.saved;
    this.loading = false;
    if (!same(before, this.form.answer)) this.form.outdate();
    this.showTick();
  }

  // As if the page had just been opened.
  reopen() {
    this.form.outdate();
    this.form.results.node.hidden = true;
    if (!this.form.busy) this.form.say("", "");
    this.load();
  }

  edited() {
    if (this.loading) return;
    this.form.warning.textContent = this.work.keep(this.part, this.form.answer);
    this.form.outdate();
    this.showTick();
    showProgress();
  }

  async submit(request) {
    const { form, part } = this;
    const { answer } = form;
    const { passed } = await form.ask({ ...addressOf(form), call: part, ...request }, LIMIT);
    if (typeof passed !== "boolean") return;
    form.warning.textContent = this.work.judge(part, answer, passed);
    this.showTick();
    showProgress();
  }

  showTick() {
    const { form, part, work } = this;
    const earned = work.earned(part);
    this.restorer.hidden = earned === undefined || same(earned, form.answer);
    if (form.busy || form.status.dataset.role || !work.isTicked(part)) return;
    if (work.isUnconfirmed(part)) form.say("unchecked", UNCONFIRMED);
    else form.say("right", "This answer has passed.");
  }
}

// Boxes that each hold a Python expression.
export class Answers extends Console {
  get answer() {
    return Object.fromEntries(this.boxes.map((box) => [box.name, box.value]));
  }

  set answer(answer) {
    this.settings.fields.forEach(([name, first], at) => {
      this.boxes[at].value = typeof answer?.[name] === "string" ? text(answer[name], MOST_SOURCE) : first;
    });
  }

  get python() {
    const typed = this.answer;
    return Object.fromEntries(
      this.settings.fields.map(([name, first]) => [name, asPython(typed[name], first)]),
    );
  }

  restore(answer) {
    this.answer = answer;
    this.keeper.edited();
  }

  build() {
    const { fields } = this.settings;
    this.keeper = new Keeper(this);
    const graded = EXERCISES.includes(this.keeper.part);
    this.boxes = fields.map(([name]) => textBox({ name, oninput: () => this.keeper.edited() }));
    const labelled = fields.map(([name, , note], at) =>
      field(name, this.boxes[at], html("span", { class: "cb-note" }, note)),
    );
    this.bar.append(
      this.starter(graded ? "Check" : "Run", () => this.run()),
      this.stopper,
      this.keeper.restorer,
    );
    this.still = html("div", { class: "cb-built" }, ...(graded ? [] : this.childNodes));
    this.replaceChildren(
      html(
        "div",
        { class: "cb-console" },
        html("div", { class: "cb-fields" }, ...labelled),
        this.bar,
        this.warning,
        this.status,
        this.still,
        this.results.node,
      ),
    );
    this.keeper.load();
  }

  run() {
    const empty = this.boxes.find((box) => !box.value.trim());
    if (empty) return this.say("unchecked", `Fill in “${empty.name}” first.`);
    this.still.remove();
    return this.keeper.submit({ fields: this.python });
  }
}

export class Fix extends EditorConsole {
  get answer() {
    return this.editor?.text ?? this.first;
  }

  set answer(source) {
    this.first = typeof source === "string" ? source : this.settings.starter;
    if (this.first !== this.answer) this.editor.replace(this.first);
  }

  get work() {
    return { source: this.answer };
  }

  set work({ source }) {
    this.answer = source;
  }

  restore(source) {
    this.reset.replace({ source }, "Undo restore");
  }

  async build() {
    const { starter, hasChecker } = this.settings;
    this.keeper = new Keeper(this);
    this.reset = new Reset(this, () => ({ source: starter }));
    // A mystery's Run shows only the symptom, and is where to begin.
    const runs = [this.starter("Run", () => this.run(), Boolean(hasChecker))];
    if (hasChecker) runs.push(this.starter("Ask the checker", () => this.run("check"), false));
    this.grader = this.starter("Grade", () => this.keeper.submit({ source: this.answer }), !hasChecker);
    this.bar.append(
      ...runs,
      this.grader,
      this.stopper,
      html("span", { class: "cb-tools" }, this.keeper.restorer, this.reset.node),
    );
    this.page = html("div", { class: "cb-still" }, this.querySelector(".cb-listing"));
    this.replaceChildren(
      html(
        "div",
        { class: "cb-console" },
        this.page,
        html("div", { class: "cb-note cb-keys" }, KEYS),
        this.bar,
        this.warning,
        this.status,
        this.results.node,
      ),
    );
    this.keeper.load();
    this.editor = await newEditor(this.page, {
      label: "Program",
      onchange: () => {
        this.reset.forget();
        this.keeper.edited();
      },
    });
    this.editor.open(this.first);
    this.dataset.ready = "";
  }

  run(call = "run") {
    return this.ask({ ...addressOf(this), call, source: this.answer }, LIMIT);
  }
}

// The lab's head: how far the reader is, a fresh start, and their notebook.
export class LabHead extends HTMLElement {
  connectedCallback() {
    if (this.settings || location.protocol === "file:") return;
    this.settings = JSON.parse(this.dataset.settings);
    const { lab } = this.settings;
    this.work = new LabWork(lab);
    this.steps = html("span", { class: "cb-steps" });
    this.warning = html("div", { class: "cb-warned", role: "alert" });
    this.again = button("Start again", () => {
      if (!this.work.hasEarlier || confirm(SECOND_START)) this.reopen(this.work.startAgain(), this.back);
    });
    this.back = button("", () => this.reopen(this.work.bringBackEarlier(), this.again));
    const download = button("Download as a notebook", () => saveAs(`${lab}.ipynb`, this.notebook()));
    const tools = html("span", { class: "cb-tools" }, this.again, this.back, download);
    this.append(
      html("div", { class: "cb-console" }, html("div", { class: "cb-bar" }, this.steps, tools), this.warning),
    );
    this.show();
  }

  // `next` takes the focus, if the button that was pressed goes.
  reopen(refusal, next) {
    const pressed = /** @type {HTMLElement} */ (document.activeElement);
    this.warning.textContent = refusal;
    if (!refusal) for (const part of ["reproduce", ...this.work.exercises]) formOf(part)?.keeper.reopen();
    showProgress();
    if (pressed.hidden) next.focus();
  }

  show() {
    const { exercises, ticked, isBlank, hasEarlier } = this.work;
    this.again.hidden = isBlank;
    this.back.hidden = !hasEarlier;
    this.back.textContent = isBlank ? "Undo start again" : "Swap with my earlier answers";
    this.steps.replaceChildren(
      ...exercises.map((exercise) => {
        const done = ticked.includes(exercise);
        return html(
          "span",
          { class: done ? "cb-done" : "" },
          `${done ? "✓" : "○"} ${exercise}`,
          html("span", { class: "visually-hidden" }, done ? ", passed" : ", to do"),
        );
      }),
    );
  }

  notebook() {
    const [reproduce, predict, fix, expose] = PARTS.map(formOf).map((form) =>
      form instanceof Answers ? form.python : form.answer,
    );
    return filledIn(this.settings.notebook, { reproduce, predict, fix, expose });
  }
}

// Beside each lab in the sidebar, and at the head of this one.
export function showProgress() {
  for (const link of document.querySelectorAll(".bd-sidebar-primary a.reference.internal")) {
    const name = /** @type {HTMLAnchorElement} */ (link).pathname.match(/\/notebooks\/(\w+)\.html$/)?.[1];
    if (!name) continue;
    const work = new LabWork(name);
    const [passed, all] = [work.ticked.length, work.exercises.length];
    const words = passed === all ? "✓ done" : `${passed} of ${all}`;
    link.querySelector(".casebook-progress")?.remove();
    if (passed) link.append(html("span", { class: "casebook-progress" }, words));
  }
  const head = document.querySelector("casebook-lab, casebook-mystery");
  if (head instanceof LabHead && head.settings) head.show();
}
