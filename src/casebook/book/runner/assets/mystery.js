// What a mystery's page has beside a lab's forms. casebook/mysteries/in_page.py answers them.

import { button, html } from "../../../report/assets/dom.js";
import { Console } from "./console.js";
import { formOf, Keeper, LabHead } from "./lab.js";
import { withAnswers } from "./lab_notebook.js";
import { list } from "./values.js";

// The program as it came, with a box to tick on each line of code. The answer is their numbers.
export class Accuse extends Console {
  get answer() {
    return this.boxes.filter((box) => box.checked).map((box) => Number(box.value));
  }

  set answer(numbers) {
    for (const box of this.boxes) box.checked = list(numbers).includes(Number(box.value));
    this.showChosen();
  }

  get accused() {
    return this.answer.map((number) => this.lines[number - 1].trim());
  }

  restore(answer) {
    this.answer = answer;
    this.keeper.edited();
  }

  build() {
    this.keeper = new Keeper(this);
    this.lines = this.settings.starter.split("\n");
    // The imports above, and the script below, cannot be at fault.
    const first = this.lines.findLastIndex((line) => /^(import|from) /.test(line)) + 1;
    const stop = this.lines.findIndex((line) => line.startsWith("if __name__"));
    const coloured = this.querySelectorAll(".cb-listing > div > div");
    this.boxes = [];
    const rows = this.lines.flatMap((line, at) =>
      at >= first && at < stop && line.trim() ? [this.row(line, at + 1, coloured[at])] : [],
    );
    this.chosen = html("span", { class: "cb-note" });
    this.bar.append(
      this.starter("Accuse", () => this.run()),
      this.stopper,
      this.keeper.restorer,
      this.chosen,
    );
    this.replaceChildren(
      html(
        "div",
        { class: "cb-console" },
        html(
          "div",
          { class: "cb-listing cb-lineup", role: "group", "aria-label": "Lines to accuse" },
          html("div", {}, ...rows),
        ),
        this.bar,
        this.warning,
        this.status,
      ),
    );
    this.keeper.load();
  }

  row(line, number, coloured) {
    const box = html("input", {
      type: "checkbox",
      value: number,
      onchange: () => {
        this.showChosen();
        this.keeper.edited();
      },
    });
    box.disabled = /^\s*(#|""")/.test(line);
    this.boxes.push(box);
    return html("label", {}, box, html("span", {}, ...coloured.childNodes));
  }

  // A ticked line may have scrolled out of sight.
  showChosen() {
    const { answer } = this;
    const lines = `line${answer.length > 1 ? "s" : ""} ${answer.join(", ")}`;
    this.chosen.textContent = answer.length ? `You have ticked ${lines}.` : "";
  }

  run() {
    if (!this.answer.length) return this.say("unchecked", "Tick a line first.");
    return this.keeper.submit({ lines: this.accused });
  }
}

// The rules of the fix stand well below the editor, so they have its Grade button too.
export class Grade extends HTMLElement {
  connectedCallback() {
    if (location.protocol === "file:") return this.replaceChildren();
    const grade = () => {
      const fix = formOf("fix");
      fix.grader.focus({ preventScroll: true });
      fix.bar.scrollIntoView({ block: "center" });
      fix.grader.click();
    };
    const bar = html("div", { class: "cb-bar" }, button("Grade the program above", grade));
    this.replaceChildren(html("div", { class: "cb-console" }, bar));
  }
}

export class MysteryHead extends LabHead {
  connectedCallback() {
    queueMicrotask(() => super.connectedCallback()); // once the forms below it are built
  }

  show() {
    super.show();
    const solved = this.work.ticked.length === this.work.exercises.length;
    // Only as it becomes solved, so that the reader can close the ending, or go on editing.
    if (solved && !this.solved) document.querySelector(".casebook-ending")?.setAttribute("open", "");
    this.solved = solved;
    for (const note of document.querySelectorAll(".cb-solved")) note.remove();
    for (const form of solved ? this.work.exercises.map(formOf) : [])
      form.status?.after(
        html(
          "div",
          { class: "cb-solved" },
          "Solved. ",
          html("a", { href: "#the-ending" }, "Read the ending."),
        ),
      );
  }

  reopen(refusal, next) {
    const folds = "article details:not(.cb-trace)";
    if (!refusal) for (const fold of document.querySelectorAll(folds)) fold.removeAttribute("open");
    this.solved = false;
    super.reopen(refusal, next);
  }

  notebook() {
    const { accused } = /** @type {Accuse} */ (formOf("accuse"));
    return withAnswers(this.settings.notebook, {
      fix: () => `%%casebook\n${formOf("fix").answer}`,
      accuse: (code) =>
        accused.length ? `mystery.accuse(${accused.map((line) => JSON.stringify(line)).join(", ")})` : code,
    });
  }
}
