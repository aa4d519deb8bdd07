// One image's tags, with a box to add more. The box is made once, so it keeps its text and focus.

function shownTags(editor) {
  const tags = new Map(editor.data.tags.map((one) => [one.text.toLowerCase(), one]));
  const edits = editor.unhandled.filter((event) => event.type === "edited" && event.pairs[0][0] === editor.data.image);
  for (const { pairs, texts } of edits)
    texts.forEach((text, at) => {
      const [, tag, present] = pairs[at];
      if (present) tags.set(text.toLowerCase(), { text, tag, kind: "" });
      else tags.delete(text.toLowerCase());
    });
  return [...tags.values()];
}

// Each of `tags` has its `text` on screen, and its identity as `tag`.
function edit(editor, tags, present) {
  const pairs = tags.map(({ tag }) => [editor.data.image, tag, present]);
  if (pairs.length) send(editor, { type: "edited", pairs, texts: tags.map(({ text }) => text) });
  editor.input.focus();
}

function addTyped(editor) {
  const { input, data } = editor;
  const typed = input.value.trim();
  const texts = (data.vocabulary.includes(typed) ? [typed] : typed.split(";")).map((text) => text.trim());
  input.value = "";
  edit(editor, texts.filter(Boolean).map((text) => ({ text, tag: [text, data.last_rename] })), true);
}

// See openImage.
function catchUp(editor) {
  const { typing } = outbox;
  typing?.stop();
  outbox.typing = null;
  for (const key of typing?.image === editor.data.image ? typing.keys : []) {
    if (key === "Enter") addTyped(editor);
    else editor.input.value = key === "Backspace" ? editor.input.value.slice(0, -1) : editor.input.value + key;
  }
}

function drawTags(editor) {
  const tags = shownTags(editor);
  editor.root.dataset.saving = editor.unhandled.length > 0;
  const drawn = JSON.stringify(tags);
  if (drawn === editor.drawn) return;
  editor.drawn = drawn;
  const chips = tags.map(({ text, tag, kind }) =>
    element(
      "span",
      `chip editable ${kind}`,
      element("span", "", text),
      kind && button("", `Confirm the machine tag ${text}`, () => edit(editor, [{ text, tag }], true), "✓"),
      button("", `Remove ${text}`, () => edit(editor, [{ text, tag }], false), "✕"),
    ),
  );
  editor.chips.replaceChildren(...(chips.length ? chips : [element("span", "muted", "no tags")]));
}

function create(editor) {
  editor.chips = element("div", "chips");
  editor.options = Object.assign(element("datalist", ""), { id: "tags" });
  editor.input = Object.assign(element("input", ""), { placeholder: "Type a tag and press Enter" });
  editor.input.setAttribute("aria-label", "Add a tag");
  editor.input.setAttribute("list", "tags");
  editor.input.onkeydown = (event) => {
    // Streamlit would take letters for its own shortcuts.
    if (event.key !== "Escape" && event.key !== "Tab") event.stopPropagation();
    if (event.key === "Enter" && !event.isComposing) addTyped(editor);
  };
  editor.root.append(editor.chips, editor.input, editor.options);
}

export default function (run) {
  const editor = take(connect(run, drawTags));
  if (!editor.input) create(editor);
  if (editor.before?.image !== editor.data.image) {
    editor.input.value = "";
    editor.input.focus();
    catchUp(editor);
  }
  if (String(editor.before?.vocabulary) !== String(editor.data.vocabulary))
    editor.options.replaceChildren(...editor.data.vocabulary.map((tag) => new Option(tag)));
  drawTags(editor);
}
