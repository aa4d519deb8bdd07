// What our components share. Every text goes in through textContent, so none is read as markup.
//
// What the user does is an event. It waits in the tab's outbox, and is sent again and again, until
// the server replies to it. A decision also waits in the browser's storage, so it outlasts a
// reload. A component shows the outcome of the events that its own data does not reflect yet.

const RESEND_MILLISECONDS = 3000;
const MOST_DECISIONS_REMEMBERED = 2000;
const [TAB_KEY, EVENT_KEY] = ["annotator tab", "annotator event "];
// These are about what is on screen, and end with the server's session.
const VIEW_EVENTS = ["hello", "menu", "page", "open", "ticked"];

const outbox = (window.annotatorOutbox ??= openOutbox());

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children.filter(Boolean));
  return node;
}

// The second click of a double click is dropped, as the button may by then be about something else.
function button(className, title, act, ...children) {
  const onclick = (event) => event.detail > 1 || act();
  return Object.assign(element("button", className, ...children), { title, onclick });
}

// A browser may refuse its storage, or have it full. Events then wait in memory alone.
function withStorage(use) {
  try {
    return use();
  } catch {}
}

function openOutbox() {
  // The tab's name is in storage only between two pages, or a duplicate of the tab would have it.
  const tab = withStorage(() => sessionStorage.getItem(TAB_KEY));
  withStorage(() => sessionStorage.removeItem(TAB_KEY));
  addEventListener("pagehide", () => withStorage(() => sessionStorage.setItem(TAB_KEY, outbox.tab)));
  // Those of a tab that was closed are sent too. The server stores none twice.
  const stored = withStorage(() => Object.entries(localStorage)) ?? [];
  const waiting = stored.filter(([key]) => key.startsWith(EVENT_KEY)).map(([, text]) => JSON.parse(text));
  waiting.sort((one, other) => one.at - other.at);
  const made = new Map(waiting.filter(isStep).map((event) => [event.id, event]));
  return { tab, waiting, made, components: new Map(), undoable: [], skips: [], at: 0 };
}

function isDecision(event) {
  return !VIEW_EVENTS.includes(event.type);
}

function isStep(event) {
  return isDecision(event) && event.type !== "undo";
}

// The component's lasting state. `latest` is the data of this run, which `take` puts on screen.
// `refresh` redraws what it shows of events.
function connect({ data: [latest], parentElement, setStateValue }, refresh) {
  const root = parentElement.querySelector(".component");
  for (const old of outbox.components.keys()) if (!old.isConnected) outbox.components.delete(old);
  const component = (root.state ??= { root, unhandled: outbox.waiting.filter(isDecision) });
  outbox.components.set(root, Object.assign(component, { latest, setStateValue, refresh }));
  hear(latest.tab, component);
  return component;
}

function take(component) {
  const unhandled = component.unhandled.filter(isWaiting);
  return Object.assign(component, { before: component.data, data: component.latest, unhandled });
}

function isWaiting(event) {
  return outbox.waiting.includes(event);
}

// Takes in the server's replies, and what it knows of this tab.
function hear({ id, session, source, handled, replies, undoable }, component) {
  const isNewSession = session !== outbox.session;
  if (!isNewSession && handled < outbox.handled) return;
  const isNewPlace = isNewSession || source !== outbox.source;
  Object.assign(outbox, { session, source, handled, tab: outbox.tab ?? id });
  if (id === outbox.tab) outbox.undoable = undoable;
  const ended = outbox.waiting.filter((event) => event.id in replies || (isNewSession && !isDecision(event)));
  outbox.waiting = outbox.waiting.filter((event) => !ended.includes(event));
  for (const event of ended) {
    withStorage(() => localStorage.removeItem(EVENT_KEY + event.id));
    if (!replies[event.id]) forget(event);
  }
  if (isNewSession && id !== outbox.tab) send(component, { type: "hello" });
  else if (isNewPlace) transmit(component);
  if (ended.length) refreshAll(component);
}

// The event came to nothing, so nothing may show it any longer.
function forget(event) {
  outbox.made.delete(event.id);
  if (outbox.made.has(event.action)) outbox.made.get(event.action).isUndone = false;
  for (const one of outbox.components.values()) one.unhandled = one.unhandled.filter((other) => other !== event);
}

function refreshAll(except) {
  for (const one of outbox.components.values()) if (one !== except && one.data && one.root.isConnected) one.refresh(one);
}

function send(component, fields) {
  const at = (outbox.at = Math.max(outbox.at + 1, Date.now()));
  const event = { ...fields, id: `${outbox.tab} ${at}`, at, source: (component.data ?? component.latest).tab.source };
  outbox.waiting.push(event);
  if (isDecision(event)) withStorage(() => localStorage.setItem(EVENT_KEY + event.id, JSON.stringify(event)));
  if (isStep(event)) outbox.made.set(event.id, event);
  if (outbox.made.has(event.action)) outbox.made.get(event.action).isUndone = true;
  if (outbox.made.size > MOST_DECISIONS_REMEMBERED) outbox.made.delete(outbox.made.keys().next().value);
  component.unhandled.push(event);
  transmit(component);
  refreshAll();
}

// Through the component that was used, so that the server redraws only the part that holds it.
function transmit(component) {
  clearTimeout(outbox.timer);
  const { tab, session, source } = outbox;
  const events = outbox.waiting.filter((event) => !source || !isDecision(event) || event.source === source);
  if (!events.length) return;
  const carrier = [component, ...outbox.components.values()].find((one) => one.root.isConnected);
  carrier?.setStateValue("events", { tab, session, events, sent: Date.now() });
  outbox.timer = setTimeout(() => transmit(component), RESEND_MILLISECONDS);
}

// The last decision that `isAbout` something, where the component's data lags behind the user:
// null if all have been undone, and undefined if its data is up to date.
function awaited(component, isAbout) {
  const steps = component.unhandled.map((event) => outbox.made.get(event.action ?? event.id));
  if (!steps.some((step) => step && isAbout(step))) return undefined;
  return [...outbox.made.values()].findLast((step) => !step.isUndone && isAbout(step)) ?? null;
}

// The ids of the steps that this tab can undo, oldest first.
function ownSteps() {
  const own = outbox.waiting.filter((event) => event.id.startsWith(outbox.tab) && event.source === outbox.source);
  const ids = new Set([...outbox.undoable, ...own.filter(isStep).map((event) => event.id)]);
  for (const event of outbox.waiting) ids.delete(event.action);
  return [...ids];
}

// A tag comes from the server as its identity, which is a list.
function isSameTag(one, other) {
  return one[0] === other[0] && one[1] === other[1];
}

function answerIn(step, image, tag) {
  return step.pairs?.findLast((pair) => pair[0] === image && isSameTag(pair[1], tag))?.[2];
}


