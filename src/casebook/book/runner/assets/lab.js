// A lab's forms. casebook/lab/in_page.py answers them, with the code that grades the notebook.

import { button, html } from "../../../report/assets/dom.js";
import { Console, EditorConsole, field, textBox } from "./console.js";
import { KEYS, newEditor, Reset } from "./editing.js";
import { MOST_SOURCE } from "./links.js";
import { Saved, saveAs } from "./saved.js";
import { SITE } from "./site.js";
import { list, text } from "./values.js";

const EXERCISES = ["predict", "fix", "expose"];
const GRADER = "casebook.lab.in_page";

const savedLab = (name) => new Saved(`lab:${name}`);
const passedIn = (name) =>
  EXERCISES.filter((exercise) => list(savedLab(name).read().passed).includes(exercise));

function keepAnswer(form, answer) {
  form.warning.textContent = savedLab(form.settings.lab).write({ [form.exercise]: answer });
  form.outdate();
}

// A pass stays, so that the reader is free to try the near miss afterwards.
async function submit(form, answer) {
  const { lab } = form.settings,
    { passed } = await form.ask({ module: GRADER, call: form.exercise, lab, ...answer });
  if (passed !== true) return;
  form.warning.textContent = savedLab(lab).write({ passed: [...new Set([...passedIn(lab), form.exercise])] });
  showProgress();
}

function recallPass(form) {
  if (passedIn(form.settings.lab).includes(form.exercise)) form.say("right", "You have passed this.");
}

// A number may be typed as the book prints it: 3,840, NaN or inf.
function asPython(typed) {
  const bare = typed.trim();
  if (/^-?\d{1,3}(,\d{3})+(\.\d+)?$/.test(bare)) return bare.replaceAll(",", "");
  return bare.replace(/^(-?)(nan|inf)(?:inity)?$/i, (_, sign, name) => `${sign}math.${name.toLowerCase()}`);
}

// Boxes that each hold a Python expression.
export class Answers extends Console {
  get exercise() {
    return this.localName.replace("casebook-", "");
  }

  get answer() {
    return Object.fromEntries(this.boxes.map((box) => [box.name, box.value]));
  }

  build() {
    const { lab, fields } = this.settings,
      saved = savedLab(lab).read()[this.exercise],
      graded = EXERCISES.includes(this.exercise);
    const oninput = () => keepAnswer(this, this.answer);
    this.boxes = fields.map(([name, first]) =>
      textBox({ name, value: text(saved?.[name], MOST_SOURCE) || first, oninput }),
    );
    const labelled = fields.map(([name, , note], at) =>
      field(name, this.boxes[at], html("span", { class: "cb-note" }, note)),
    );
    this.bar.append(
      this.starter(graded ? "Check" : "Run", () => this.run()),
      this.stopper,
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
    recallPass(this);
  }

  run() {
    const empty = this.boxes.find((box) => !box.value.trim());
    if (empty) return this.say("unchecked", `Fill in “${empty.name}” first.`);
    this.still.remove();
    return submit(this, {
      fields: Object.fromEntries(this.boxes.map((box) => [box.name, asPython(box.value)])),
    });
  }
}

export class Fix extends EditorConsole {
  exercise = "fix";

  get answer() {
    return this.editor?.text ?? this.first;
  }

  get work() {
    return { source: this.answer };
  }

  set work({ source }) {
    if (source !== this.answer) this.editor.replace(source);
  }

  async build() {
    const { lab, starter } = this.settings,
      { fix } = savedLab(lab).read();
    this.first = typeof fix === "string" ? fix : starter;
    const reset = new Reset(this, () => ({ source: starter }));
    this.bar.append(
      this.starter("Run", () => this.run(), false),
      this.starter("Grade", () => submit(this, { source: this.answer })),
      this.stopper,
      html("span", { class: "cb-tools" }, reset.node),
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
    recallPass(this);
    this.editor = await newEditor(this.page, {
      label: "Program",
      onchange: () => {
        reset.forget();
        keepAnswer(this, this.answer);
      },
    });
    this.editor.open(this.first);
    this.dataset.ready = "";
  }

  run() {
    return this.ask({ module: GRADER, call: "run", lab: this.settings.lab, source: this.answer });
  }
}

// The lab's head: how far the reader is, and their notebook.
export class LabHead extends HTMLElement {
  connectedCallback() {
    if (this.settings || location.protocol === "file:") return;
    this.settings = JSON.parse(this.dataset.settings);
    this.steps = html("span", { class: "cb-steps" });
    const download = button("Download as a notebook", () =>
      saveAs(`${this.settings.lab}.ipynb`, this.notebook()),
    );
    this.append(
      html(
        "div",
        { class: "cb-console" },
        html("div", { class: "cb-bar" }, this.steps, html("span", { class: "cb-tools" }, download)),
      ),
    );
  }

  show() {
    const passed = passedIn(this.settings.lab);
    this.steps.replaceChildren(
      ...EXERCISES.map((exercise) => {
        const done = passed.includes(exercise);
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
    const notebook = JSON.parse(this.settings.notebook),
      answer = (exercise) =>
        /** @type {Answers | Fix} */ (document.querySelector(`casebook-${exercise}`)).answer;
    const value = (typed) => asPython(typed) || "None",
      chosen = answer("reproduce");
    const inputs = Object.entries(answer("expose")).map(([name, typed]) => `${name}=${value(typed)}`);
    // A box may use these two modules, which the notebook does not import.
    const whole = (code) =>
      (/\bmath\./.test(code) ? "import math\n" : "") +
      (/\bnp\./.test(code) ? "import numpy as np\n" : "") +
      code;
    const filled = {
      parameters: (code) =>
        whole(
          code.replace(/^(\w+) = .*?(?= {2}# |$)/gm, (line, name) =>
            name in chosen ? `${name} = ${value(chosen[name])}` : line,
          ),
        ),
      predict: () => whole(`lab.predict(${value(answer("predict").answer)})`),
      fix: () => `%%casebook\n${answer("fix")}`,
      expose: () => whole(`lab.expose(${inputs.join(", ")})`),
    };
    const linked = (prose) =>
      prose.replace(/\]\(\.\.\/(chapters\/\w+)\.\w+\)/g, (_, page) => `](${SITE}${page}.html)`);
    for (const cell of notebook.cells) {
      const rewrite = cell.cell_type === "markdown" ? linked : filled[cell.metadata.tags?.[0]];
      if (rewrite) cell.source = rewrite(cell.source.join("")).split(/(?<=\n)/);
    }
    return `${JSON.stringify(notebook, null, 1)}\n`;
  }
}

// Beside each lab in the sidebar, and at the head of this one.
export function showProgress() {
  for (const link of document.querySelectorAll(".bd-sidebar-primary a.reference.internal")) {
    const name = /** @type {HTMLAnchorElement} */ (link).pathname.match(/\/notebooks\/(\w+)\.html$/)?.[1],
      passed = name ? passedIn(name).length : 0;
    link.querySelector(".casebook-progress")?.remove();
    if (passed)
      link.append(
        html(
          "span",
          { class: "casebook-progress" },
          passed === EXERCISES.length ? "✓ done" : `${passed} of ${EXERCISES.length}`,
        ),
      );
  }
  const head = document.querySelector("casebook-lab");
  if (head instanceof LabHead && head.settings) head.show();
}
