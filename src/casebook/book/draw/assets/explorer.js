// An explorer's controls. Python computed every scene; this only looks one up.

import { button, control, define, fill, html, spelt } from "../../../report/assets/dom.js";
import { drawScene } from "../../../report/assets/scene.js";
import { Widget } from "../../../report/assets/widget.js";
import { DRAWERS } from "./drawers.js";

const SLIDER_STEPS = 1000;

// `intervals` is [where each starts, what holds there].
function lookUp([starts, results], value) {
  return results[starts.findLastIndex((start) => start <= value)];
}

class Explorer extends Widget {
  drawers = DRAWERS;

  start(data) {
    this.data = data;
    this.wanted = { ...data.opening };
    this.notes = {};
    this.unpacked = new Map();
    this.updates = [];
    const presets = data.presets.map(([label, state]) =>
      this.pressable(
        label,
        () => this.set(state),
        () => Object.entries(state).every(([k, v]) => this.state[k] === v),
      ),
    );
    const rows = data.controls.map((c) => control(c.label, ...this[`make${c.type}`](c)));
    if (presets.length) rows.push(fill(control("Try", ...presets), { class: "cb-control cb-presets" }, []));
    this.replaceChildren(...rows, this.sentence, this.stage, this.tip);
  }

  // `notes` say, for a control, why it does not hold what was typed.
  set(changes, notes = {}) {
    this.notes = notes;
    Object.assign(this.wanted, changes);
    this.redraw();
  }

  // A limit holds a value down without forgetting it, so the value returns when the limit does.
  get state() {
    const limited = this.data.controls.filter((c) => c.atMost);
    const held = limited.map(({ name, atMost }) => [name, Math.min(this.wanted[name], this.wanted[atMost])]);
    return { ...this.wanted, ...Object.fromEntries(held) };
  }

  pressable(label, press, isPressed) {
    const made = button(label, press);
    this.updates.push(() => made.setAttribute("aria-pressed", isPressed()));
    return made;
  }

  makeChoice({ name, texts }) {
    return texts.map((text, at) =>
      this.pressable(
        text,
        () => this.set({ [name]: at }),
        () => this.state[name] === at,
      ),
    );
  }

  makeToggle({ name, label }) {
    const box = html("input", {
      type: "checkbox",
      "aria-label": label,
      onchange: () => this.set({ [name]: +box.checked }),
    });
    this.updates.push(() => (box.checked = this.state[name] === 1));
    return [box];
  }

  makeSlider({ name, label, texts }) {
    const oninput = () => this.set({ [name]: +slider.value });
    const slider = html("input", { type: "range", max: texts.length - 1, "aria-label": label, oninput });
    // As wide as its longest text, or the slider would change length under the pointer.
    const shown = html("output", {
      "aria-hidden": true,
      style: `min-width: ${Math.max(5, ...texts.map((text) => text.length))}ch`,
    });
    this.updates.push(() => {
      slider.value = this.state[name];
      slider.setAttribute("aria-valuetext", (shown.textContent = texts[this.state[name]]));
    });
    return [slider, shown];
  }

  makeNumber({ name, label, low, high, log, atMost }) {
    const [forth, back] = log ? [Math.log, Math.exp] : [(x) => x, (x) => x];
    const span = (forth(high) - forth(low)) / SLIDER_STEPS;
    const nearest = (value) => Math.min(high, Math.max(low, Math.round(value)));
    const slide = () => {
      // A key press must move it, even where a step is less than 1.
      const value = back(forth(low) + slider.value * span),
        was = this.state[name];
      const up = slider.value > (forth(was) - forth(low)) / span;
      this.set({ [name]: nearest(Math.round(value) === was && stepping ? was + (up ? 1 : -1) : value) });
    };
    let stepping = false;
    const slider = html("input", {
      type: "range",
      max: SLIDER_STEPS,
      "aria-label": label,
      oninput: slide,
      onkeydown: () => (stepping = true),
      onpointerdown: () => (stepping = false),
    });
    const onchange = () => {
      const value = box.value === "" ? this.wanted[name] : nearest(+box.value);
      const rule = `${label} must be a whole number from ${spelt(low)} to ${spelt(high)}`;
      const result = box.value === "" ? `it stays at ${spelt(value)}` : `${box.value} became ${spelt(value)}`;
      this.set(
        { [name]: value },
        { [name]: box.value !== "" && value === +box.value ? "" : `${rule}, so ${result}.` },
      );
    };
    const note = html("span", { class: "cb-changed", role: "status" });
    const held = () => {
      if (this.state[name] === this.wanted[name]) return "";
      const limit = this.data.controls.find((c) => c.name === atMost).label;
      return `${label} cannot exceed ${limit}, so ${spelt(this.wanted[name])} is held at ${spelt(this.state[name])}.`;
    };
    const box = html("input", {
      type: "number",
      min: low,
      max: high,
      "aria-label": `${label}, exactly`,
      onchange,
    });
    this.updates.push(() => {
      slider.value = (forth(this.state[name]) - forth(low)) / span;
      slider.setAttribute("aria-valuetext", (box.value = this.state[name]));
      note.textContent = [this.notes[name], held()].filter(Boolean).join(" ");
    });
    return [slider, box, note];
  }

  unpack(value) {
    if (Array.isArray(value)) return value.map((item) => this.unpack(item));
    if (value === null || typeof value !== "object") return value;
    if ("@" in value) {
      if (!this.unpacked.has(value["@"]))
        this.unpacked.set(value["@"], this.unpack(this.data.pool[value["@"]]));
      return this.unpacked.get(value["@"]);
    }
    const shape = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.unpack(item)]));
    if (shape.type === "Cells")
      shape.roles = [...shape.roles].map((c) => this.data.roles[c.charCodeAt(0) - 97].name);
    return shape;
  }

  draw() {
    const words = {},
      numbers = {};
    let position = 0;
    for (const c of this.data.controls) {
      const value = this.state[c.name],
        isNumber = c.type === "Number";
      position = position * c.count + (isNumber ? lookUp(c.classes, value) : value);
      words[c.name] = isNumber ? spelt(value) : c.texts[value];
      numbers[c.name] = isNumber ? value : c.numbers[value];
      for (const [name, intervals] of Object.entries(c.facts ?? {})) words[name] = lookUp(intervals, value);
    }
    const filled = (text) => text?.replace(/\{(\w+)\}/g, (whole, name) => words[name] ?? whole);
    const labelled = (item) => ({ ...item, label: filled(item.label), x: numbers[item.x] ?? item.x });
    const [sentence, panels, legend] = this.unpack({ "@": this.data.scenes[position] });
    const shown = panels.map((panel) => ({
      ...panel,
      title: filled(panel.title),
      markers: panel.markers?.map(labelled),
      levels: panel.levels?.map(labelled),
      arrows: panel.arrows?.map(labelled),
      boxes: panel.boxes?.map((box) => ({ ...box, text: filled(box.text) })),
    }));
    drawScene(this, filled(sentence), shown, { ...this.data.legend, ...Object.fromEntries(legend) });
    this.updates.forEach((update) => update());
  }
}

define("casebook-explorer", Explorer);
