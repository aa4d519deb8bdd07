// What the pages of cards share: their pictures, their keys, and turning the page.

const MOST_PICTURES_KEPT = 3000;
// A key that has waited longer for its page was not meant for whatever comes then.
const TYPE_AHEAD_MILLISECONDS = 5000;
const COMMON_KEYS = ["arrowleft", "arrowright", "arrowup", "arrowdown", "u", "n", "p", "o"];
// The address of each picture that the server has sent to this tab, by its id, oldest first.
const kept = (window.annotatorPictures ??= new Map());

function keep(urls) {
  for (const [id, url] of Object.entries(urls)) {
    kept.delete(id);
    kept.set(id, url);
  }
  for (const id of [...kept.keys()].slice(0, -MOST_PICTURES_KEPT)) kept.delete(id);
}

function lacksPicture(card) {
  return [card, ...card.evidence].some(({ picture }) => picture && !kept.has(picture));
}

// Takes the latest cards, unless they would replace others under the cursor without the user's
// asking. `subjectsOf(data)` names the cards that take decisions. Says whether it is a new page.
function takeUnlessHeld(gallery, subjectsOf) {
  const last = outbox.deciding;
  // Streamlit may have set the component up afresh.
  if (!gallery.data && last?.path === location.pathname && subjectsOf(gallery.latest).length)
    Object.assign(gallery, { data: last.taken, taken: last.taken, unhandled: last.unhandled, cursor: last.cursor });
  const { taken, latest, isHeld: wasHeld } = gallery;
  const [shown, newer] = [taken ? subjectsOf(taken) : [], subjectsOf(latest)];
  // A short page gains cards as decisions make them likely.
  const staysInPlace = shown.every((subject, at) => subject === newer[at]);
  const isAsked = !taken || ![taken.tab.asked, ""].includes(latest.tab.asked);
  if (newer.length) outbox.deciding = Object.assign(gallery, { path: location.pathname });
  gallery.isHeld = !staysInPlace && !isAsked && newer.length > 0;
  gallery.root.classList.toggle("held", gallery.isHeld);
  if (gallery.isHeld) {
    gallery.unhandled = gallery.unhandled.filter((event) => isDecision(event) || isWaiting(event));
    return false;
  }
  const isTurned = taken && (taken.page !== latest.page || (wasHeld && !staysInPlace));
  gallery.taken = take(gallery).data;
  const isNewPage = isAsked && (!staysInPlace || taken?.view !== latest.view || taken.page !== latest.page);
  if (isNewPage) gallery.cursor = 0;
  if (isTurned && gallery.root.getBoundingClientRect().top < 0) gallery.root.scrollIntoView();
  return isNewPage;
}

// The list is drawn up again, as some of its cards may have been decided in the old one.
function showNewer(gallery) {
  if (!isLeaving(gallery)) send(gallery, { type: "page", page: 1, anew: true });
}

function newerButton(gallery) {
  return button("newer", "Show them (N)", () => showNewer(gallery), "Newer results are ready · Show them");
}

function isTurning(gallery) {
  return gallery.unhandled.some((event) => event.type === "page");
}

// Other cards, or the Image view, are on their way. What is on screen no longer takes decisions.
function isLeaving(gallery) {
  return gallery.isPreview || gallery.unhandled.some((event) => event.type === "page" || event.type === "open");
}

function turn(gallery, step) {
  const page = gallery.data.page + step;
  if (gallery.isHeld) showNewer(gallery);
  else if (page >= 1 && page <= gallery.data.pages && !isLeaving(gallery)) send(gallery, { type: "page", page });
}

// What is typed before the Image view is there is kept for its box of tags.
function openImage(gallery, { image, outline }) {
  outbox.typing?.stop();
  const listener = (event) => {
    if (event.ctrlKey || event.metaKey || (event.key.length > 1 && !["Enter", "Backspace"].includes(event.key))) return;
    typing.keys.push(event.key);
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const typing = { image, keys: [], stop: () => removeEventListener("keydown", listener, true) };
  outbox.typing = typing;
  addEventListener("keydown", listener, true);
  setTimeout(typing.stop, TYPE_AHEAD_MILLISECONDS);
  send(gallery, { type: "open", image, outline });
}

// Takes back this tab's last step, and gives it if this page of the browser made it.
function undoLastStep(gallery) {
  const action = ownSteps().at(-1) ?? "";
  send(gallery, { type: "undo", action });
  return outbox.made.get(action);
}

// Laid over the picture in the same proportions, so that it fits however the picture is placed.
function outlineOn(img, [, [left, top, right, bottom]]) {
  const [svg, box] = ["svg", "rect"].map((name) => document.createElementNS("http://www.w3.org/2000/svg", name));
  img.onload = () => {
    const [width, height] = [img.naturalWidth, img.naturalHeight];
    const place = { x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height };
    for (const [name, value] of Object.entries(place)) box.setAttribute(name, value);
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  };
  svg.append(box);
  return svg;
}

function picture(gallery, { image, picture, outline }, className) {
  const content = picture
    ? Object.assign(element("img", ""), { src: kept.get(picture) ?? "", alt: image, decoding: "async" })
    : element("span", "absent", image);
  const open = () => gallery.data.opens && openImage(gallery, { image, outline });
  return button(`picture ${className}`, image, open, content, picture && outline && outlineOn(content, outline));
}

function chipRow({ label, chips }) {
  const drawn = chips.map(({ text, kind }) =>
    Object.assign(element("span", `chip ${kind}`, text), { title: kind ? `${text} (${kind})` : text }),
  );
  if (!drawn.length) drawn.push(element("span", "muted", "no tags"));
  return element("div", "chips", label && element("span", "label", label), ...drawn);
}

function showSaving(gallery) {
  const { root, unhandled, isHeld } = gallery;
  root.dataset.saving = unhandled.some((event) => !isHeld || isWaiting(event));
  root.classList.toggle("leaving", isTurning(gallery));
}

function columnsOf({ grid }) {
  return getComputedStyle(grid).gridTemplateColumns.split(" ").length;
}

// Pictures that have not come are asked for again, unless another gallery of this run brings them.
function askForPictures(gallery, cards, redraw) {
  clearTimeout(gallery.lacking);
  if (!cards.some(lacksPicture)) return;
  gallery.lacking = setTimeout(() => {
    if (cards.some(lacksPicture)) gallery.setStateValue("lacking", Date.now());
    else redraw(gallery);
  }, 200);
}

// The key in lower case, with "u" for Ctrl+Z; nothing if it is meant for something else.
function keyOf(event) {
  const key = event.key?.toLowerCase() ?? "";
  const isArrow = key.startsWith("arrow");
  const takesKey = isArrow ? "input, [role=slider], [role=tab]" : "input:not([type=range])";
  const isCovered =
    document.querySelector("[role=dialog]") || new URL(location).searchParams.has("image");
  if (isCovered || event.composedPath()[0].matches?.(takesKey)) return;
  if (event.altKey || (event.repeat && !isArrow)) return;
  if (!event.ctrlKey && !event.metaKey) return key;
  return key === "z" && !event.shiftKey ? "u" : undefined;
}

// `use` acts on the `keys`. It listens while the gallery stays, so that no key falls between two
// runs. Keys that come while the page turns are for the next page, and wait for it.
function listenForKeys(gallery, keys, use) {
  const typed = (gallery.typed ??= []);
  const catchUp = () => {
    while (typed.length && !isTurning(gallery)) {
      const { key, isShifted, at } = typed.shift();
      if (Date.now() - at < TYPE_AHEAD_MILLISECONDS) use(key, isShifted);
    }
  };
  gallery.keys = keys;
  gallery.listener ??= (event) => {
    if (!gallery.root.isConnected) return window.removeEventListener("keydown", gallery.listener, true);
    const key = keyOf(event);
    if (!gallery.keys.includes(key) || gallery.unhandled.some(({ type }) => type === "open")) return;
    // Streamlit would take R for "rerun".
    event.preventDefault();
    event.stopImmediatePropagation();
    typed.push({ key, isShifted: event.shiftKey, at: Date.now() });
    catchUp();
  };
  window.addEventListener("keydown", gallery.listener, true);
  catchUp();
}

