"""How quickly the dashboard starts and responds, measured in Chromium.

    python -m benchmarks.dashboard [COLLECTION] [--features F]... [--home FOLDER]

It works in an empty ANNOTATOR_HOME, so the first start computes everything and no decision of
yours is touched. With `--home` it uses that folder's cache, and makes and undoes decisions there.
Compiled code is kept between runs. Peak memory is read from Linux's /proc.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.browser import go_to, serving, until_drawn, window

FIRST_PAGES = ("Confusing samples", "Fusion", "Predictions", "Compare")
OTHER_PAGES = ("Review", "Vocabulary", "Map", "Search", "Retrain", "Export", "Overview")
REPEATS = 9

# Times, by the page's own clock, from a key or a click to the frame after the next run ends.
_STOPWATCH = """
const watch = (window.stopwatch = {});
const afterPaint = (name) =>
  requestAnimationFrame(() => setTimeout(() => (watch[name] ??= performance.now() - watch.start)));
for (const type of ["keydown", "pointerup"])
  addEventListener(type, (event) => {
    Object.assign(watch, { start: event.timeStamp, shown: null, drawn: null, running: false });
    afterPaint("shown");
  }, true);
new MutationObserver(() => {
  const running = !document.querySelector("[data-test-script-state=notRunning]");
  if (watch.running && !running) afterPaint("drawn");
  watch.running = running;
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });
"""


def report(what: str, seconds: Sequence[float]) -> None:
    spread = f"  (median of {len(seconds)}, slowest {max(seconds):.2f})" * (len(seconds) > 1)
    print(f"{what:<52}{median(seconds):7.2f} s{spread}", flush=True)


def timed(page: Any, act: Callable[[], None]) -> dict[str, float]:
    page.wait_for_timeout(300)
    act()
    page.wait_for_function("stopwatch.drawn")
    until_drawn(page)
    return page.evaluate("({shown: stopwatch.shown / 1000, drawn: stopwatch.drawn / 1000})")


def first_page(page: Any, url: str, which: str, start: float) -> None:
    page.goto(url, wait_until="commit")
    page.locator("h1").wait_for()
    report(f"{which} start: the first page appears after", [time.perf_counter() - start])
    page.get_by_test_id("stMetricValue").first.wait_for()
    report(f"{which} start: its figures are drawn after", [time.perf_counter() - start])


def slider_moves(page: Any, label: str) -> list[float]:
    track = page.get_by_test_id("stSlider").filter(has_text=label).first
    box = track.bounding_box()
    shares = [(0.12, 0.88, 0.38, 0.62)[at % 4] for at in range(REPEATS)]
    height = track.get_by_role("slider").bounding_box()
    y = height["y"] + height["height"] / 2
    moves = [partial(page.mouse.click, box["x"] + share * box["width"], y) for share in shares]
    return [timed(page, move)["drawn"] for move in moves]


def tag_changes(page: Any) -> list[float]:
    seconds, chooser = [], page.get_by_test_id("stMain").get_by_role("combobox").first
    for place in range(1, 6):
        chooser.scroll_into_view_if_needed()  # Scrolling later would close its list.
        page.wait_for_timeout(300)
        if not page.get_by_role("option").count():
            chooser.click()
        seconds.append(timed(page, page.get_by_role("option").nth(place).click)["drawn"])
    return seconds


def image_opening(page: Any, place: int) -> float:
    seconds = timed(page, page.locator(".gallery .picture").nth(place).click)["drawn"]
    timed(page, partial(page.keyboard.press, "Escape"))
    return seconds


def next_page(page: Any) -> float:
    page.wait_for_timeout(1000)  # Nobody reads a page faster.
    return timed(page, partial(page.keyboard.press, "n"))["drawn"]


def responses(page: Any) -> None:
    go_to(page, "Fusion")
    report("Fusion: moving λ", slider_moves(page, "DMBRM"))
    go_to(page, "Confusing samples")
    report("Confusing samples: moving K", slider_moves(page, "K"))
    go_to(page, "Review")
    decisions = [timed(page, partial(page.keyboard.press, "a")) for _ in range(REPEATS)]
    report("A decision shows", [one["shown"] for one in decisions])
    report("A decision is saved and the page redrawn", [one["drawn"] for one in decisions])
    report(
        "Review: the next page",
        [next_page(page) for _ in range(5)],
    )
    for _ in decisions:
        timed(page, partial(page.keyboard.press, "u"))
    for title in ("Confusing samples", "Review", "Map", "Search", "Predictions", "Overview"):
        go_to(page, title)
        report(f"{title}: choosing a tag", tag_changes(page))
        page.keyboard.press("Escape")
    report("Overview: opening an image", [image_opening(page, place) for place in range(5)])
    for title in (*FIRST_PAGES, *OTHER_PAGES):
        report(f"Returning to {title}", [timed(page, partial(go_to, page, title))["drawn"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection", nargs="?", default="demo")
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--home", type=Path, help="keep the cache here, or go on with this one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as empty, window() as page:
        page.context.add_init_script(_STOPWATCH)
        page.set_default_timeout(3_600_000)
        home = arguments.home or Path(empty)
        server = partial(serving, home, arguments.collection, arguments.features)

        start = time.perf_counter()
        with server() as (url, process):
            first_page(page, url, "First", start)
            for title in (*FIRST_PAGES, *OTHER_PAGES):
                go_to(page, title)
                report(f"First start: {title} is complete after", [time.perf_counter() - start])
            page.set_default_timeout(30_000)
            responses(page)
            status = Path(f"/proc/{process}/status").read_text()
            kilobytes = int(re.findall(r"VmHWM:\s+(\d+)", status)[0])
            print(f"{'Peak memory of the server':<52}{kilobytes / 1e6:7.2f} GB")
            page.goto("about:blank")

        start = time.perf_counter()
        with server() as (url, _):
            first_page(page, url, "Later", start)
            for title in FIRST_PAGES:
                go_to(page, title)
            report("Later start: the five pages are complete after", [time.perf_counter() - start])


if __name__ == "__main__":
    main()
