// Buttons that each send one decision.

function showActions(actions) {
  const { root, data, unhandled } = actions;
  root.dataset.saving = unhandled.length > 0;
  while (root.children.length < data.actions.length) {
    const at = root.children.length;
    root.append(button(at ? "" : "primary", "", () => send(actions, actions.data.actions[at].event)));
  }
  data.actions.forEach(({ label, event }, at) =>
    Object.assign(root.children[at], { textContent: label, disabled: !event || unhandled.some(isDecision) }),
  );
}

export default function (run) {
  showActions(take(connect(run, showActions)));
}
