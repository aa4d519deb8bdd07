// Carries the tab's events where no other component does, and says how many decisions are unsaved.

function showUnsaved() {
  const unsaved = outbox.waiting.filter(isDecision);
  const elsewhere = unsaved.find((event) => outbox.source && event.source !== outbox.source);
  // In the page's body, as Streamlit fades a component while it waits and covers it with a dialog.
  const notice = document.querySelector(".unsaved-notice") ?? document.body.appendChild(element("div", "unsaved-notice"));
  const [count, them] = unsaved.length === 1 ? ["1 decision is", "it"] : [`${unsaved.length} decisions are`, "them"];
  const until = elsewhere ? `you open ${elsewhere.source} again` : "the server answers";
  notice.textContent = unsaved.length ? `${count} not saved yet. This browser keeps ${them} until ${until}.` : "";
  notice.role = "status";
}

export default function (run) {
  take(connect(run, showUnsaved));
  showUnsaved();
}
