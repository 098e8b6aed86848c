// A reader's work on one lab, as it is saved: an answer for each part, and those that have passed.

import { Saved } from "./saved.js";
import { isRecord, list } from "./values.js";

export const EXERCISES = ["predict", "fix", "expose"];
const OF_A_MYSTERY = ["accuse", "fix"];
const FIELDS = ["reproduce", ...EXERCISES, "accuse", "earned", "passed"];

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const record = (value) => (isRecord(value) ? value : {});
const workIn = (stored) => Object.fromEntries(FIELDS.map((name) => [name, stored[name]]));
const isBlank = (work) => same(work, {});

// Each method that writes returns what to tell the reader if it was not saved.
export class LabWork {
  constructor(lab) {
    this.saved = new Saved(`lab:${lab}`);
    this.exercises = lab.startsWith("mystery_") ? OF_A_MYSTERY : EXERCISES;
  }

  answer(part) {
    return this.saved.read()[part];
  }

  // The last answer that passed.
  earned(exercise) {
    return record(this.saved.read().earned)[exercise];
  }

  // `passed` lists the ticks that were saved without the answers that earned them.
  isUnconfirmed(exercise) {
    return list(this.saved.read().passed).includes(exercise);
  }

  isTicked(exercise) {
    const earned = this.earned(exercise);
    return this.isUnconfirmed(exercise) || (earned !== undefined && same(earned, this.answer(exercise)));
  }

  get ticked() {
    return this.exercises.filter((exercise) => this.isTicked(exercise));
  }

  keep(part, answer) {
    if (same(answer, this.answer(part))) return "";
    return this.saved.write({ [part]: answer, passed: this.unconfirmedBut(part) });
  }

  // `answer` is the one that was graded, which the reader may have changed since.
  judge(exercise, answer, passed) {
    const earned = record(this.saved.read().earned);
    if (passed) earned[exercise] = answer;
    else if (same(earned[exercise], answer)) delete earned[exercise];
    return this.saved.write({ earned, passed: this.unconfirmedBut(exercise) });
  }

  unconfirmedBut(part) {
    return list(this.saved.read().passed).filter((exercise) => exercise !== part);
  }

  get isBlank() {
    return isBlank(workIn(this.saved.read()));
  }

  get hasEarlier() {
    return isRecord(this.saved.read().earlier);
  }

  startAgain() {
    return this.isBlank ? "" : this.putAside({});
  }

  // The present work takes the earlier work's place, so a second call undoes the first.
  bringBackEarlier() {
    return this.putAside(record(this.saved.read().earlier));
  }

  putAside(next) {
    const earlier = this.isBlank ? undefined : workIn(this.saved.read());
    return this.saved.write({ ...workIn(next), earlier });
  }
}
