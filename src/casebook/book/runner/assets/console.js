// What every runner and exercise has: buttons that ask Python, Stop, progress, and the results.

import { button, html } from "../../../report/assets/dom.js";
import { python } from "./python.js";
import { marksOf, Results } from "./results.js";
import { SITE } from "./site.js";
import { text } from "./values.js";

const ROLES = ["right", "fault", "unchecked", "ran"];
const SLOW_SECONDS = 8;
const SLOW = "If a loop may never end, or the input is large, press Stop.";

export class Console extends HTMLElement {
  editor = null;
  linesOnShow = []; // the first and last of the listing, whose findings come first

  // A subclass lays out `bar`, `status` and `results.node` here.
  build() {}

  // What Ctrl+Enter does.
  run() {}

  connectedCallback() {
    if (this.settings) return;
    this.settings = JSON.parse(this.dataset.settings);
    if (location.protocol === "file:") return this.onDisk();
    this.starters = [];
    this.stopper = button("Stop", () => this.busy && python.stop("Stopped. Your text is as you left it."));
    this.stopper.hidden = true;
    this.bar = html("div", { class: "cb-bar" });
    this.said = html("span", { role: "status" });
    this.count = html("span", { class: "cb-note" });
    this.meter = html("progress", { hidden: "", "aria-label": "Progress" });
    this.status = html("div", { class: "cb-state" }, this.said, this.count, this.meter);
    this.warning = html("div", { class: "cb-warned", role: "alert" });
    this.results = new Results(this instanceof EditorConsole && ((line) => this.goTo(line)));
    // Before the editor's own handler, and hidden from the theme's shortcuts.
    this.addEventListener(
      "keydown",
      (event) => {
        if (
          event.key !== "Enter" ||
          !(
            event.ctrlKey ||
            event.metaKey ||
            /** @type {Element} */ (event.target).matches("input[type=text]:not([readonly])")
          )
        )
          return;
        event.preventDefault();
        this.run();
      },
      true,
    );
    this.addEventListener("keydown", (event) => event.stopPropagation());
    this.build();
  }

  onDisk() {
    const folder = decodeURIComponent(SITE.pathname).replace(/^\/(?=\w:)|(?<=.)\/$/g, "");
    const command = `casebook serve ${/^[\w/.:-]+$/.test(folder) ? folder : JSON.stringify(folder)}`;
    for (const note of this.querySelectorAll(":scope > p.cb-note")) note.remove();
    this.append(
      html(
        "p",
        { class: "cb-note cb-on-disk" },
        "A page opened from disk cannot run programs. Run ",
        html("code", {}, command),
        " and open the address that it prints.",
      ),
    );
  }

  starter(label, start, primary = true) {
    const node = html("button", { type: "button", class: primary ? "cb-go" : "", onclick: start }, label);
    this.starters.push(node);
    return node;
  }

  say(role, message) {
    this.status.dataset.role = role;
    this.said.textContent = message;
  }

  setBusy(busy) {
    if (!busy && document.activeElement === this.stopper) this.starters[0].focus();
    this.busy = busy;
    this.toggleAttribute("data-busy", busy);
    this.stopper.hidden = this.meter.hidden = !busy;
    this.count.textContent = "";
    // Not `disabled`, which would drop the keyboard's focus.
    for (const node of this.starters) node.setAttribute("aria-disabled", busy);
  }

  // Shows the reply, and resolves to it. It is empty if Python gave none, and has `outdated` if
  // the reader made a change meanwhile. `limit` may have `seconds`, and `late` to say after them.
  async ask(request, limit = {}) {
    if (this.busy) return {};
    this.setBusy(true);
    this.outdated = false;
    this.results.begin();
    this.editor?.mark([]);
    const improving = this.editor?.improve();
    const progress = new Progress(this);
    let reply = {};
    try {
      reply = await python.ask(request, {
        ...limit,
        progress: (report, fraction) => progress.show(report, fraction),
        printed: (more) => this.results.print(more),
      });
      progress.end();
      await improving;
      this.say(ROLES.includes(reply.role) ? reply.role : "unchecked", text(reply.status));
    } catch (error) {
      progress.end();
      this.say("unchecked", error.message);
    }
    this.results.end(reply, this.linesOnShow);
    this.setBusy(false);
    if (!this.outdated) this.showMarks(marksOf(reply, this.linesOnShow));
    else if (reply.status) this.outdate();
    return { ...reply, outdated: this.outdated };
  }

  showMarks(marks) {
    this.editor?.mark(marks);
    // Not from under the hands of someone who is typing.
    if (marks.length && !document.activeElement.closest(".cb-editor")) this.editor?.reveal(marks[0].line);
  }

  // The result on show, or on its way, is no longer that of the text on show.
  outdate() {
    this.outdated = true;
    if (this.busy || !this.status.dataset.role) return;
    this.say("", "Changed since the last run.");
    this.results.dim(true);
  }
}

// What a busy Console says: the stage of the work, how far it is, and for how long it has run.
class Progress {
  amount = "";
  running = false;
  seconds = 0;

  constructor(owner) {
    this.owner = owner;
    this.timer = setInterval(() => this.count(1), 1000);
  }

  show(report, fraction) {
    const { owner } = this;
    const [stage, amount = ""] = report.split(/: (.*)/);
    if (stage === "Running" && !this.running) Object.assign(this, { running: true, seconds: 0 });
    if (owner.said.textContent !== stage) owner.say("busy", stage);
    if (fraction === null) owner.meter.removeAttribute("value");
    else owner.meter.value = fraction;
    this.amount = amount;
    this.count(0);
  }

  count(more) {
    this.seconds += more;
    const time = this.running && this.seconds > 1 ? `${this.seconds} s` : "";
    const advice = this.running && this.seconds >= SLOW_SECONDS ? SLOW : "";
    this.owner.count.textContent = [this.amount, time, advice].filter(Boolean).join(" · ");
  }

  end() {
    clearInterval(this.timer);
  }
}

export class EditorConsole extends Console {
  page = null; // the element that holds the editor

  goTo(line) {
    this.editor.reveal(line);
    this.editor.focus();
    this.page.scrollIntoView({ block: "nearest" });
  }
}

export const field = (label, ...inputs) =>
  html("label", { class: "cb-field" }, html("span", {}, label), ...inputs);
export const textBox = (attributes) =>
  html("input", {
    type: "text",
    spellcheck: false,
    autocapitalize: "off",
    autocomplete: "off",
    ...attributes,
  });
