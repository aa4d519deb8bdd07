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
  const component = take(connect(run, showUnsaved));
  showUnsaved();
  // Streamlit keeps the filters when the menu's link is to the page that is open.
  const onClick = ({ target }) => {
    const link = target.closest?.("[data-testid=stSidebarNavLink]");
    if (link?.pathname === location.pathname) send(component, { type: "menu" });
  };
  addEventListener("click", onClick, true);
  return () => removeEventListener("click", onClick, true);
}
