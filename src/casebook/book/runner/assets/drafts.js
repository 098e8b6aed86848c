// A reader's text of one program. Every editor of it shows the same, in this tab and in others.
// A text that something other than typing replaces is set aside, so that none is lost.

import { Saved, savedUnder } from "./saved.js";
import { digest } from "./values.js";

// Until each file had one text, each Run button had a draft: "draft:listing of a.py:a_fixed.py".
const OF_A_BUTTON = /^draft:(.+ of .+):([^:]+)$/;

export function draftsOfButtons() {
  return savedUnder("draft:").flatMap((saved) => {
    const [, button, file] = saved.name.match(OF_A_BUTTON) ?? [];
    const { source } = saved.read();
    return file && typeof source === "string" ? [{ saved, button, file, source }] : [];
  });
}

// It fires "change" when its text, or the list of those set aside, has changed.
class Draft extends EventTarget {
  warning = ""; // why the last change was not saved
  unsaved = null; // { source }, while storage refuses it
  unsavedEarlier = new Map();
  typed = undefined; // the text as this tab last left it

  constructor(place) {
    super();
    this.place = place;
    this.saved = new Saved(`draft:${place}`);
    addEventListener("storage", ({ key }) => {
      if (key === this.saved.key || key?.startsWith(`casebook:earlier:${place}:`)) this.catchUp();
    });
    addEventListener("pageshow", () => this.catchUp()); // a page in the history hears nothing
  }

  // Undefined if there is no draft, so that a later edition's program shows.
  get source() {
    const { source } = this.unsaved ?? this.saved.read();
    return typeof source === "string" ? source : undefined;
  }

  // `shown` is the text that the reader changed to make this one.
  write(source, shown) {
    if (this.source !== shown) this.setAside(this.source, "Typed in another tab");
    this.warning = this.saved.write({ source });
    this.unsaved = this.warning ? { source } : null;
    this.typed = source;
    this.announce();
  }

  catchUp() {
    if (this.typed !== this.source) {
      this.setAside(this.typed, "Before a change in another tab");
      this.typed = undefined;
    }
    this.announce();
  }

  announce() {
    this.dispatchEvent(new Event("change"));
  }

  // Each has a key of its own, so that two tabs never write over each other's. True if it was saved.
  setAside(source, why) {
    if (!source?.trim()) return true;
    const saved = new Saved(`earlier:${this.place}:${digest(source)}-${source.length}`);
    const version = { source, why, when: Date.now() };
    const refused = saved.write(version);
    if (refused) this.unsavedEarlier.set(saved.name, { ...version, saved });
    return !refused;
  }

  // The latest first.
  get earlier() {
    const stored = savedUnder(`earlier:${this.place}:`).map((saved) => ({ ...saved.read(), saved }));
    const now = this.source;
    return [...stored, ...this.unsavedEarlier.values()]
      .filter(({ source }) => typeof source === "string" && source !== now)
      .sort((a, b) => b.when - a.when);
  }

  discard({ saved }) {
    saved.remove();
    this.unsavedEarlier.delete(saved.name);
    this.announce();
  }

  discardAll() {
    for (const version of this.earlier) this.discard(version);
    this.saved.remove();
    this.unsaved = null;
    this.typed = undefined;
  }

  // A listing's draft becomes the text. One that differs from it is set aside.
  adoptDraftsOfButtons(file) {
    const rank = ({ button }) =>
      button === `listing of ${file}` ? 0 : button.startsWith("listing of ") ? 1 : 2;
    const theirs = draftsOfButtons().filter((old) => old.file === file);
    for (const { saved, button, source } of theirs.sort((a, b) => rank(a) - rank(b))) {
      if (this.source === undefined) this.write(source, undefined);
      const kept = this.source === source ? !this.unsaved : this.setAside(source, `Typed in “${button}”`);
      if (kept) saved.remove();
    }
    this.typed = undefined;
  }
}

const drafts = new Map();

export function draftAt(place) {
  if (!drafts.has(place)) drafts.set(place, new Draft(place));
  return drafts.get(place);
}
