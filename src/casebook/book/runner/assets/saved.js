// What the reader typed, in localStorage, which no worker or sandboxed frame can open.
//   casebook:lab:NAME      { format: 1, reproduce, predict, fix, expose, passed: [exercise, ...] }
//   casebook:draft:PLACE   { format: 1, source }

import { html } from "../../../report/assets/dom.js";
import { parsed } from "./values.js";

const FORMAT = 1;

export class Saved {
  constructor(key) {
    this.key = `casebook:${key}`;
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
}

export function saveAs(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
