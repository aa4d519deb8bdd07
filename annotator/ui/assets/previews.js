// Keeps the cards for each position of a slider, where the gallery finds them. They are asked for
// when the pointer or the keyboard reaches that slider.

export default function (run) {
  const { root, data, setStateValue } = take(connect(run, () => {}));
  keep(data.urls);
  if (data.pages) window.annotatorPreviews = data;
  const ask = ({ target }) => {
    const slider = target.closest?.("[data-testid=stSlider]")?.querySelector("input");
    if (slider?.ariaLabel === data.slider && root.asked !== data.subject)
      setStateValue("asked", (root.asked = data.subject));
  };
  const listening = new AbortController();
  for (const type of ["pointerover", "focusin"]) addEventListener(type, ask, { signal: listening.signal });
  return () => listening.abort();
}
