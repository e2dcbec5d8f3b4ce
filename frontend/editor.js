// Puts CodeMirror in front of each text area that has data-editor. The text area stays the form's field, and other
// scripts talk only to it: it fires "input" on each edit here, and a "change" on it is copied here.
import { indentWithTab } from "@codemirror/commands";
import { cpp } from "@codemirror/lang-cpp";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { Compartment, EditorState, Prec } from "@codemirror/state";
import { keymap, MatchDecorator, Decoration, ViewPlugin } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";

// The classes that Pygments gives, so that one palette colours both.
const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null, tags.self], class: "k" },
  { tag: [tags.typeName, tags.namespace], class: "kt" },
  { tag: [tags.function(tags.variableName), tags.function(tags.definition(tags.variableName))], class: "nf" },
  { tag: tags.className, class: "nc" },
  { tag: [tags.string, tags.character], class: "s" },
  { tag: tags.number, class: "m" },
  { tag: tags.comment, class: "c" },
  { tag: [tags.processingInstruction, tags.meta], class: "cp" },
]);

const cudaWords = new MatchDecorator({
  regexp: /\b(__(global|device|host|shared|constant|restrict|forceinline)__|(thread|block)Idx|(block|grid)Dim)\b/g,
  decoration: Decoration.mark({ class: "cuda-word" }),
});

const cuda = ViewPlugin.define(
  (view) => ({
    marks: cudaWords.createDeco(view),
    update(update) {
      this.marks = cudaWords.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);

// When Chrome itself types over coloured text, it copies the colour into a style attribute, which the policy refuses.
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to } = view.state.selection.main;
    if (inputType !== "insertText" || !data || from === to) return false;
    const insert = () => view.state.update(view.state.replaceSelection(data), { userEvent: "input.type" });
    const handlers = view.state.facet(EditorView.inputHandler);
    if (!handlers.some((handler) => handler(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});

const languageOf = (area) => (area.dataset.editor.endsWith(".py") ? python() : [cpp(), cuda]);

function attach(area) {
  const language = new Compartment();
  const view = new EditorView({
    doc: area.value,
    extensions: [
      // The page submits on Ctrl-Enter, which would otherwise add a line here too.
      Prec.highest(keymap.of(["Mod-Enter", "Ctrl-Enter"].map((key) => ({ key, run: () => true })))),
      basicSetup,
      typingOverSelection,
      keymap.of([indentWithTab]),
      indentUnit.of("    "),
      language.of(languageOf(area)),
      syntaxHighlighting(colours),
      EditorState.phrases.of(JSON.parse(area.dataset.phrases)),
      EditorView.cspNonce.of(document.querySelector("script[nonce]").nonce),
      EditorView.contentAttributes.of({ "aria-label": area.ariaLabel, tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        if (!update.docChanged) return;
        area.value = update.state.doc.toString();
        area.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    ],
  });
  area.addEventListener("change", () => {
    const changes = { from: 0, to: view.state.doc.length, insert: area.value };
    view.dispatch({ changes, effects: language.reconfigure(languageOf(area)) });
  });
  area.addEventListener("reveal", () => {
    view.dispatch({ selection: { anchor: area.selectionStart, head: area.selectionEnd }, scrollIntoView: true });
    view.focus();
  });
  area.after(view.dom);
  area.hidden = true;
}

const attachAll = () => document.querySelectorAll("textarea[data-editor]").forEach(attach);
attachAll();
document.addEventListener("swap", attachAll);
