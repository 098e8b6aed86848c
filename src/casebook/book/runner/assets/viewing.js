// The sandboxed frame that shows a trace. A trace comes from a program, so the page never opens it.

import "../../../report/assets/viewer.js";

addEventListener("message", ({ source, ports: [port] }) => {
  if (source !== parent) return;
  const frame = document.querySelector(".cb-frame");
  document.body.style.margin = "0";
  frame.setAttribute("style", "border: 0; margin: 0; padding: 3px");
  port.onmessage = ({ data: { pack, finding, theme, look } }) => {
    document.documentElement.dataset.theme = theme;
    Object.assign(document.body.style, look);
    document.body.style.colorScheme = theme;
    document.body.style.setProperty("--pst-color-background", look.backgroundColor); // as the theme does
    if (!pack) return;
    const viewer = document.createElement("casebook-viewer");
    Object.assign(viewer.dataset, { pack, finding });
    frame.replaceChildren(viewer);
  };
  new ResizeObserver(() => port.postMessage(document.body.offsetHeight)).observe(document.body);
});
