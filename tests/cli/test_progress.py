import re
import time

from annotator.cli import terminal
from annotator.utils.progress import track


def test_a_log_is_told_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0)
    with terminal.showing_progress():
        for _ in track(range(4), "Counting"):
            time.sleep(0.01)
    assert re.search(r"Counting: 3 of 4, about \d+ s left", capsys.readouterr().err)
