// The editor: CodeMirror, with findings marked on their lines. The build bundles this file.
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  WidgetType,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";

// The classes of the book's listings, so that both themes colour them alike.
const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null, tags.meta], class: "cb-k" },
  { tag: [tags.number, tags.string, tags.function(tags.definition(tags.variableName))], class: "cb-mi" },
  { tag: tags.comment, class: "cb-c1" },
]);

class Remark extends WidgetType {
  constructor(mark) {
    super();
    this.mark = mark;
  }

  toDOM() {
    const className = `cb-remark cb-remark-${this.mark.severity}`;
    return Object.assign(document.createElement("div"), { className, textContent: this.mark.text });
  }
}

/** @type {import("@codemirror/state").StateEffectType<import("@codemirror/view").DecorationSet>} */
const setMarks = StateEffect.define();
const marks = StateField.define({
  create: () => Decoration.none,
  // An edit drops them, since they speak of the text that ran.
  update: (shown, change) =>
    change.effects.find((effect) => effect.is(setMarks))?.value ??
    (change.docChanged ? Decoration.none : shown),
  provide: (field) => EditorView.decorations.from(field),
});

export class CodeEditor {
  constructor(parent, { label, onchange }) {
    this.extensions = [
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      history(),
      bracketMatching(),
      pythonLanguage,
      indentUnit.of("    "),
      indentOnInput(),
      syntaxHighlighting(COLOURS),
      marks,
      // Tab is not bound, so it leaves the editor. Mod-Enter is the page's.
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap]),
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of((update) => update.docChanged && onchange()),
    ];
    this.view = new EditorView({ parent });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  // Another file, with a history of its own.
  open(text) {
    this.view.setState(EditorState.create({ doc: text, extensions: this.extensions }));
  }

  // An edit that can be undone. Only what differs changes, so the cursor and the view stay.
  replace(text) {
    const old = this.text;
    const most = Math.min(old.length, text.length);
    let [from, after] = [0, 0];
    while (from < most && old[from] === text[from]) from++;
    while (from + after < most && old.at(-1 - after) === text.at(-1 - after)) after++;
    this.view.dispatch({
      changes: { from, to: old.length - after, insert: text.slice(from, text.length - after) },
      annotations: isolateHistory.of("full"),
    });
  }

  // Each is { line, severity }, and has `text` if that is to stand under the line.
  mark(all) {
    const { doc } = this.view.state;
    const ranges = all
      .filter(({ line }) => line >= 1 && line <= doc.lines)
      .flatMap((mark) => [
        Decoration.line({ class: `cb-marked-${mark.severity}` }).range(doc.line(mark.line).from),
        ...(mark.text
          ? [
              Decoration.widget({ widget: new Remark(mark), block: true, side: 1 }).range(
                doc.line(mark.line).to,
              ),
            ]
          : []),
      ]);
    // A remark sticks beside the line numbers while a long line is scrolled.
    this.view.dom.style.setProperty("--cb-gutter", `${this.view.contentDOM.offsetLeft}px`);
    this.view.dispatch({ effects: setMarks.of(Decoration.set(ranges, true)) });
  }

  // Scrolls the editor, and leaves the page where it is.
  reveal(number) {
    const { view } = this,
      { doc } = view.state,
      { from } = doc.line(Math.min(Math.max(number, 1), doc.lines));
    const place = () =>
      (view.scrollDOM.scrollTop = view.lineBlockAt(from).top - view.scrollDOM.clientHeight / 2.5);
    view.dispatch({ selection: { anchor: from } });
    requestAnimationFrame(place); // once the lines have been measured
  }

  focus() {
    this.view.focus();
  }
}
