// A page of findings about images. Each is a box of cards, of which one is chosen, with its actions.

const subjectOf = (finding) => JSON.stringify(finding.cards.map((card) => card.image));

// The choice on this finding that the server has yet to confirm.
function pendingOn(triage, finding) {
  const step = awaited(triage, (step) => step.subject === subjectOf(finding));
  return step && { step, ...triage.data.choices.find(({ name }) => name === step.choice) };
}

function isOffered(triage, finding, name) {
  const pending = pendingOn(triage, finding)?.name;
  return name in finding.offers && ![name, "keep", "fine", "exclude"].includes(pending);
}

function chosenIn(triage, finding) {
  const held = finding.cards.findIndex((card) => card.image === triage.chosen.get(subjectOf(finding)));
  if (held >= 0 && !finding.cards[held].status) return held;
  return Math.max(finding.cards.findIndex((card) => !card.status), 0);
}

function act(triage, index, choice) {
  const finding = triage.data.findings[index];
  if (!finding || isLeaving(triage) || !isOffered(triage, finding, choice)) return false;
  const [at, subject] = [chosenIn(triage, finding), subjectOf(finding)];
  const { images, cards, extras } = finding;
  send(triage, { type: "images", choice, subject, images, chosen: cards[at].image, ...extras[at] });
  return true;
}

// The keys go back to the finding whose action is undone.
function undo(triage) {
  const step = undoLastStep(triage);
  const index = triage.data.findings.findIndex((finding) => subjectOf(finding) === step?.subject);
  moveCursor(triage, index < 0 ? triage.cursor : index, true);
}

function choose(triage, finding, at) {
  if (finding?.cards[at] && !finding.cards[at].status) triage.chosen.set(subjectOf(finding), finding.cards[at].image);
  showStatus(triage);
}

function drawCard(triage, card, onChoose) {
  const name = Object.assign(element("b", "", card.title), { title: card.image });
  const choice = onChoose && button("choose", "Choose this one (← →)", onChoose);
  const note = Object.assign(element("p", "", card.note), { title: card.note });
  const parts = [element("header", "", name, choice), element("div", "reason beside", note), ...card.rows.map(chipRow)];
  const node = element("article", "card decidable", picture(triage, card, "main"), element("div", "detail", ...parts));
  node.dataset.status = card.status;
  return node;
}

function drawFinding(triage, finding, index) {
  const isGroup = finding.cards.length > 1;
  const cards = finding.cards.map((card, at) => drawCard(triage, card, isGroup && (() => choose(triage, finding, at))));
  const actions = triage.data.choices.map(({ name, key, label }) =>
    button("action", "", () => act(triage, index, name), element("kbd", "", key.toUpperCase()), label),
  );
  const heading = [element("b", "", finding.title), element("span", "warning"), element("span", "state")];
  const node = element(
    "section",
    isGroup ? "finding group" : "finding",
    element("header", "", ...heading),
    element("div", "cards", ...cards),
    element("footer", "", ...actions),
    isGroup && element("p", "preview"),
  );
  node.classList.toggle("many", cards.length > 2);
  node.onpointerdown = () => moveCursor(triage, index, false);
  return node;
}

function drawToolbar(triage) {
  const key = (text) => element("kbd", "", text);
  const isGroups = triage.data.findings[0].cards.length > 1;
  const moves = isGroups ? [key("↑"), key("↓"), "group ", key("←"), key("→"), "choose "] : [key("←"), key("→"), "move "];
  return [
    button("undo", "Undo (U)", () => undo(triage), "Undo"),
    element("span", "keys", ...moves, key("O"), "open ", key("U"), "undo"),
    newerButton(triage),
    button("next", "Next page (N)", () => turn(triage, 1), "Next page"),
  ];
}

function showStatus(triage) {
  const { root, data } = triage;
  root.querySelectorAll(".finding").forEach((node, index) => {
    const finding = data.findings[index];
    const [at, status] = [chosenIn(triage, finding), pendingOn(triage, finding)?.outcome ?? finding.status];
    node.classList.toggle("cursor", index === triage.cursor);
    node.classList.toggle("unsaved", isWaiting(pendingOn(triage, finding)?.step));
    node.classList.toggle("settled", !isOffered(triage, finding, "fine"));
    node.querySelector(".state").textContent = status && `✓ ${status}`;
    node.querySelector(".warning").textContent = finding.warning;
    node.querySelectorAll(".group .card").forEach((card, place) => {
      card.classList.toggle("chosen", place === at);
      card.querySelector(".choose").textContent = place === at ? "● Chosen" : "Choose";
    });
    node.querySelectorAll(".action").forEach((action, place) => {
      const { name } = data.choices[place];
      Object.assign(action, { disabled: !isOffered(triage, finding, name), title: finding.offers[name]?.[at] ?? "" });
    });
    const preview = ["same tags", "one split"].map((name) => finding.offers[name]?.[at]).filter(Boolean).join(" · ");
    Object.assign(node.querySelector(".preview") ?? {}, { textContent: preview, title: preview });
  });
  showSaving(triage);
  root.querySelector(".next").disabled = data.page >= data.pages && !triage.isHeld;
}

// It may stand past the last finding, so that a key too many does nothing.
function moveCursor(triage, index, reveal) {
  triage.cursor = Math.min(Math.max(index, 0), triage.data.findings.length);
  showStatus(triage);
  if (reveal) triage.root.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
}

function onKey(triage, key) {
  const { cursor, data } = triage;
  const last = data.findings.length - 1;
  const finding = data.findings[Math.min(cursor, last)];
  const sideways = { arrowleft: -1, arrowright: 1 }[key];
  const upright = { arrowup: -1, arrowdown: 1 }[key];
  const choice = data.choices.find((one) => one.key === key);
  const isGroup = finding.cards.length > 1;
  if (sideways && isGroup) choose(triage, data.findings[cursor], chosenIn(triage, finding) + sideways);
  else if (sideways || upright) {
    const step = sideways ?? upright * (isGroup ? 1 : columnsOf(triage));
    moveCursor(triage, Math.min(cursor + step, last), true);
  } else if (choice) act(triage, cursor, choice.name) && moveCursor(triage, cursor + 1, true);
  else if (key === "u") undo(triage);
  else if (key === "n" || key === "p") turn(triage, key === "n" ? 1 : -1);
  else openImage(triage, finding.cards[chosenIn(triage, finding)]);
}

// Only the findings that have changed are drawn again.
function draw(triage) {
  const { grid, data } = triage;
  data.findings.forEach((finding, index) => {
    const shown = JSON.stringify([finding.title, finding.cards, finding.cards.some(lacksPicture)]);
    if (grid.children[index]?.shown === shown) return;
    const node = Object.assign(drawFinding(triage, finding, index), { shown });
    grid.children[index] ? grid.children[index].replaceWith(node) : grid.append(node);
  });
  while (grid.children.length > data.findings.length) grid.lastChild.remove();
  showStatus(triage);
  askForPictures(triage, data.findings.flatMap((finding) => finding.cards), draw);
}

export default function (run) {
  const triage = connect(run, showStatus);
  keep(triage.latest.urls);
  const isNewPage = takeUnlessHeld(triage, (data) => data.findings.map(subjectOf));
  const { root, data } = triage;
  if (isNewPage || !triage.grid) {
    if (!triage.grid) root.append(element("nav", ""), (triage.grid = element("div", "grid")));
    triage.chosen = new Map();
    root.querySelector("nav").replaceChildren(...drawToolbar(triage));
    root.classList.toggle("groups", data.findings[0].cards.length > 1);
    // The tab or filter that was just clicked would otherwise take the arrow keys.
    document.querySelector("[role=tab]:focus, [role=radio]:focus")?.blur();
  }
  draw(triage);
  listenForKeys(triage, [...COMMON_KEYS, ...data.choices.map(({ key }) => key)], (key) => onKey(triage, key));
}
