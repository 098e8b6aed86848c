// Makes elements. Text only ever goes into text nodes.

export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const spelt = (number) => number.toLocaleString("en-US", { maximumFractionDigits: 6 });
export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
export const button = (label, onclick) => html("button", { type: "button", onclick }, label);
export const control = (label, ...inputs) =>
  html(
    "div",
    { class: "cb-control", role: "group", "aria-label": label },
    html("span", {}, label),
    ...inputs,
  );

export function define(name, widget) {
  if (!customElements.get(name)) customElements.define(name, widget);
}
