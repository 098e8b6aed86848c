// What the reader typed, in localStorage, which no worker or sandboxed frame can open.
//   casebook:lab:NAME      { format: 1, reproduce, predict, fix, expose, accuse, earned, passed, earlier }; see lab_work.js
//   casebook:draft:PLACE   { format: 1, source }
//   casebook:earlier:PLACE:DIGEST   { format: 1, source, why, when }, a text that was set aside
//   casebook:settings:BUTTON and casebook:playground   { format: 1, chosen, "options-...": { arguments, ... } }
//   casebook:added:KEY     { format: 1, name, source, options }, a link or a file in the playground

import { html } from "../../../report/assets/dom.js";
import { parsed } from "./values.js";

const FORMAT = 1;

export class Saved {
  constructor(name) {
    this.name = name;
    this.key = `casebook:${name}`;
  }

  // Null if there is something that this book cannot read, and so must not replace.
  stored() {
    const json = localStorage.getItem(this.key),
      value = json === null ? { format: FORMAT } : parsed(json);
    return value?.format === FORMAT ? value : null;
  }

  read() {
    try {
      return this.stored() ?? {};
    } catch {
      return {}; // storage is turned off
    }
  }

  // Returns what to tell the reader if it was not saved. Other fields may be another tab's.
  write(changes) {
    try {
      const value = this.stored();
      if (!value)
        return "Not saved: this browser holds work that this version of the book cannot read. Download yours to keep it.";
      localStorage.setItem(this.key, JSON.stringify({ ...value, ...changes }));
      return "";
    } catch {
      return "Not saved: this browser's storage is full or turned off. Download your work to keep it.";
    }
  }

  remove() {
    if (savedUnder(this.name).length) localStorage.removeItem(this.key);
  }
}

// Everything whose name starts so.
export function savedUnder(prefix) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(`casebook:${prefix}`));
    return keys.sort().map((key) => new Saved(key.slice("casebook:".length)));
  } catch {
    return []; // storage is turned off
  }
}

export function saveAs(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
