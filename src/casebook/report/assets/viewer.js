// The trace viewer. It shows a finding, one block between two barriers, or one slot across a launch.

import { button, control, define, html, spelt, withCode } from "./dom.js";
import { drawCells } from "./picture/cells.js";
import { drawScene, table } from "./scene.js";
import {
  ascending,
  bufferPanel,
  distinct,
  flattened,
  grouped,
  numbersIn,
  OPERATIONS,
  placeName,
  roleOf,
  Slots,
  threadsPanel,
  upTo,
} from "./viewer_panels.js";
import { Widget } from "./widget.js";

const MOST_ROWS = 60;
const NOWHERE = { launch: null, block: null, phase: null };

const counted = (count, noun, nouns = `${noun}s`) => `${spelt(count)} ${count === 1 ? noun : nouns}`;
const stateAt = ({ launch, block, phase }, more) => ({
  launch,
  block,
  phase,
  thread: null,
  buffer: null,
  index: null,
  finding: null,
  problem: "",
  ...more,
});

class Viewer extends Widget {
  drawers = { Cells: drawCells };

  start(data) {
    this.data = data;
    const fields = Object.keys(data.accesses);
    this.all = data.accesses.line.map((_, at) =>
      Object.fromEntries(fields.map((f) => [f, data.accesses[f][at]])),
    );
    this.accesses = grouped(this.all, "launch");
    // A thread may be at fault where it touches no memory.
    const sides = data.findings.flatMap((finding) => finding.sides);
    this.places = grouped(
      [...this.all, ...sides].filter((place) => place.phase !== null),
      "launch",
    );
    this.state = data.findings.length
      ? this.atFinding(Number(this.dataset.finding ?? 0))
      : stateAt(this.all[0]);

    const select = (label, change) =>
      html("select", { "aria-label": label, onchange: (e) => change(+e.target.value) });
    const numbers = (label, change) => html("input", { type: "text", "aria-label": label, onchange: change });
    const go = (launch, block) =>
      this.set(stateAt(this.places.get(launch).find((p) => block === undefined || p.block === block)));
    const step = (by) =>
      this.set({ finding: null, phase: this.phases[this.phases.indexOf(this.state.phase) + by] });
    this.inputs = {
      finding: select("Finding", (finding) => this.set(this.atFinding(finding))),
      launch: select("Launch", (launch) => go(launch)),
      block: select("Block", (block) => go(this.state.launch, block)),
      back: button("Previous barrier", () => step(-1)),
      next: button("Next barrier", () => step(1)),
      thread: numbers("Thread", () => this.typedThread()),
      buffer: select("Array", () => this.typedSlot()),
      index: numbers("Slot", () => this.typedSlot()),
    };
    const { finding, launch, block, back, next, thread, buffer, index } = this.inputs;
    this.sides = html("div", { class: "cb-sides" });
    this.source = html("div");
    this.list = html("div", { class: "cb-accesses", tabindex: 0 });
    this.where = control("Where", launch, block);
    this.within = html(
      "div",
      {},
      control("When", back, next),
      control("Pick", "thread", thread, "or slot", buffer, index),
    );
    const dropped = `The trace is full: ${counted(data.dropped, "later access", "later accesses")} left out. Those of a finding are kept.`;
    this.replaceChildren(
      ...(data.findings.length ? [control("Finding", finding)] : []),
      ...(this.places.size ? [this.where] : []),
      this.within,
      this.sentence,
      this.sides,
      this.source,
      this.stage,
      this.tip,
      this.list,
      html("div", { class: "cb-note" }, data.dropped ? dropped : ""),
    );
  }

  atFinding(finding, side = this.data.findings[finding].sides[0]) {
    return stateAt(side ?? NOWHERE, { finding, thread: side?.thread ?? null });
  }

  set(changes) {
    this.state = { ...this.state, problem: "", ...changes };
    this.redraw();
  }

  pickThread(thread) {
    this.set(stateAt(this.state, { thread }));
  }

  pickSlot(buffer, index) {
    this.set(stateAt(this.state, { buffer, index }));
  }

  typedThread() {
    const parts = numbersIn(this.inputs.thread.value),
      thread = flattened(parts, this.launch.block);
    if (thread !== null) return this.pickThread(parts.length ? thread : null);
    this.set({
      problem: `There is no thread ${this.inputs.thread.value} in a block of ${this.launch.block.join(" × ")}.`,
    });
  }

  typedSlot() {
    const slots = this.slots.get(+this.inputs.buffer.value),
      parts = numbersIn(this.inputs.index.value);
    const index = parts.length ? slots.find(parts) : null;
    if (index !== null || !parts.length) return this.pickSlot(slots.id, index);
    const why = slots.view ? " that this launch touches" : `, which has the shape ${slots.shape.join(" × ")}`;
    const problem = `There is no slot ${this.inputs.index.value} in \`${slots.name}\`${why}.`;
    this.set(stateAt(this.state, { buffer: slots.id, problem }));
  }

  enterLaunch() {
    const { launch } = this.state;
    if (this.slots && this.launch === this.data.launches[launch]) return;
    this.launch = this.data.launches[launch];
    this.inLaunch = this.accesses.get(launch) ?? [];
    const buffers = [...grouped(this.inLaunch, "buffer")].sort(([a], [b]) => a - b);
    this.slots = new Map(
      buffers.map(([id, accesses]) => [id, new Slots(this.data.buffers[id], this.launch, accesses)]),
    );
  }

  threadName(thread) {
    return placeName(thread, this.launch.block);
  }

  blockName(block) {
    return placeName(block, this.launch.grid);
  }

  lineName({ file, line }) {
    return this.data.files.length > 1 ? `${line} of ${this.data.files[file].name}` : String(line);
  }

  draw() {
    this.enterLaunch();
    const { launch, block, phase, thread, index, problem } = this.state,
      finding = this.data.findings[this.state.finding];
    const inPhase = this.inLaunch.filter((access) => access.block === block && access.phase === phase);
    const chosen = this.chosen(inPhase);
    this.phases = distinct(
      (this.places.get(launch) ?? []).filter((place) => place.block === block),
      "phase",
    );
    const sentence =
      problem ||
      (finding ? `${finding.kind}: ${finding.message}. Seen ${finding.seen}.` : this.summary(chosen));
    drawScene(this, sentence, launch === null ? [] : this.panels(inPhase, chosen, finding?.sides ?? []), {
      slack: "outside the array",
    });
    this.showSides(finding?.sides ?? []);
    if (finding)
      this.showSource(
        [finding, ...finding.lines].map((line) => ({ ...line, fault: true })),
        chosen,
      );
    else
      this.showSource(
        chosen.filter((access) => access.fault),
        chosen,
        inPhase[0],
      );
    this.showAccesses(
      thread === null && index === null ? [] : chosen,
      finding ? this.summary(chosen, false) : "",
    );
    this.showControls();
  }

  chosen(inPhase) {
    const { block, phase, thread, buffer, index } = this.state;
    if (thread !== null) return inPhase.filter((access) => access.thread === thread);
    if (index === null) return inPhase;
    // Other blocks share a global slot, and no barrier orders them.
    const global = this.data.buffers[buffer].space === "global";
    const meets = (a) => (a.block === block ? a.phase === phase || a.phase === null : global);
    return this.inLaunch.filter(
      (access) => access.buffer === buffer && access.index === index && meets(access),
    );
  }

  summary(chosen, withEnd = true) {
    const { launch, block, phase, thread, buffer, index } = this.state;
    if (launch === null) return "";
    let what = `${counted(distinct(chosen, "thread").length, "thread")} made`;
    if (thread !== null) what = `thread ${this.threadName(thread)} made`;
    else if (index !== null) {
      what = `\`${this.slots.get(buffer).label(index)}\` met${chosen.some((a) => a.block !== block) ? ", counting other blocks," : ""}`;
    }
    const ends = this.data.barriers.find(([l, b, p]) => l === launch && b === block && p === phase);
    const end = ends
      ? `the one on line ${this.lineName({ file: ends[3], line: ends[4] })}`
      : this.data.dropped
        ? ""
        : "the end";
    const when =
      phase === null
        ? ""
        : ` after ${counted(phase, "barrier")}${end && withEnd ? ` and before ${end}` : ""},`;
    const faults = withEnd ? [...new Set(chosen.map((access) => access.fault).filter(Boolean))] : [];
    return (
      `In block ${this.blockName(block)},${when} ${what} ${counted(chosen.length, "access", "accesses")}` +
      `${this.data.dropped ? " that the trace kept" : ""}${faults.length ? `. Found: ${faults.join(", ")}` : ""}.`
    );
  }

  panels(inPhase, chosen, sides) {
    const { block, thread, buffer, index } = this.state,
      here = chosen.filter((access) => access.block === block);
    const ours = sides.filter((side) => side.block === block),
      named = this.all[sides[0]?.access];
    const mark = index === null ? named : { buffer, index };
    const threads = threadsPanel(
      this.launch.block,
      index === null ? inPhase : here,
      ours.map((side) => side.thread),
      thread,
      (t) => this.pickThread(t),
    );
    const shown = grouped(thread === null ? inPhase : here, "buffer");
    const urgency = ([id, accesses]) =>
      (id === named?.buffer ? 2 : 0) + Number(accesses.some((access) => access.fault));
    const buffers = [...grouped(inPhase, "buffer")]
      .sort((a, b) => urgency(b) - urgency(a))
      .map(([id, touched]) =>
        bufferPanel(
          this.slots.get(id),
          touched,
          shown.get(id) ?? [],
          id === mark?.buffer ? mark.index : undefined,
          (i) => this.pickSlot(id, i),
        ),
      );
    return [threads, ...buffers];
  }

  slotName({ name, subscript, buffer, index }) {
    return `\`${name && subscript ? `${name}[${subscript}]` : this.slots.get(buffer).label(index)}\``;
  }

  showSides(sides) {
    const { finding, block, thread } = this.state;
    const rows = sides.map((side) => {
      const access = this.all[side.access],
        who = `thread ${this.threadName(side.thread)} of block ${this.blockName(side.block)}`;
      const choice = button(who, () => this.set(this.atFinding(finding, side)));
      choice.setAttribute("aria-pressed", side.block === block && side.thread === thread);
      choice.disabled = side !== sides[0] && side.phase === null;
      const did = access
        ? `: ${OPERATIONS[access.operation]} of ${this.slotName(access)}, value ${access.value}`
        : "";
      return html("div", {}, choice, html("span", {}, ...withCode(`line ${this.lineName(side)}${did}`)));
    });
    this.sides.replaceChildren(...rows);
  }

  // A listing for each file that has a line at fault or a chosen access, opened at the first.
  showSource(faults, chosen, fallback) {
    const marked = [...faults, ...chosen],
      files = grouped(marked.length || !fallback ? marked : [fallback], "file");
    this.source.replaceChildren();
    for (const [file, [anchor]] of files) {
      const linesOf = (places) =>
        new Set(places.filter((place) => place.file === file).map((place) => place.line));
      const faulty = linesOf(faults),
        lit = linesOf(chosen);
      const rows = this.data.files[file].lines.map((text, at) => {
        const [style, sign] = faulty.has(at + 1)
          ? ["cb-lit", "×"]
          : lit.has(at + 1)
            ? ["cb-added", "▸"]
            : ["", " "];
        return html("div", { class: style }, html("span", { class: "cb-number" }, `${at + 1} ${sign}`), text);
      });
      const listing = html("div", { class: "cb-listing", tabindex: 0 }, html("div", {}, ...rows));
      this.source.append(html("div", { class: "cb-note cb-file" }, this.data.files[file].name), listing);
      listing.scrollTop = (rows[anchor.line - 1]?.offsetTop ?? 0) - 100;
    }
  }

  showAccesses(chosen, heading) {
    const rows = chosen.slice(0, MOST_ROWS).map((access) => [
      this.slotName(access),
      {
        role: roleOf([access]),
        text: OPERATIONS[access.operation] + (access.fault ? `: ${access.fault}` : ""),
      },
      access.value,
      this.lineName(access),
      this.threadName(access.thread),
      this.blockName(access.block),
    ]);
    const title = `${heading} ${chosen.length > MOST_ROWS ? `These are the first ${MOST_ROWS}.` : ""}`.trim();
    const header = ["slot", "access", "value", "line", "thread", "block"];
    this.list.replaceChildren(...(rows.length ? [table(this, { title, header, rows })] : []));
    this.list.hidden = !rows.length;
  }

  showControls() {
    const { inputs, state, data } = this,
      nowhere = state.launch === null;
    const offer = (name, values, label, none) => {
      const unchosen =
        none && state[name] === null ? [html("option", { value: "", disabled: "" }, none)] : [];
      inputs[name].replaceChildren(
        ...unchosen,
        ...values.map((value) => html("option", { value }, label(value))),
      );
      inputs[name].value = state[name] ?? (none ? "" : values[0]);
    };
    const findingName = (at) =>
      `${at + 1}. ${data.findings[at].kind}, line ${this.lineName(data.findings[at])}`;
    offer("finding", upTo(data.findings.length), findingName, `Go to one of ${spelt(data.findings.length)}`);
    offer(
      "launch",
      ascending(this.places.keys()),
      (launch) => `launch ${launch}: ${data.launches[launch].kernel}`,
      "Go to a launch",
    );
    this.within.hidden = this.tip.hidden = inputs.block.hidden = nowhere;
    if (nowhere) return;
    const blocks = ascending([state.block, ...distinct(this.places.get(state.launch) ?? [], "block")]);
    offer("block", blocks, (block) => `block ${this.blockName(block)}`);
    offer("buffer", [...this.slots.keys()], (buffer) => this.slots.get(buffer).names.join(" and "));
    inputs.buffer.disabled = inputs.index.disabled = !this.slots.size;
    inputs.thread.value = state.thread === null ? "" : this.threadName(state.thread).replace(/[()]/g, "");
    inputs.index.value = state.index === null ? "" : this.slots.get(state.buffer).subscript(state.index);
    inputs.back.disabled = this.phases.indexOf(state.phase) < 1;
    inputs.next.disabled = this.phases.indexOf(state.phase) === this.phases.length - 1;
  }
}

define("casebook-viewer", Viewer);
