// A page of cards, to look at or to decide on.

const CHOICES = [
  ["accepted", "Accept", "a"],
  ["rejected", "Reject", "r"],
  ["skipped", "Skip", "s"],
];
const OUTCOMES = { accepted: "✓ Accepted", rejected: "✕ Rejected", skipped: "Skipped" };

const subjectOf = ({ image, proposal }) => JSON.stringify([image, proposal]);
const subjectsOf = ({ cards }) => cards.filter((card) => card.proposal).map(subjectOf);

// As `awaited`, for one pair.
function awaitedOn(gallery, image, tag) {
  return awaited(gallery, (step) => answerIn(step, image, tag) !== undefined);
}

function statusOf(gallery, card) {
  if (!card.proposal) return card.status;
  const { tag, present } = card.proposal;
  const step = awaitedOn(gallery, card.image, tag);
  if (step) return answerIn(step, card.image, tag) === present ? "accepted" : "rejected";
  if (step === undefined && card.status) return card.status;
  return outbox.skips.some((skip) => skip.subjects.includes(subjectOf(card))) ? "skipped" : "";
}

function openCards(gallery) {
  return gallery.data.cards.filter((card) => card.proposal && !statusOf(gallery, card));
}

function choose(gallery, cards, type) {
  if (isLeaving(gallery)) return;
  const mayChange = (status) => (type === "skipped" ? !status : status !== type);
  cards = cards.filter((card) => card?.proposal && mayChange(statusOf(gallery, card)));
  if (!cards.length) return;
  // A skip is not saved. It is kept with the steps that it followed, for undo.
  if (type === "skipped") outbox.skips.push({ subjects: cards.map(subjectOf), after: ownSteps() });
  else send(gallery, { type, pairs: cards.flatMap((card) => answersTo(card, type)) });
  showStatus(gallery);
}

function answersTo({ image, proposal: { tag, present, swap } }, type) {
  const answer = present === (type === "accepted");
  return swap ? [[image, tag, answer], [image, swap, !answer]] : [[image, tag, answer]];
}

// The keys go back to the card whose skip or decision is undone.
function undo(gallery) {
  const [skip, last] = [outbox.skips.at(-1), ownSteps().at(-1)];
  const isSkip = skip && (!last || skip.after.includes(last));
  const step = isSkip ? outbox.skips.pop() : undoLastStep(gallery);
  const isUndone = (card) =>
    isSkip ? skip.subjects.includes(subjectOf(card)) : step && answerIn(step, card.image, card.proposal.tag) !== undefined;
  const index = gallery.data.cards.findIndex((card) => card.proposal && isUndone(card));
  moveCursor(gallery, index < 0 ? gallery.cursor : index, true);
}

function bar({ label, value }) {
  const fill = element("i", "");
  fill.style.width = `${100 * Math.min(Math.max(value, 0), 1)}%`;
  const track = element("span", "track", fill);
  return element("div", "bar", element("span", "", label), track, value.toFixed(2));
}

function heading([title, score]) {
  const name = Object.assign(element("b", "", title), { title });
  return title || score ? [element("header", "", name, element("span", "", score))] : [];
}

function reason([note, evidence, isBeside], gallery) {
  const pictures = evidence.filter((one) => one.picture).map((one) => picture(gallery, one, "small"));
  if (!note && !pictures.length) return [];
  const text = Object.assign(element("p", "", note), { title: note });
  const row = pictures.length > 0 && element("div", "evidence", ...pictures);
  return [element("div", isBeside ? "reason beside" : "reason", row, text)];
}

// A tick with a tag is a decision: unticking rules the tag out, and ticking undoes that. One
// without only chooses images for a button.
function tickState(gallery, image, { tag, is_ticked, action }) {
  if (!tag) {
    const event = gallery.unhandled.findLast((event) => event.type === "ticked" && event.image === image);
    return { isTicked: event?.on ?? is_ticked };
  }
  const step = awaitedOn(gallery, image, tag);
  if (step === undefined) return { isTicked: is_ticked, action };
  return { isTicked: !step || answerIn(step, image, tag), action: step?.id };
}

function tickBox(gallery, image, { name, label, is_fixed }) {
  const box = Object.assign(element("input", ""), { type: "checkbox", disabled: is_fixed });
  box.setAttribute("aria-label", `${name} ${image}`.trim());
  box.onchange = () => {
    const { tag } = box.tick;
    if (!tag) send(gallery, { type: "ticked", image, on: box.checked });
    else if (!box.checked) send(gallery, { type: "unticked", pairs: [[image, tag, false]] });
    else send(gallery, { type: "undo", action: tickState(gallery, image, box.tick).action });
  };
  return element("label", label ? "tick" : "tick alone", box, label && element("span", "", label));
}

function showTicks(gallery, node, { image, ticks }) {
  const boxes = [...node.querySelectorAll(".tick input")];
  ticks.forEach((tick, at) => Object.assign(boxes[at], { tick, checked: tickState(gallery, image, tick).isTicked }));
  node.classList.toggle("unticked", boxes.length > 0 && !boxes.some((box) => box.checked));
}

// The parts of a card that may change: what each shows of it, and how that is drawn.
const DETAILS = {
  heading: [(card) => [card.title, card.score], heading],
  ticks: [
    (card) => card.ticks.map(({ name, label, is_fixed }) => [card.image, { name, label, is_fixed }]),
    (ticks, gallery) => ticks.map((one) => tickBox(gallery, ...one)),
  ],
  rows: [(card) => card.rows, (rows) => rows.map(chipRow)],
  bars: [(card) => card.bars, (bars) => bars.map(bar)],
  why: [(card) => [card.note, card.evidence, card.bars.length > 0], reason],
};

function drawDetails(gallery, node, card) {
  for (const [name, [of, draw]] of Object.entries(DETAILS)) {
    const [part, shown] = [node.querySelector(`.detail.${name}`), JSON.stringify(of(card))];
    if (part.shown !== shown) part.replaceChildren(...draw(of(card), gallery));
    part.shown = shown;
  }
}

function drawCard(gallery, card) {
  const now = () => gallery.data.cards[[...node.parentNode.children].indexOf(node)];
  const choices = CHOICES.map(([type, label, key]) =>
    button(type, `${label} (${key.toUpperCase()})`, () => choose(gallery, [now()], type), label),
  );
  const node = element(
    "article",
    card.proposal ? "card decidable" : "card",
    picture(gallery, card, "main"),
    element("span", "outcome"),
    ...Object.keys(DETAILS).map((name) => element("div", `detail ${name}`)),
    card.proposal && element("footer", "", ...choices),
  );
  node.onpointerdown = () => moveCursor(gallery, [...node.parentNode.children].indexOf(node), false);
  return node;
}

function drawToolbar(gallery) {
  const key = (text) => element("kbd", "", text);
  const wholePage = CHOICES.map(([type, label, letter]) =>
    button(
      `${type} whole-page`,
      `${label} every undecided card on this page (Shift+${letter.toUpperCase()})`,
      () => choose(gallery, openCards(gallery), type),
      `${label} page`,
    ),
  );
  const undoButton = button("undo", "Undo (U)", () => undo(gallery), "Undo");
  const next = button("next", "Next page (N)", () => turn(gallery, 1), "Next page");
  const keys = element(
    "span",
    "keys",
    ...[key("←"), key("→"), "move ", key("A"), "accept ", key("R"), "reject ", key("S"), "skip ", key("U"), "undo"],
  );
  return element("nav", "", ...wholePage, undoButton, keys, newerButton(gallery), element("span", "count"), next);
}

function showStatus(gallery) {
  const { root, data } = gallery;
  root.querySelectorAll(".card").forEach((node, index) => {
    const card = data.cards[index];
    const status = (node.dataset.status = statusOf(gallery, card));
    node.classList.toggle("unsaved", Boolean(card.proposal) && isWaiting(awaitedOn(gallery, card.image, card.proposal.tag)));
    showTicks(gallery, node, card);
    const [outcome, said] = [node.querySelector(".outcome"), OUTCOMES[status] ?? ""];
    if (outcome.textContent !== said) outcome.textContent = said;
    node.classList.toggle("cursor", gallery.decides && index === gallery.cursor);
  });
  showSaving(gallery);
  if (!gallery.decides) return;
  const left = openCards(gallery).length;
  root.querySelector(".count").textContent = left ? `${left} undecided` : "Page done";
  root.querySelectorAll(".whole-page").forEach((node) => (node.disabled = !left));
  root.querySelector(".next").disabled = data.page >= data.pages && !gallery.isHeld;
  root.querySelector(".next").classList.toggle("primary", !left);
}

// It may stand past the last card, so that a key too many overturns nothing.
function moveCursor(gallery, index, reveal) {
  gallery.cursor = Math.min(Math.max(index, 0), gallery.data.cards.length);
  showStatus(gallery);
  if (reveal) gallery.root.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
}

function onKey(gallery, key, isShifted) {
  const { cursor, data } = gallery;
  const columns = columnsOf(gallery);
  const steps = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns };
  const type = CHOICES.find((choice) => choice[2] === key)?.[0];
  const lastCard = data.cards.length - 1;
  if (key in steps) moveCursor(gallery, Math.min(cursor + steps[key], lastCard), true);
  else if (type && isShifted) choose(gallery, openCards(gallery), type);
  else if (type) {
    choose(gallery, [data.cards[cursor]], type);
    moveCursor(gallery, cursor + 1, true);
  } else if (key === "u") undo(gallery);
  else if (key === "n" || key === "p") turn(gallery, key === "n" ? 1 : -1);
  else openImage(gallery, data.cards[Math.min(cursor, lastCard)]);
}

// Only new and changed cards are drawn, so nothing flickers or moves under the pointer.
function drawCards(gallery) {
  const { grid, data } = gallery;
  const old = gallery.nodes ?? new Map();
  gallery.nodes = new Map();
  for (const card of data.cards) {
    let subject = JSON.stringify([card.image, card.picture, card.proposal, card.outline, lacksPicture(card)]);
    while (gallery.nodes.has(subject)) subject += " again";
    const node = old.get(subject) ?? drawCard(gallery, card);
    gallery.nodes.set(subject, node);
    drawDetails(gallery, node, card);
  }
  const wanted = new Set(gallery.nodes.values());
  for (const node of old.values()) if (!wanted.has(node)) node.remove();
  [...wanted].forEach((node, index) => {
    if (grid.children[index] !== node) grid.insertBefore(node, grid.children[index] ?? null);
  });
  askForPictures(gallery, data.cards, () => {
    drawCards(gallery);
    showStatus(gallery);
  });
}

// While the slider stands elsewhere than the server knows, the cards sent ahead for that place.
function followSlider(gallery, sent) {
  const { follows } = sent;
  const previews = window.annotatorPreviews;
  const value = follows && sliderLabelled(follows.slider)?.value;
  const isAhead = value && +value !== follows.value && previews?.subject === follows.subject;
  const cards = isAhead && previews.pages[value];
  gallery.isPreview = Boolean(cards) && !cards.some(lacksPicture);
  gallery.data = gallery.isPreview ? { ...sent, cards } : sent;
  drawCards(gallery);
  showStatus(gallery);
}

export default function (run) {
  const gallery = connect(run, showStatus);
  keep(gallery.latest.urls);
  const isNewPage = takeUnlessHeld(gallery, subjectsOf);
  const { root, taken } = gallery;
  gallery.decides = subjectsOf(taken).length > 0;
  if (!gallery.grid) root.append((gallery.grid = element("div", "grid")));
  if (!gallery.decides) root.querySelector("nav")?.remove();
  else if (!root.querySelector("nav")) root.prepend(drawToolbar(gallery));
  // The box in which a tag was just chosen would otherwise swallow the review keys.
  if (isNewPage && gallery.decides) document.querySelector("[role=combobox][aria-expanded=false]:focus")?.blur();
  root.style.setProperty("--card-width", `${taken.width}px`);
  followSlider(gallery, taken);
  const keys = gallery.decides ? [...COMMON_KEYS, ...CHOICES.map((choice) => choice[2])] : [];
  listenForKeys(gallery, keys, (key, isShifted) => onKey(gallery, key, isShifted));
  if (taken.follows) return whenSlidersMove(() => followSlider(gallery, taken));
}
