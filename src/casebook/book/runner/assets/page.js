// The script of every page of the site.

import "../../assets/narrow.js";
import { define } from "../../../report/assets/dom.js";
import { Answers, Fix, LabHead, showProgress } from "./lab.js";
import { Accuse, Grade, MysteryHead } from "./mystery.js";
import { Playground } from "./playground.js";
import { Runner } from "./runner.js";

// Once the elements have their contents.
addEventListener("DOMContentLoaded", () => {
  define("casebook-runner", Runner);
  define("casebook-playground", Playground);
  for (const exercise of ["reproduce", "predict", "expose"])
    define(`casebook-${exercise}`, class extends Answers {});
  define("casebook-fix", Fix);
  define("casebook-lab", LabHead);
  define("casebook-accuse", Accuse);
  define("casebook-grade", Grade);
  define("casebook-mystery", MysteryHead);
  showProgress();
  addEventListener("storage", showProgress);
});
