"""Progress on standard error and tables on standard output, for the command line."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from time import monotonic
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from annotator.utils import progress
from annotator.wording import duration

_SECONDS_BETWEEN_LINES = 10


def _console(**options: Any) -> Console:
    # Tags and file names are text, not markup.
    return Console(markup=False, emoji=False, highlight=False, **options)


class _Bars:
    """Bars in a terminal; in a log, a line now and then."""

    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, Any] = {}
        self._said: set[str] = set()
        self._last_line = monotonic()

    def advance(self, task: str, done: int, total: int) -> None:
        if task not in self._tasks:
            self._tasks[task] = self._bars.add_task(task)
            self._bars.start()
        self._bars.update(self._tasks[task], completed=done, total=total or None)
        if done == total:
            self._bars.remove_task(self._tasks.pop(task))
            if not self._tasks:
                self.close()
        elif self._bars.disable and monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = monotonic()
            [left] = (one.time_remaining for one in self._bars.tasks if one.description == task)
            ending = f", about {duration(left)} left" if left else ""
            self._bars.console.print(f"{task}: {done:,} of {total:,}{ending}", soft_wrap=True)

    def close(self) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._bars.console.print(message, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    console = _console(stderr=True)
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    listener = _Bars(bars)
    with closing(listener), progress.listening(listener):
        yield


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], text_columns: Sequence[int] = ()
) -> None:
    """As Markdown, which reads well in a terminal and can be pasted into a document."""
    table = Table(box=box.MARKDOWN)
    for position, name in enumerate(header):
        table.add_column(name, justify="left" if position in (0, *text_columns) else "right")
    for row in rows:
        cells = ("" if cell is None else cell for cell in row)
        table.add_row(*(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells))
    _console(width=10_000).print(table)
