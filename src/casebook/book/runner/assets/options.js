// The boxes under an editor: the program's arguments, and the checker's options.

import { html } from "../../../report/assets/dom.js";
import { field, textBox } from "./console.js";
import { text } from "./values.js";

export class OptionsForm {
  // `interleavings` describes each value of --interleave.
  constructor(interleavings, onchange) {
    this.interleavings = interleavings;
    const oninput = () => {
      this.nameDefault();
      onchange();
    };
    const turns = Object.entries(interleavings).map(([value, words]) =>
      html("option", { value }, `${value}: ${words}`),
    );
    this.inputs = {
      arguments: textBox({ placeholder: "--help lists them", oninput }),
      interleave: html("select", { onchange: oninput }, html("option", { value: "" }), ...turns),
      warp_order: textBox({ placeholder: "reverse, or 1 0", oninput }),
      orders: textBox({ placeholder: "such as 4", oninput }),
      flags: textBox({ placeholder: "--order, --steps or --blocks", oninput }),
    };
    this.node = html(
      "div",
      { class: "cb-fields" },
      field("Arguments", this.inputs.arguments),
      field("Threads take turns", this.inputs.interleave),
      field("Order of warps", this.inputs.warp_order),
      field("Random orders", this.inputs.orders),
      field("Checker's flags", this.inputs.flags),
    );
  }

  get values() {
    return Object.fromEntries(Object.entries(this.inputs).map(([name, input]) => [name, input.value]));
  }

  set values(options) {
    for (const [name, input] of Object.entries(this.inputs)) input.value = text(options[name]);
    if (this.inputs.interleave.selectedIndex < 0) this.inputs.interleave.value = "";
    this.nameDefault();
  }

  // The checker's default changes with an order of warps, which would mean little if all ran in step.
  nameDefault() {
    const usual = this.interleavings[this.inputs.warp_order.value.trim() ? "none" : "blocks"];
    this.inputs.interleave.options[0].text = `${usual} (default)`;
  }
}
