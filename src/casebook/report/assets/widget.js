// What explorers and the trace viewer share.

import { html } from "./dom.js";

export class Widget extends HTMLElement {
  // A subclass builds its controls here.
  start(_data) {}

  // Called again whenever the width changes.
  draw() {}

  async connectedCallback() {
    if (this.started || !this.dataset.pack) return;
    this.started = true;
    const bytes = Uint8Array.from(atob(this.dataset.pack), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const data = await new Response(stream).json();
    this.roles = Object.fromEntries(data.roles.map((role) => [role.name, role]));
    this.sentence = html("p", { class: "cb-sentence", "aria-live": "polite" });
    this.stage = html("div", { class: "cb-stage" });
    this.tip = html("div", { class: "cb-tip" });
    this.start(data);
    // JupyterLab's own shortcuts would otherwise take the keys.
    this.addEventListener("keydown", (event) => event.stopPropagation());
    this.setAttribute("data-lm-suppress-shortcuts", "");
    this.redraw();
    new ResizeObserver(() => {
      if (this.clientWidth && this.clientWidth !== this.width) requestAnimationFrame(() => this.redraw());
    }).observe(this);
    this.dataset.ready = "";
  }

  redraw() {
    this.width = this.clientWidth || 680;
    this.tip.textContent = "";
    this.draw();
  }
}
